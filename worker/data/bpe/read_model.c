// Reads the vocabulary and the merges of a tokenizer.json.
#include <string.h>
#include <utf8proc.h>

#include "worker/data/bpe/bpe.h"

enum { ALPHABET_END = 256 + 68 };

// The file spells each byte as a visible character: itself, or else the next one from U+0100 on.
typedef struct {
    int16_t byte_of[ALPHABET_END]; // -1 for a character that stands for none
} alphabet;

static alphabet make_alphabet(void) {
    alphabet letters;
    memset(&letters, -1, sizeof letters);
    for (int byte = 0, spare = 256; byte <= UINT8_MAX; byte++) {
        const bool visible = (byte > ' ' && byte < 0x7f) || (byte > 0xa0 && byte != 0xad);
        letters.byte_of[visible ? byte : spare++] = (int16_t)byte;
    }
    return letters;
}

// Writes the bytes that `token` spells, and returns how many; 0 if it is not such a spelling.
static size_t spell_out(const alphabet *letters, const char *token, uint8_t *bytes) {
    size_t count = 0;
    for (const uint8_t *at = (const uint8_t *)token; *at; count++) {
        int32_t character = 0;
        at += utf8proc_iterate(at, -1, &character); // Jansson has checked the text
        if (character >= ALPHABET_END || letters->byte_of[character] < 0)
            return 0;
        bytes[count] = (uint8_t)letters->byte_of[character];
    }
    return count;
}

static xl_status read_vocabulary(xl_arena *arena, const json_t *model, int64_t limit,
                                 xl_bytes *pieces, xl_merge_rules *rules) {
    const alphabet letters = make_alphabet();
    const bool whole_words = json_is_true(json_object_get(model, "ignore_merges"));
    json_t *vocabulary = json_object_get(model, "vocab");
    xl_start_merge_rules(arena, json_array_size(json_object_get(model, "merges")),
                         whole_words ? json_object_size(vocabulary) : 0, rules);
    const char *token = NULL;
    json_t *number = NULL;
    json_object_foreach (vocabulary, token, number) {
        const json_int_t id = json_is_integer(number) ? json_integer_value(number) : -1;
        if (id < 0 || id >= limit || pieces[id].data)
            return xl_fail(XL_BAD_INPUT, "the id of '%.80s' in model.vocab is invalid or repeated",
                           token);
        uint8_t *bytes = xl_alloc(arena, strlen(token));
        const size_t size = spell_out(&letters, token, bytes);
        pieces[id] = (xl_bytes){bytes, size ? size : strlen(token)};
        if (size == 0)
            memcpy(bytes, token, pieces[id].size);
        else if (whole_words)
            xl_add_whole_word(rules, pieces[id], (int32_t)id);
        if (size == 1)
            rules->byte_ids[bytes[0]] = (int32_t)id;
    }
    return XL_OK;
}

static int32_t id_of(const json_t *vocabulary, const char *token) {
    const json_t *id = token ? json_object_get(vocabulary, token) : NULL;
    return id ? (int32_t)json_integer_value(id) : XL_NO_TOKEN;
}

// A merge is "left right" or ["left", "right"].
static void read_pair(xl_arena *scratch, const json_t *merge, const char *pair[2]) {
    const char *text = json_string_value(merge);
    const char *space = text ? strchr(text, ' ') : NULL;
    if (space) {
        pair[0] = xl_format(scratch, "%.*s", (int)(space - text), text);
        pair[1] = space + 1;
    } else if (json_array_size(merge) == 2) {
        pair[0] = json_string_value(json_array_get(merge, 0));
        pair[1] = json_string_value(json_array_get(merge, 1));
    }
}

static xl_status read_merges(xl_arena *scratch, const json_t *model, xl_merge_rules *rules) {
    const json_t *vocabulary = json_object_get(model, "vocab");
    size_t rank = 0;
    json_t *merge = NULL;
    json_array_foreach (json_object_get(model, "merges"), rank, merge) {
        const char *pair[2] = {NULL, NULL};
        read_pair(scratch, merge, pair);
        const int32_t left = id_of(vocabulary, pair[0]);
        const int32_t right = id_of(vocabulary, pair[1]);
        const int32_t merged =
            left < 0 || right < 0 ? XL_NO_TOKEN
                                  : id_of(vocabulary, xl_format(scratch, "%s%s", pair[0], pair[1]));
        if (merged < 0)
            return xl_fail(XL_BAD_INPUT,
                           "model.merges.%zu, %.80s, does not join two tokens of model.vocab into "
                           "a third",
                           rank, xl_json_text(scratch, merge));
        xl_add_merge(rules, left, right, (uint32_t)rank, merged);
    }
    return XL_OK;
}

static xl_status use_unknown_token(const json_t *model, xl_merge_rules *rules) {
    const char *name = json_string_value(json_object_get(model, "unk_token"));
    const int32_t id = id_of(json_object_get(model, "vocab"), name);
    for (int byte = 0; name && byte <= UINT8_MAX; byte++) {
        if (rules->byte_ids[byte] != XL_NO_TOKEN)
            continue;
        if (json_is_true(json_object_get(model, "fuse_unk")))
            return xl_fail(XL_BAD_INPUT, "model.fuse_unk is not supported");
        if (id == XL_NO_TOKEN)
            return xl_fail(XL_BAD_INPUT, "model.unk_token is not in model.vocab");
        rules->byte_ids[byte] = id;
    }
    return XL_OK;
}

static xl_status check_settings(const json_t *model) {
    const char *type = json_string_value(json_object_get(model, "type")); // old files have none
    if (type && strcmp(type, "BPE") != 0)
        return xl_fail(XL_BAD_INPUT, "the model type %.80s is not supported", type);
    if (json_object_size(json_object_get(model, "vocab")) == 0 ||
        !json_is_array(json_object_get(model, "merges")))
        return xl_fail(XL_BAD_INPUT, "there is no BPE model, with model.vocab and model.merges");
    static const char *const unsupported[] = {"byte_fallback", "dropout",
                                              "continuing_subword_prefix", "end_of_word_suffix"};
    for (int i = 0; i < XL_COUNT_OF(unsupported); i++) {
        const json_t *value = json_object_get(model, unsupported[i]);
        if (json_is_true(value) || json_number_value(value) != 0 || json_string_length(value) > 0)
            return xl_fail(XL_BAD_INPUT, "model.%s is not supported", unsupported[i]);
    }
    return XL_OK;
}

xl_status xl_read_bpe_model(xl_arena *arena, const json_t *model, int64_t limit, xl_bytes *pieces,
                            xl_merge_rules *rules) {
    XL_TRY(check_settings(model));
    XL_TRY(read_vocabulary(arena, model, limit, pieces, rules));
    XL_TRY(use_unknown_token(model, rules));
    xl_arena *scratch = xl_arena_new();
    const xl_status status = read_merges(scratch, model, rules);
    xl_arena_free(scratch);
    return status;
}
