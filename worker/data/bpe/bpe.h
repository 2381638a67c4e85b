// Hugging Face's byte-level BPE: added tokens, a normal form, splits into words, then merges.
#pragma once

#include "worker/data/bpe/added_tokens.h"
#include "worker/data/bpe/merges.h"
#include "worker/data/bpe/pattern.h"
#include "worker/data/tokenizer.h"

// Cuts each piece of text that the previous one left.
typedef struct {
    bool prefix_space;         // is put before a piece that has none; on the last split only
    const pcre2_code *pattern; // NULL cuts nothing
    bool drops_matches, drops_rest;
} xl_split;

typedef XL_LIST(int32_t) xl_ids;

typedef struct xl_bpe_tokenizer {
    xl_added_tokens raw_tokens, normalized_tokens; // sought before and after normalising
    int normal_form;                               // utf8proc's options; 0 for none
    XL_LIST(xl_split) splits;
    xl_merge_rules rules;
    xl_ids before, after; // what the post-processor puts around a text
    // Cutting the text between one of these bytes and a space changes no token.
    bool may_cut_after[UINT8_MAX + 1];
} xl_bpe_tokenizer;

// Fills in `tokenizer` from its file's contents.
xl_status xl_read_bpe(xl_arena *arena, xl_tokenizer *tokenizer);
// The part of that for the file's `model`. Ids are below `limit`, and each gets its text in
// `pieces`.
xl_status xl_read_bpe_model(xl_arena *arena, const json_t *model, int64_t limit, xl_bytes *pieces,
                            xl_merge_rules *rules);

// One thread's state. Zeroed but for the first two members, it is ready.
typedef struct {
    const xl_bpe_tokenizer *bpe;
    xl_merger merger;
    pcre2_match_data *match;
    xl_growing prefixed;
    xl_id_list *output;
} xl_bpe_encoder;

void xl_release_encoder(xl_bpe_encoder *encoder);
// Appends the tokens of valid UTF-8, without the post-processor's.
xl_status xl_encode_chunk(xl_bpe_encoder *encoder, xl_bytes text, xl_id_list *output);

// xl_encode_part, on all threads.
xl_status xl_encode_bpe(const xl_tokenizer *tokenizer, xl_arena *arena, xl_bytes text, size_t begin,
                        size_t end, const char *source, xl_array *tokens);
