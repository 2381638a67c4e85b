// Takes one run of text through the stages of a BPE tokenizer.
#include <string.h>

#include "worker/data/bpe/bpe.h"
#include "worker/data/bpe/unicode.h"

// Sets the span of the first match from `from` on, or an empty span at the text's end.
static xl_status find_match(xl_bpe_encoder *self, const pcre2_code *pattern, xl_bytes text,
                            size_t from, size_t span[2]) {
    const int result =
        pcre2_match(pattern, text.data, text.size, from, PCRE2_NO_UTF_CHECK, self->match, NULL);
    if (result < 0 && result != PCRE2_ERROR_NOMATCH)
        return xl_fail(XL_BAD_INPUT, "the tokenizer's Split pattern is too costly to match on it: "
                                     "break up very long words, or simplify the pattern");
    const size_t *found = pcre2_get_ovector_pointer(self->match);
    span[0] = result < 0 ? text.size : found[0];
    span[1] = result < 0 ? text.size : found[1];
    return XL_OK;
}

static xl_status add_prefix_space(xl_bpe_encoder *self, xl_bytes *text) {
    XL_TRY(xl_grow(&self->prefixed, text->size + 1));
    uint8_t *prefixed = self->prefixed.data;
    prefixed[0] = ' ';
    memcpy(prefixed + 1, text->data, text->size);
    *text = (xl_bytes){prefixed, text->size + 1};
    return XL_OK;
}

static xl_status split_and_merge(xl_bpe_encoder *self, int stage, xl_bytes text) {
    if (text.size == 0)
        return XL_OK;
    if (stage == self->bpe->splits.count)
        return xl_merge_word(&self->merger, text, self->output);
    const xl_split *split = &self->bpe->splits.items[stage];
    if (split->prefix_space && text.data[0] != ' ')
        XL_TRY(add_prefix_space(self, &text));
    if (!split->pattern)
        return split_and_merge(self, stage + 1, text);
    for (size_t done = 0, from = 0; done < text.size;) {
        size_t span[2];
        XL_TRY(find_match(self, split->pattern, text, from, span));
        if (!split->drops_rest && span[0] > done)
            XL_TRY(split_and_merge(self, stage + 1, xl_part_of(text, done, span[0])));
        if (!split->drops_matches)
            XL_TRY(split_and_merge(self, stage + 1, xl_part_of(text, span[0], span[1])));
        done = span[1];
        from = done + (span[0] == span[1]); // an empty match would be found again
        while (from < text.size && xl_continues_character(text.data[from]))
            from++;
    }
    return XL_OK;
}

typedef xl_status text_stage(xl_bpe_encoder *self, xl_bytes text);

// Emits the added tokens in the text, and gives what lies between them to `next`.
static xl_status take_added_tokens(xl_bpe_encoder *self, const xl_added_tokens *tokens,
                                   xl_bytes text, text_stage *next) {
    size_t done = 0;
    for (xl_added_match match = {0}; xl_find_added_token(tokens, text, &match); done = match.end) {
        if (done < match.begin)
            XL_TRY(next(self, xl_part_of(text, done, match.begin)));
        XL_TRY(xl_append_ids(self->output, &match.id, 1));
    }
    return next(self, xl_part_of(text, done, text.size));
}

static xl_status encode_words(xl_bpe_encoder *self, xl_bytes text) {
    return split_and_merge(self, 0, text);
}

static xl_status normalize_and_encode(xl_bpe_encoder *self, xl_bytes text) {
    uint8_t *normalized = NULL;
    XL_TRY(xl_normalize_text(self->bpe->normal_form, &text, &normalized));
    const xl_status status =
        take_added_tokens(self, &self->bpe->normalized_tokens, text, encode_words);
    free(normalized);
    return status;
}

xl_status xl_encode_chunk(xl_bpe_encoder *encoder, xl_bytes text, xl_id_list *output) {
    if (!encoder->match)
        encoder->match = pcre2_match_data_create(1, NULL);
    if (!encoder->match)
        return xl_fail(XL_FAILED, "there is no memory left");
    encoder->output = output;
    return take_added_tokens(encoder, &encoder->bpe->raw_tokens, text, normalize_and_encode);
}

void xl_release_encoder(xl_bpe_encoder *encoder) {
    xl_release_merger(&encoder->merger);
    pcre2_match_data_free(encoder->match);
    free(encoder->prefixed.data);
}
