// Prints tables in aligned columns.
#include <utf8proc.h>

#include "launcher/report/report.h"

// Returns its width. A control character or a stray byte, which could drive the terminal, is a `?`.
static int put_cell(const char *text, FILE *console) {
    int width = 0;
    while (*text) {
        utf8proc_int32_t character = 0;
        const utf8proc_ssize_t bytes =
            utf8proc_iterate((const utf8proc_uint8_t *)text, -1, &character);
        const bool shown = bytes > 0 && utf8proc_category(character) != UTF8PROC_CATEGORY_CC;
        if (console)
            fwrite(shown ? text : "?", 1, shown ? bytes : 1, console);
        width += shown ? utf8proc_charwidth(character) : 1;
        text += xl_max(bytes, 1);
    }
    return width;
}

static void print_row(const xl_report_table *table, xl_texts cells, const int *widths) {
    for (int i = 0; i < cells.count; i++) {
        const int padding = widths[i] - put_cell(cells.items[i], NULL);
        const bool is_number = i >= table->first_result;
        printf("%*s", (i ? 2 : 0) + (is_number ? padding : 0), "");
        put_cell(cells.items[i], stdout);
        printf("%*s", is_number || i + 1 == cells.count ? 0 : padding, "");
    }
    putchar('\n');
}

void xl_print_tables(xl_arena *arena, xl_report_tables tables) {
    for (const xl_report_table *table = tables.items; table < tables.items + tables.count;
         table++) {
        int *widths = XL_NEW_ARRAY(arena, int, table->columns.count);
        for (int i = 0; i < table->columns.count; i++) {
            widths[i] = put_cell(table->columns.items[i], NULL);
            for (int row = 0; row < table->rows.count; row++)
                widths[i] = (int)xl_max(widths[i], put_cell(table->rows.items[row].items[i], NULL));
        }
        if (table != tables.items)
            printf("\n%s\n", table->title);
        print_row(table, table->columns, widths);
        for (int row = 0; row < table->rows.count; row++)
            print_row(table, table->rows.items[row], widths);
    }
}
