// libcsv gets one line at a time, so that every record and error has a line number. It only sees a
// line from its first quoted cell on, since plain cells can be cut several times as fast.
#include "worker/data/csv/records.h"

#include <endian.h>
#include <iconv.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <utf8proc.h>

#include "core/memory.h"
#include "core/numbers.h"
#include "core/text.h"
#include "worker/data/csv/number.h"

enum { BLOCK_BYTES = 64 };

static xl_status convert(xl_arena *arena, const char *path, const char *encoding, xl_bytes *text) {
    size_t room = 3 * text->size;
    void *converted = NULL;
    XL_TRY(xl_allocate_pages(arena, room, path, &converted));
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return xl_fail(XL_BAD_INPUT, "the encoding '%s' is unknown: `iconv -l` lists the names",
                       encoding);
    char *from = (char *)text->data;
    char *to = converted;
    size_t left = text->size;
    iconv(converter, &from, &left, &to, &room);
    iconv_close(converter);
    if (left)
        return xl_fail(XL_BAD_INPUT, "%s is not %s at byte %zu: save it again as UTF-8", path,
                       encoding, text->size - left);
    *text = (xl_bytes){converted, to - (char *)converted};
    return XL_OK;
}

xl_status xl_check_is_text(const char *path, const void *text, int64_t bytes) {
    if (!memchr(text, '\0', bytes))
        return XL_OK;
    return xl_fail(XL_BAD_INPUT,
                   "%s holds zero bytes, so it is not UTF-8 text: save it as CSV or, if it is "
                   "UTF-16 with no byte-order mark, set `encoding: UTF-16LE`",
                   path);
}

xl_status xl_read_lines(xl_arena *arena, const char *path, const char *encoding, xl_lines *lines) {
    xl_bytes text;
    XL_TRY(xl_has_suffix(path, ".gz") ? xl_read_gzip(arena, path, &text)
                                      : xl_map_file(arena, path, &text));
    const uint8_t *stored = text.data;
    if (xl_starts_with(text, "\xef\xbb\xbf"))
        text = (xl_bytes){text.data + 3, text.size - 3};
    else if (xl_starts_with(text, "\xff\xfe") || xl_starts_with(text, "\xfe\xff"))
        XL_TRY(convert(arena, path, "UTF-16", &text));
    else if (encoding)
        XL_TRY(convert(arena, path, encoding, &text));
    XL_TRY(xl_check_is_text(path, text.data, xl_min((int64_t)text.size, 1 << 16)));
    *lines = (xl_lines){path, (const char *)text.data, (const char *)text.data + text.size, 1,
                        text.data != stored};
    return XL_OK;
}

