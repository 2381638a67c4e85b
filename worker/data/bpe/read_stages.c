// Reads what surrounds the model in a tokenizer.json, and refuses whatever could give other ids.
#include <string.h>
#include <utf8proc.h>

#include "worker/data/bpe/bpe.h"
#include "worker/data/bpe/unicode.h"

enum { MOST_SPLITS = 32, MOST_UNUSED_IDS = 1 << 16 };

typedef struct {
    xl_arena *arena;
    xl_tokenizer *tokenizer;
    xl_bpe_tokenizer *bpe;
    xl_bytes *pieces;
    bool has_byte_level, has_template;
    bool splits_at_spaces; // some split parts every visible character from a space after it
} reader;

static const char *text_at(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static bool flag_at(const json_t *object, const char *key) {
    return json_is_true(json_object_get(object, key));
}

static bool has_type(const json_t *stage, const char *type) {
    return strcmp(text_at(stage, "type"), type) == 0;
}

static xl_status refuse(const char *role, const json_t *stage) {
    return xl_fail(XL_BAD_INPUT, "the %s '%.80s' is not supported", role, text_at(stage, "type"));
}

static void forbid_cuts(xl_bpe_tokenizer *bpe) {
    memset(bpe->may_cut_after, 0, sizeof bpe->may_cut_after);
}

typedef xl_status stage_reader(reader *self, const json_t *stage);

// A stage may be null, or a Sequence whose members are under `list`.
static xl_status read_stage(reader *self, const json_t *stage, const char *list,
                            stage_reader *read) {
    if (!stage || json_is_null(stage))
        return XL_OK;
    if (!has_type(stage, "Sequence"))
        return read(self, stage);
    const json_t *members = json_object_get(stage, list);
    if (!json_is_array(members))
        return xl_fail(XL_BAD_INPUT, "a Sequence has no list of %s", list);
    for (size_t i = 0; i < json_array_size(members); i++)
        XL_TRY(read_stage(self, json_array_get(members, i), list, read));
    return XL_OK;
}

static xl_status read_normalizer(reader *self, const json_t *stage) {
    const bool composes = has_type(stage, "NFC") || has_type(stage, "NFKC");
    if (!composes && !has_type(stage, "NFD") && !has_type(stage, "NFKD"))
        return refuse("normalizer", stage);
    // A later form undoes an earlier one, except for its compatibility mappings.
    int *form = &self->bpe->normal_form;
    *form = (strchr(text_at(stage, "type"), 'K') ? UTF8PROC_COMPAT : *form & UTF8PROC_COMPAT) |
            (composes ? UTF8PROC_COMPOSE : UTF8PROC_DECOMPOSE) | UTF8PROC_STABLE;
    return XL_OK;
}

static xl_status add_split(reader *self, const json_t *stage, xl_split split, const char *pattern,
                           bool literal) {
    if (self->bpe->splits.count == MOST_SPLITS)
        return xl_fail(XL_BAD_INPUT, "more than %d pre-tokenizers are not supported", MOST_SPLITS);
    if (pattern)
        XL_TRY(xl_compile_pattern(self->arena, pattern, literal, &split.pattern));
    // What comes after such a split never sees both sides of a cut, and so may be anything.
    if (pattern && !literal && xl_pattern_splits_at_spaces(pattern))
        self->splits_at_spaces = true;
    else if (!self->splits_at_spaces && !has_type(stage, "Digits"))
        forbid_cuts(self->bpe);
    XL_PUSH(self->arena, self->bpe->splits, split);
    return XL_OK;
}

static xl_status read_split(reader *self, const json_t *stage) {
    const char *behavior = text_at(stage, "behavior");
    const bool removes = strcmp(behavior, "Removed") == 0;
    if (!removes && strcmp(behavior, "Isolated") != 0)
        return xl_fail(XL_BAD_INPUT, "the Split behavior '%.80s' is not supported", behavior);
    const json_t *pattern = json_object_get(stage, "pattern");
    const bool literal = !json_object_get(pattern, "Regex");
    const char *text = text_at(pattern, literal ? "String" : "Regex");
    if (!*text)
        return xl_fail(XL_BAD_INPUT, "a Split has no pattern");
    const bool inverted = flag_at(stage, "invert");
    return add_split(
        self, stage,
        (xl_split){.drops_matches = removes && !inverted, .drops_rest = removes && inverted}, text,
        literal);
}

static xl_status read_pre_tokenizer(reader *self, const json_t *stage) {
    if (self->has_byte_level)
        return refuse("pre-tokenizer after ByteLevel", stage);
    if (has_type(stage, "Split"))
        return read_split(self, stage);
    if (has_type(stage, "Digits"))
        return add_split(self, stage, (xl_split){0},
                         flag_at(stage, "individual_digits") ? "\\p{N}" : "\\p{N}+", false);
    if (!has_type(stage, "ByteLevel"))
        return refuse("pre-tokenizer", stage);
    self->has_byte_level = true;
    const bool splits = !json_is_false(json_object_get(stage, "use_regex"));
    return add_split(self, stage, (xl_split){.prefix_space = flag_at(stage, "add_prefix_space")},
                     splits ? xl_gpt2_pattern : NULL, false);
}

static xl_status add_special_id(reader *self, const json_t *id, xl_ids *ids) {
    const json_int_t value = json_is_integer(id) ? json_integer_value(id) : -1;
    if (value < 0 || value >= self->tokenizer->vocabulary_size)
        return xl_fail(XL_BAD_INPUT, "the post-processor adds a token that has no valid id");
    XL_PUSH(self->arena, *ids, (int32_t)value);
    return XL_OK;
}

static xl_status read_template(reader *self, const json_t *stage) {
    const json_t *single = json_object_get(stage, "single");
    int texts = 0;
    for (size_t i = 0; i < json_array_size(single); i++) {
        const json_t *special = json_object_get(json_array_get(single, i), "SpecialToken");
        const json_t *ids = json_object_get(
            json_object_get(json_object_get(stage, "special_tokens"), text_at(special, "id")),
            "ids");
        if (special && !ids)
            return xl_fail(XL_BAD_INPUT, "the post-processor does not define '%.80s'",
                           text_at(special, "id"));
        for (size_t k = 0; k < json_array_size(ids); k++)
            XL_TRY(add_special_id(self, json_array_get(ids, k),
                                  texts ? &self->bpe->after : &self->bpe->before));
        texts += !special;
    }
    return texts == 1 ? XL_OK
                      : xl_fail(XL_BAD_INPUT, "the post-processor must hold the text exactly once");
}

static xl_status read_post_processor(reader *self, const json_t *stage) {
    if (has_type(stage, "ByteLevel")) // only changes offsets
        return XL_OK;
    if (self->has_template)
        return refuse("second post-processor", stage);
    self->has_template = true;
    if (has_type(stage, "TemplateProcessing"))
        return read_template(self, stage);
    if (!has_type(stage, "RobertaProcessing"))
        return refuse("post-processor", stage);
    XL_TRY(
        add_special_id(self, json_array_get(json_object_get(stage, "cls"), 1), &self->bpe->before));
    return add_special_id(self, json_array_get(json_object_get(stage, "sep"), 1),
                          &self->bpe->after);
}

static xl_status read_decoder(reader *self, const json_t *stage) {
    return has_type(stage, "ByteLevel") ? XL_OK : refuse("decoder", stage);
}

// A cut must not fall inside a token, nor hide from it what it looks at.
static void protect_from_cuts(xl_bpe_tokenizer *bpe, xl_bytes text, xl_added_token token) {
    for (size_t i = 0; i < text.size; i++)
        if (i + 1 < text.size ? text.data[i + 1] == ' ' : token.rstrip)
            bpe->may_cut_after[text.data[i]] = false;
    if (token.single_word && text.data[0] == ' ')
        forbid_cuts(bpe);
}

static bool ends_text(const char *content) {
    static const char *const names[] = {"<|endoftext|>", "<|end_of_text|>", "<|im_end|>",
                                        "<|eot_id|>",    "<|eom_id|>",      "</s>",
                                        "<eos>"};
    for (int i = 0; i < XL_COUNT_OF(names); i++)
        if (strcmp(content, names[i]) == 0)
            return true;
    return false;
}

static xl_status read_added_token(reader *self, const json_t *entry, int32_t id) {
    const char *content = text_at(entry, "content");
    xl_bytes text = {(uint8_t *)xl_format(self->arena, "%s", content), strlen(content)};
    self->pieces[id] = text;
    if (ends_text(content))
        XL_PUSH(self->arena, self->tokenizer->end_of_text, id);
    const xl_added_token token = {id, flag_at(entry, "single_word"), flag_at(entry, "lstrip"),
                                  flag_at(entry, "rstrip")};
    const bool normalized = flag_at(entry, "normalized");
    uint8_t *owned = NULL;
    XL_TRY(xl_normalize_text(normalized ? self->bpe->normal_form : 0, &text, &owned));
    xl_add_token(self->arena, normalized ? &self->bpe->normalized_tokens : &self->bpe->raw_tokens,
                 text, token);
    protect_from_cuts(self->bpe, text, token);
    free(owned);
    return XL_OK;
}

// Hugging Face numbers added tokens itself, so a file that says otherwise is ambiguous.
static xl_status read_added_tokens(reader *self, const json_t *entries, const json_t *vocabulary) {
    json_int_t next = (json_int_t)json_object_size(vocabulary);
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i);
        const char *content = text_at(entry, "content");
        const json_t *known = json_object_get(vocabulary, content);
        const json_int_t id = known ? json_integer_value(known) : next++;
        const json_t *stated = json_object_get(entry, "id");
        if (!*content || !json_is_integer(stated) || json_integer_value(stated) != id)
            return xl_fail(XL_BAD_INPUT, "added_tokens.%zu must have some content and the id %lld",
                           i, (long long)id);
        XL_TRY(read_added_token(self, entry, (int32_t)id));
    }
    return XL_OK;
}

