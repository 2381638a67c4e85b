// Threads each read a run of whole records, into the place that the count of lines before it gives.
#include <omp.h>
#include <strings.h>

#include "core/memory.h"
#include "core/numbers.h"
#include "worker/data/csv/cells.h"
#include "worker/data/files/parallel.h"

enum { LEAST_CHUNK_BYTES = 1 << 18 };

typedef struct {
    xl_lines text;
    int64_t line_ends, quotes;
    const xl_table *table;
    double *values;
    int64_t rows;
    int64_t totals;     // rows whose first cell says so
    int64_t total_line; // of the last row, if it is one of them
    xl_arena *arena;
    xl_vocabulary *vocabularies;
} chunk;

// Byte-sized counters let the compiler take a whole vector at a time.
static void count_marks(chunk *self) {
    enum { BLOCK = 240 };
    const char *text = self->text.begin;
    const int64_t size = text ? self->text.end - text : 0;
    for (int64_t first = 0; first < size - 1; first += BLOCK) {
        uint8_t line_ends = 0;
        uint8_t quotes = 0;
        const int64_t end = xl_min(first + BLOCK, size - 1);
        for (int64_t i = first; i < end; i++) {
            line_ends += (text[i] == '\n') | ((text[i] == '\r') & (text[i + 1] != '\n'));
            quotes += text[i] == '"';
        }
        self->line_ends += line_ends;
        self->quotes += quotes;
    }
    self->line_ends += size > 0; // every chunk ends a line
}

// Returns the number of chunks. A line that ends after an odd number of quotes ends within a cell.
static int cut_into_chunks(xl_lines body, int count, chunk *chunks) {
    const char *at = body.begin;
    for (int i = 0; i < count; i++) {
        const char *goal = body.begin + xl_share_begin(body.end - body.begin, i + 1, count);
        const char *end = at;
        if (goal > at) {
            const char *line_feed = memchr(goal, '\n', body.end - goal);
            end = line_feed ? line_feed + 1 : body.end;
        }
        chunks[i].text = (xl_lines){body.path, at, end};
        at = end;
    }
#pragma omp parallel for if (count > 1)
    for (int i = 0; i < count; i++)
        count_marks(&chunks[i]);
    chunks[0].text.line = body.line;
    int last = 0;
    for (int i = 1; i < count; i++) {
        chunk *before = &chunks[last];
        chunks[i].text.line = before->text.line + before->line_ends;
        if (before->quotes % 2 == 0) {
            chunks[++last] = chunks[i];
            continue;
        }
        before->text.end = chunks[i].text.end;
        before->line_ends += chunks[i].line_ends;
        before->quotes += chunks[i].quotes;
    }
    return last + 1;
}

static int64_t most_rows(const xl_table *table, const chunk *part) {
    return xl_min(part->line_ends, (part->text.end - part->text.begin) / table->cells + 1);
}

static bool says_total(const char *cell) {
    static const char *const words[] = {"total", "totals", "total:", "grand total", "sum"};
    for (int i = 0; *cell >= 'A' && i < XL_COUNT_OF(words); i++)
        if (strcasecmp(cell, words[i]) == 0)
            return true;
    return false;
}

static xl_status read_chunk(void *chunks, int64_t index, xl_scratch_memory *scratch) {
    chunk *self = (chunk *)chunks + index;
    const xl_table *table = self->table;
    XL_TRY(xl_check_is_text(self->text.path, self->text.begin, self->text.end - self->text.begin));
    xl_records *records = xl_open_records(self->arena, self->text, table->delimiter, true);
    for (int64_t row = 0;; row++) {
        XL_TRY(xl_next_record(records));
        if (!records->count) {
            self->rows = row;
            return XL_OK;
        }
        self->total_line = says_total(records->cells[0]) ? records->line : 0;
        self->totals += self->total_line > 0;
        XL_TRY(xl_convert_row(self->arena, table, records, self->vocabularies,
                              self->values + row * table->columns.count));
    }
}

// Chunks number their texts for themselves, and leave a gap for each line that was no row.
static xl_status join_chunk(xl_arena *arena, const chunk *part, xl_vocabulary *vocabularies,
                            xl_table *table) {
    const int width = table->columns.count;
    double *values = table->values + table->rows * width;
    if (values != part->values)
        memmove(values, part->values, part->rows * width * sizeof *values);
    for (int i = 0; i < width; i++) {
        if (!table->columns.items[i].is_text)
            continue;
        int *codes = NULL;
        XL_TRY(
            xl_merge_vocabulary(arena, table, i, &part->vocabularies[i], &vocabularies[i], &codes));
        for (int64_t row = 0; row < part->rows; row++)
            values[row * width + i] = codes[(int)values[row * width + i]];
    }
    table->rows += part->rows;
    table->lines += part->line_ends;
    return XL_OK;
}

static xl_status check_last_row(const chunk *chunks, int count) {
    int64_t totals = 0;
    int64_t line = 0;
    for (int i = 0; i < count; i++) {
        totals += chunks[i].totals;
        line = chunks[i].rows ? chunks[i].total_line : line;
    }
    if (line && totals == 1)
        return xl_fail_cell(chunks->text.path, line, -1, NULL,
                            "the last row looks like a spreadsheet's totals: remove it or, if it "
                            "is a sample, move it up");
    return XL_OK;
}

static xl_status join_chunks(xl_arena *arena, const chunk *chunks, int count, xl_table *table) {
    xl_vocabulary *vocabularies = XL_NEW_ARRAY(arena, xl_vocabulary, table->columns.count);
    for (int i = 0; i < count; i++)
        XL_TRY(join_chunk(arena, &chunks[i], vocabularies, table));
    if (table->rows == 0)
        return xl_fail(XL_BAD_INPUT, "%s has a header, but no rows", table->body.path);
    for (int i = 0; i < table->columns.count; i++) {
        xl_table_column *column = &table->columns.items[i];
        column->values = vocabularies[i].values;
        column->lines.items = vocabularies[i].lines.items;
        if (column->guessed)
            XL_TRY(xl_check_guessed_text(arena, table, i));
        else if (!column->is_text && i < table->features && table->refuses_ids)
            XL_TRY(xl_check_guessed_numbers(arena, table, i));
    }
    return XL_OK;
}

xl_status xl_read_rows(xl_arena *arena, xl_table *table) {
    const int threads = omp_get_max_threads();
    const int64_t bytes = table->body.end - table->body.begin;
    chunk *chunks = XL_NEW_ARRAY(arena, chunk, threads);
    const int count =
        cut_into_chunks(table->body, (int)xl_min(threads, bytes / LEAST_CHUNK_BYTES + 1), chunks);
    int64_t rows = 0;
    for (int i = 0; i < count; i++)
        rows += most_rows(table, &chunks[i]);
    XL_TRY(xl_allocate_pages(arena, rows * table->columns.count * sizeof(double), table->body.path,
                             (void **)&table->values));
    double *values = table->values;
    for (int i = 0; i < count; i++) {
        chunks[i].table = table;
        chunks[i].values = values;
        values += most_rows(table, &chunks[i]) * table->columns.count;
        chunks[i].arena = xl_child_arena(arena);
        chunks[i].vocabularies = XL_NEW_ARRAY(arena, xl_vocabulary, table->columns.count);
    }
    XL_TRY(xl_work_in_parallel(count, read_chunk, chunks));
    XL_TRY(check_last_row(chunks, count));
    return join_chunks(arena, chunks, count, table);
}
