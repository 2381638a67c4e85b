// Puts the report's data into page.html, whose script draws it.
#include "launcher/report/report.h"

static const unsigned char page_bytes[] = {
#embed "page.html" suffix(, 0)
};

// Within a script element, no `<` may come from the data.
static int write_escaped(const char *text, size_t bytes, void *file) {
    for (size_t i = 0; i < bytes; i++)
        if (text[i] == '<')
            fputs("\\u003c", file);
        else
            fputc(text[i], file);
    return 0;
}

static xl_status write_page(FILE *file, const void *data) {
    static const char mark[] = "REPORT_DATA";
    const char *page = (const char *)page_bytes;
    const char *place = strstr(page, mark);
    fwrite(page, 1, place - page, file);
    json_dump_callback(data, write_escaped, file, JSON_COMPACT | JSON_REAL_PRECISION(9));
    fputs(place + strlen(mark), file);
    return XL_OK;
}

static json_t *texts_json(xl_texts texts) {
    json_t *list = json_array();
    for (int i = 0; i < texts.count; i++)
        json_array_append_new(list, json_string(texts.items[i]) ?: json_string("(not UTF-8)"));
    return list;
}

static json_t *table_json(const xl_report_table *table) {
    json_t *rows = json_array();
    for (int i = 0; i < table->rows.count; i++)
        json_array_append_new(rows, texts_json(table->rows.items[i]));
    return json_pack("{ss so si so}", "title", table->title, "columns", texts_json(table->columns),
                     "firstResult", table->first_result, "rows", rows);
}

xl_status xl_write_report_page(xl_arena *arena, const char *path, xl_reported_runs runs,
                               xl_report_tables tables) {
    json_t *data = xl_own_json(arena, json_pack("{s[] s[]}", "tables", "curves"));
    for (int i = 0; i < tables.count; i++)
        json_array_append_new(json_object_get(data, "tables"), table_json(&tables.items[i]));
    for (int i = 0; i < runs.count; i++) {
        json_t *curves = json_object();
        json_array_append_new(json_object_get(data, "curves"), curves);
        XL_TRY(xl_read_curves(&runs.items[i], curves));
    }
    return xl_replace_file(path, write_page, data);
}