static xl_status read_vocabulary(reader *self, const json_t *root) {
    const json_t *model = json_object_get(root, "model");
    const json_t *vocabulary = json_object_get(model, "vocab");
    const json_t *added = json_object_get(root, "added_tokens");
    int64_t size =
        (int64_t)(json_object_size(vocabulary) + json_array_size(added)) + MOST_UNUSED_IDS;
    self->pieces = XL_NEW_ARRAY(self->arena, xl_bytes, size);
    XL_TRY(xl_read_bpe_model(self->arena, model, size, self->pieces, &self->bpe->rules));
    XL_TRY(read_stage(self, json_object_get(root, "normalizer"), "normalizers", read_normalizer));
    XL_TRY(read_added_tokens(self, added, vocabulary));
    while (!self->pieces[size - 1].data)
        size--;
    self->tokenizer->vocabulary_size = size;
    self->tokenizer->pieces = self->pieces;
    return XL_OK;
}

static xl_status read_root(reader *self, const json_t *root) {
    for (int byte = '!'; byte <= '~'; byte++)
        self->bpe->may_cut_after[byte] = true;
    XL_TRY(read_vocabulary(self, root));
    XL_TRY(read_stage(self, json_object_get(root, "pre_tokenizer"), "pretokenizers",
                      read_pre_tokenizer));
    if (!self->has_byte_level)
        return xl_fail(XL_BAD_INPUT, "there is no ByteLevel pre-tokenizer");
    XL_TRY(read_stage(self, json_object_get(root, "post_processor"), "processors",
                      read_post_processor));
    return read_stage(self, json_object_get(root, "decoder"), "decoders", read_decoder);
}

xl_status xl_read_bpe(xl_arena *arena, xl_tokenizer *tokenizer) {
    json_error_t error;
    json_t *root = json_loadb((const char *)tokenizer->file.data, tokenizer->file.size, 0, &error);
    if (!root)
        return xl_fail(XL_BAD_INPUT,
                       "line %d of %s is not valid JSON (%s): give a complete Hugging Face "
                       "tokenizer.json",
                       error.line, tokenizer->path, error.text);
    reader self = {arena, tokenizer, XL_NEW(arena, xl_bpe_tokenizer)};
    tokenizer->bpe = self.bpe;
    const xl_status status = read_root(&self, root);
    json_decref(root);
    if (status != XL_OK)
        return xl_fail(status,
                       "in %s, %s: give the tokenizer.json of a byte-level BPE, or tokenise the "
                       "text elsewhere and use TokenDataset",
                       tokenizer->path, xl_error_message());
    return XL_OK;
}
