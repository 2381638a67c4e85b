// Byte-pair encoding of single words.
#pragma once

#include "core/files.h"
#include "worker/data/bpe/buffer.h"

enum { XL_NO_TOKEN = -1 };

typedef struct {
    int32_t byte_ids[UINT8_MAX + 1]; // a byte with XL_NO_TOKEN is dropped, as by Hugging Face
    struct xl_merge *merges;
    struct xl_whole_word *words;
    uint64_t merge_mask, word_mask; // the sizes of those two hash tables, less one
} xl_merge_rules;

// Makes room for that many of each.
void xl_start_merge_rules(xl_arena *arena, size_t merges, size_t words, xl_merge_rules *rules);
// A lower rank is applied earlier.
void xl_add_merge(xl_merge_rules *rules, int32_t left, int32_t right, uint32_t rank,
                  int32_t merged);
// A word that is one token whatever the merges say. `text` must outlive the rules.
void xl_add_whole_word(xl_merge_rules *rules, xl_bytes text, int32_t id);

// One thread's cache of words, and its working memory. Zeroed but for `rules`, it is ready.
typedef struct {
    const xl_merge_rules *rules;
    xl_growing cache, symbols, queue;
} xl_merger;

void xl_release_merger(xl_merger *merger);
// Appends the tokens of a word, which is not empty.
xl_status xl_merge_word(xl_merger *merger, xl_bytes word, xl_id_list *output);
