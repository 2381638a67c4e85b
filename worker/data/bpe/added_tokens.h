// Finds a tokenizer's added tokens, which are cut out of the text before anything else is done.
#pragma once

#include "core/files.h"

typedef struct {
    int32_t id;
    bool single_word;    // not inside a word
    bool lstrip, rstrip; // takes the white space on that side with it
} xl_added_token;

// A trie. Zeroed, it is empty.
typedef struct {
    struct xl_trie_node *roots[UINT8_MAX + 1];
    bool any;
} xl_added_tokens;

// `text` is not empty.
void xl_add_token(xl_arena *arena, xl_added_tokens *tokens, xl_bytes text, xl_added_token token);

// Zeroed before the first search.
typedef struct {
    int32_t id;
    size_t begin, end; // with any white space that it takes
    size_t resume;     // where the next search starts
} xl_added_match;

// Moves to the next leftmost, longest match, if there is one.
bool xl_find_added_token(const xl_added_tokens *tokens, xl_bytes text, xl_added_match *match);