void xl_set_cell_error(const char *path, int64_t line, int column, const char *name,
                       const char *format, ...) {
    char cause[XL_MAX_MESSAGE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    char place[128] = "";
    if (column >= 0)
        snprintf(place, sizeof place, name ? ", column %d (%.80s)" : ", column %d", column + 1,
                 name);
    xl_set_error("%s, line %" PRId64 "%s: %s", path, line, place, cause);
}

static void release_parser(void *parser) {
    csv_free(parser);
}

static const char *find(const xl_lines *lines, char character) {
    const char *found = memchr(lines->begin, character, lines->end - lines->begin);
    return found ? found : lines->end;
}

xl_records *xl_open_records(xl_arena *arena, xl_lines lines, char delimiter, bool strict) {
    const int64_t longest = xl_min(lines.end - lines.begin, XL_MAX_CSV_RECORD_BYTES) + 1;
    xl_records *self = XL_NEW(arena, xl_records);
    self->cells = XL_NEW_ARRAY(arena, char *, xl_min(longest, XL_MAX_CSV_COLUMNS) + 1);
    self->storage = xl_alloc(arena, longest + xl_max(BLOCK_BYTES, XL_NUMBER_PADDING));
    self->rest = lines;
    self->line_feed = find(&lines, '\n');
    csv_init(&self->parser, strict ? CSV_STRICT | CSV_STRICT_FINI : 0);
    csv_set_delim(&self->parser, delimiter);
    csv_set_blk_size(&self->parser, 1 << 16);
    xl_arena_defer(arena, release_parser, &self->parser);
    return self;
}

static inline bool is_graphic(char character) {
    return character > ' ' && character <= '~';
}

// The bytes of the space, tab or no-break space that starts at `at`, or 0.
static int blank_at(const char *at, const char *end) {
    if (*at == ' ' || *at == '\t')
        return 1;
    return *at == '\xc2' && at + 1 < end && at[1] == '\xa0' ? 2 : 0;
}

static char *trim(char *begin, const char *end) {
    while (begin < end && blank_at(begin, end))
        begin += blank_at(begin, end);
    char *kept = begin;
    for (char *at = begin; at < end;) {
        const int blank = blank_at(at, end);
        at += blank ? blank : 1;
        kept = blank ? kept : at;
    }
    *kept = '\0';
    return begin;
}

// Of text in the storage, which has room for a NUL at `end`.
static inline char *finish_cell(char *begin, char *end) {
    if (begin < end && !(is_graphic(*begin) && is_graphic(end[-1])))
        return trim(begin, end);
    *end = '\0';
    return begin;
}

static void take_cell(void *text, size_t length, void *records) {
    xl_records *self = records;
    if (self->count++ >= XL_MAX_CSV_COLUMNS)
        return;
    char *end = mempcpy(self->stored, length ? text : "", length);
    self->cells[self->count - 1] = finish_cell(self->stored, end);
    self->stored = end + 1;
}

static void end_record(int character, void *records) {
    ((xl_records *)records)->complete = true;
}

// With its line end, of any system's kind.
static const char *end_of_line(xl_records *self) {
    if (self->line_feed < self->rest.begin)
        self->line_feed = find(&self->rest, '\n');
    const char *carriage_return =
        memchr(self->rest.begin, '\r', self->line_feed - self->rest.begin);
    const char *last = carriage_return && carriage_return + 1 < self->line_feed ? carriage_return
                                                                                : self->line_feed;
    return last < self->rest.end ? last + 1 : last;
}

// A bit for each of a block's bytes that is the character, found eight at a time.
static inline uint64_t places_of(const char *block, char character) {
    const uint64_t low_bits = 0x7f7f7f7f7f7f7f7f;
    uint64_t places = 0;
    for (int i = 0; i < BLOCK_BYTES; i += 8) {
        uint64_t word = 0;
        memcpy(&word, block + i, sizeof word);
        word = le64toh(word) ^ 0x0101010101010101 * (uint8_t)character;
        const uint64_t zeros = ~(((word & low_bits) + low_bits) | word | low_bits);
        places |= (zeros >> 7) * 0x0102040810204080 >> 56 << i;
    }
    return places;
}

// `length` bytes without quotes or line ends, at the start of a record.
static void cut_cells(xl_records *self, const char *text, int64_t length, char delimiter) {
    char *copy = memcpy(self->storage, text, length);
    memset(copy + length, 0, BLOCK_BYTES);
    char *begin = copy;
    int count = 0;
    for (int64_t at = 0; at < length; at += BLOCK_BYTES)
        for (uint64_t ends = places_of(copy + at, delimiter); ends && count < XL_MAX_CSV_COLUMNS;
             ends &= ends - 1) {
            char *end = copy + at + __builtin_ctzll(ends);
            self->cells[count++] = finish_cell(begin, end);
            begin = end + 1;
        }
    self->cells[count] = finish_cell(begin, copy + length);
    self->count = count + 1;
    self->stored = copy + length + 1;
}

// Takes the cells before the one that holds the line's first quote.
static void take_plain_cells(xl_records *self, const char *end) {
    const char *begin = self->rest.begin;
    const char delimiter = (char)csv_get_delim(&self->parser);
    const char *quote = memchr(begin, '"', end - begin);
    const char *last = quote ? memrchr(begin, delimiter, quote - begin) : end;
    if (!last)
        return;
    while (!quote && last > begin && (last[-1] == '\n' || last[-1] == '\r'))
        last--;
    cut_cells(self, begin, last - begin, delimiter);
    self->complete = !quote;
    self->rest.begin = quote ? last + 1 : end;
}

xl_status xl_read_record(xl_records *self) {
    const char *path = self->rest.path;
    const char *start = self->rest.begin;
    self->line = self->rest.line;
    self->count = 0;
    self->stored = self->storage;
    self->complete = false;
    do {
        const char *end = end_of_line(self);
        if (end - start > XL_MAX_CSV_RECORD_BYTES)
            return xl_fail_cell(path, self->line, -1, NULL,
                                "the row is longer than the limit of %d MiB: is a quote left open?",
                                XL_MAX_CSV_RECORD_BYTES >> 20);
        if (self->rest.begin == start)
            take_plain_cells(self, end);
        const size_t length = end - self->rest.begin;
        if (length && csv_parse(&self->parser, self->rest.begin, length, take_cell, end_record,
                                self) != length)
            return xl_fail_cell(path, self->line, self->count, NULL,
                                "a quote is out of place: enclose the whole cell in quotes, and "
                                "double each quote within it");
        self->rest.begin = end;
        self->rest.line++;
        if (end == self->rest.end && csv_fini(&self->parser, take_cell, end_record, self) != 0)
            return xl_fail_cell(path, self->line, self->count, NULL,
                                "a quote is never closed: close it, or remove it");
    } while (!self->complete && self->rest.begin < self->rest.end);
    if (self->count > XL_MAX_CSV_COLUMNS)
        return xl_fail_cell(path, self->line, -1, NULL,
                            "the row has more cells than the limit of %d: use a TensorDataset",
                            XL_MAX_CSV_COLUMNS);
    return XL_OK;
}

bool xl_record_is_blank(const xl_records *records) {
    for (int i = 0; i < records->count; i++)
        if (*records->cells[i])
            return false;
    return true;
}

xl_status xl_next_record(xl_records *records) {
    while (records->rest.begin < records->rest.end) {
        XL_TRY(xl_read_record(records));
        if (!xl_record_is_blank(records))
            return XL_OK;
    }
    records->count = 0;
    return XL_OK;
}

xl_status xl_check_cell_text(const xl_records *records, int column) {
    if (utf8proc_decompose((const uint8_t *)records->cells[column], 0, NULL, 0,
                           UTF8PROC_NULLTERM) >= 0)
        return XL_OK;
    return xl_fail_cell(records->rest.path, records->line, column, NULL,
                        "the text is not UTF-8: save the file as UTF-8, or set `encoding`, for "
                        "instance to windows-1252");
}

const char *xl_fold_name(xl_arena *arena, const char *name) {
    char *folded = (char *)utf8proc_NFKC_Casefold((const uint8_t *)name);
    char *result = xl_format(arena, "%s", folded ? folded : name);
    free(folded);
    char *end = result;
    for (const char *at = result; *at; at++)
        if (!strchr(" _\t\r\n", *at))
            *end++ = *at;
    *end = '\0';
    return result;
}
