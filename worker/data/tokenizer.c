// The `bytes` tokenizer, and what all tokenizers share.
#include "worker/data/tokenizer.h"

#include <string.h>

#include "worker/data/bpe/bpe.h"

enum { LARGEST_FILE = 256 << 20 };

static xl_status parse_tokenizer(xl_arena *arena, const xl_option *option, const xl_node *node,
                                 const char *path, void *field) {
    const bool is_word =
        node && node->kind == XL_SCALAR && strcmp(node->text, XL_BYTES_TOKENIZER) == 0;
    return (is_word ? &xl_text_option : &xl_path_option)->parse(arena, option, node, path, field);
}

static json_t *describe_tokenizer(const xl_option *option, const void *field) {
    return xl_text_option.describe(option, field);
}

const xl_option_type xl_tokenizer_option = {"bytes or a path", parse_tokenizer, describe_tokenizer};

static void use_bytes(xl_arena *arena, xl_tokenizer *self) {
    self->vocabulary_size = UINT8_MAX + 1;
    uint8_t *bytes = XL_NEW_ARRAY(arena, uint8_t, self->vocabulary_size);
    xl_bytes *pieces = XL_NEW_ARRAY(arena, xl_bytes, self->vocabulary_size);
    for (int id = 0; id < self->vocabulary_size; id++) {
        bytes[id] = (uint8_t)id;
        pieces[id] = (xl_bytes){&bytes[id], 1};
    }
    self->pieces = pieces;
}

xl_status xl_open_tokenizer(xl_arena *arena, const char *name, const xl_tokenizer **tokenizer) {
    xl_tokenizer *self = XL_NEW(arena, xl_tokenizer);
    *tokenizer = self;
    if (strcmp(name, XL_BYTES_TOKENIZER) == 0) {
        use_bytes(arena, self);
        return XL_OK;
    }
    self->path = xl_format(arena, "%s", name);
    XL_TRY(xl_load_file(arena, name, &self->file));
    if (self->file.size > LARGEST_FILE)
        return xl_fail(XL_BAD_INPUT, "%s is over the limit of %s: give a tokenizer.json", name,
                       xl_bytes_text(LARGEST_FILE).text);
    return xl_read_bpe(arena, self);
}

xl_status xl_encode_part(const xl_tokenizer *tokenizer, xl_arena *arena, xl_bytes text,
                         size_t begin, size_t end, const char *source, xl_array *tokens) {
    if (tokenizer->bpe)
        return xl_encode_bpe(tokenizer, arena, text, begin, end, source, tokens);
    *tokens = (xl_array){XL_U8, XL_SHAPE((int64_t)(end - begin)), text.data + begin};
    return XL_OK;
}

xl_status xl_encode(const xl_tokenizer *tokenizer, xl_arena *arena, xl_bytes text,
                    const char *source, xl_array *tokens) {
    return xl_encode_part(tokenizer, arena, text, 0, text.size, source, tokens);
}

static xl_bytes piece_of(const xl_tokenizer *tokenizer, int32_t id) {
    return id >= 0 && id < tokenizer->vocabulary_size ? tokenizer->pieces[id] : (xl_bytes){0};
}

xl_bytes xl_decode(const xl_tokenizer *tokenizer, xl_arena *arena, const int32_t *ids,
                   int64_t count) {
    size_t size = 0;
    for (int64_t i = 0; i < count; i++)
        size += piece_of(tokenizer, ids[i]).size;
    uint8_t *text = xl_alloc(arena, size + 1);
    uint8_t *end = text;
    for (int64_t i = 0; i < count; i++) {
        const xl_bytes piece = piece_of(tokenizer, ids[i]);
        if (piece.size > 0)
            end = mempcpy(end, piece.data, piece.size);
    }
    return (xl_bytes){text, size};
}
