// `print_tokens ids|text TOKENIZER FILE` writes a file's ids as int32, or the text they decode to.
#include <string.h>

#include "worker/data/tokenizer.h"

static xl_status print_tokens(xl_arena *arena, bool decode, const char *name, const char *path) {
    const xl_tokenizer *tokenizer = NULL;
    XL_TRY(xl_open_tokenizer(arena, name, &tokenizer));
    xl_bytes text;
    XL_TRY(xl_map_file(arena, path, &text));
    xl_array tokens;
    XL_TRY(xl_encode(tokenizer, arena, text, path, &tokens));
    const int64_t count = xl_elements(tokens.shape);
    int32_t *ids = XL_NEW_ARRAY(arena, int32_t, count);
    for (int64_t i = 0; i < count; i++)
        ids[i] = (int32_t)xl_array_value(&tokens, i);
    const xl_bytes output = decode ? xl_decode(tokenizer, arena, ids, count)
                                   : (xl_bytes){(uint8_t *)ids, count * sizeof *ids};
    return fwrite(output.data, 1, output.size, stdout) == output.size
               ? XL_OK
               : xl_fail_errno(XL_FAILED, "cannot write the output");
}

int main(int count, char **arguments) {
    xl_arena *arena = xl_arena_new();
    const xl_status status =
        count == 4
            ? print_tokens(arena, strcmp(arguments[1], "text") == 0, arguments[2], arguments[3])
            : xl_fail(XL_BAD_INPUT, "usage: print_tokens ids|text TOKENIZER FILE");
    if (status != XL_OK)
        fprintf(stderr, "%s\n", xl_error_message());
    xl_arena_free(arena);
    return status;
}
