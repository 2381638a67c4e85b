// A .npy file is a magic string, a version, a header that is a Python dict literal, and the data.
#include "worker/data/npy.h"

#include <ctype.h>
#include <stdlib.h>

#include "core/numbers.h"

enum { MAX_HEADER_BYTES = 1 << 16 };

// The text after `'key':`, or an empty string.
static const char *value_of(const char *header, const char *key) {
    const char *at = strstr(header, key);
    at = at ? strchr(at, ':') : NULL;
    return at ? at + 1 + strspn(at + 1, " ") : "";
}

static bool parse_dtype(const char *text, xl_dtype *dtype, xl_stored_array *stored) {
    static const char codes[XL_DTYPE_COUNT][3] = {
        [XL_F16] = "f2", [XL_F32] = "f4", [XL_F64] = "f8", [XL_U8] = "u1",
        [XL_I8] = "i1",  [XL_U16] = "u2", [XL_I16] = "i2", [XL_U32] = "u4",
        [XL_I32] = "i4", [XL_U64] = "u8", [XL_I64] = "i8", [XL_BOOL] = "b1"};
    if (strlen(text) < 5 || !strchr("'\"", text[0]) || !strchr("<>|=", text[1]) ||
        text[4] != text[0])
        return false;
    stored->big_endian = text[1] == '>';
    for (*dtype = 0; *dtype < XL_DTYPE_COUNT; ++*dtype)
        if (strncmp(text + 2, codes[*dtype], 2) == 0)
            return true;
    return false;
}

static bool parse_shape(const char *text, xl_shape *shape) {
    if (*text++ != '(')
        return false;
    for (shape->rank = 0; isdigit((unsigned char)*text) && shape->rank < XL_MAX_RANK;) {
        char *end = NULL;
        shape->size[shape->rank++] = xl_min(strtoll(text, &end, 10), XL_TOO_MANY_ELEMENTS);
        text = end + strspn(end, "L, ");
    }
    return *text == ')';
}

bool xl_is_npy(xl_bytes file) {
    return xl_starts_with(file, "\x93NUMPY");
}

xl_status xl_locate_npy(xl_arena *arena, const char *path, xl_bytes file, xl_stored_array *stored) {
    *stored = (xl_stored_array){0};
    xl_array *array = &stored->array;
    if (file.size < 12 || !xl_is_npy(file))
        return xl_fail(XL_BAD_INPUT, "%s is not a .npy file: write each array with numpy.save",
                       path);
    const size_t length_bytes = file.data[6] == 1 ? 2 : 4;
    size_t length = 0;
    for (size_t i = 0; i < length_bytes; i++)
        length |= (size_t)file.data[8 + i] << (8 * i);
    const uint8_t *start = file.data + 8 + length_bytes;
    if (length > MAX_HEADER_BYTES || 8 + length_bytes + length > file.size)
        return xl_fail(XL_BAD_INPUT,
                       "%s has a header that is cut short or over %d bytes: save it again", path,
                       MAX_HEADER_BYTES);
    const char *header = xl_format(arena, "%.*s", (int)length, start);
    array->data = start + length;
    stored->fortran_order = strncmp(value_of(header, "fortran_order"), "True", 4) == 0;
    if (!parse_dtype(value_of(header, "descr"), &array->dtype, stored))
        return xl_fail(
            XL_BAD_INPUT,
            "%s does not hold plain numbers: save it with a float, integer or bool dtype", path);
    if (!parse_shape(value_of(header, "shape"), &array->shape))
        return xl_fail(XL_BAD_INPUT, "%s has a damaged shape, or more than %d dimensions", path,
                       XL_MAX_RANK);
    const size_t present = file.data + file.size - (const uint8_t *)array->data;
    if (present != xl_array_bytes(array))
        return xl_fail(XL_BAD_INPUT,
                       "%s is damaged or cut short: shape %s takes %zu bytes, but %zu follow; save "
                       "it again",
                       path, xl_shape_text(array->shape).text, xl_array_bytes(array), present);
    return XL_OK;
}

xl_status xl_read_npy(xl_arena *arena, const char *path, xl_array *array) {
    xl_bytes file;
    XL_TRY(xl_load_file(arena, path, &file));
    return xl_parse_npy(arena, path, file, array);
}

xl_status xl_parse_npy(xl_arena *arena, const char *path, xl_bytes file, xl_array *array) {
    xl_stored_array stored;
    XL_TRY(xl_locate_npy(arena, path, file, &stored));
    return xl_make_plain(arena, &stored, path, array);
}

xl_status xl_check_channels_first(const char *path, const xl_array *inputs) {
    const int64_t *size = inputs->shape.size;
    if (inputs->dtype == XL_U8 && inputs->shape.rank == 4 && size[3] == 3 && size[1] > 4 &&
        size[2] > 4)
        return xl_fail(XL_BAD_INPUT,
                       "%s has shape %s, which looks like [samples, height, width, 3]: images go "
                       "channels first, so save array.transpose(0, 3, 1, 2)",
                       path, xl_shape_text(inputs->shape).text);
    return XL_OK;
}

void xl_write_npy_header(FILE *file, xl_shape shape) {
    enum { PREFIX_BYTES = 10, LENGTH = 256 - PREFIX_BYTES }; // holds any shape, and aligns the data
    const xl_short_text sizes = xl_shape_text(shape);
    char header[LENGTH];
    snprintf(header, sizeof header, "{'descr': '<f4', 'fortran_order': False, 'shape': (%.*s,)}",
             (int)strlen(sizes.text) - 2, sizes.text + 1);
    fprintf(file, "\x93NUMPY%c%c%c%c%-*s\n", 1, 0, LENGTH, 0, LENGTH - 1, header);
}
