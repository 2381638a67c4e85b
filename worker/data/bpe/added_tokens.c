// Matches added tokens by Hugging Face's rules.
#include "worker/data/bpe/added_tokens.h"

#include "worker/data/bpe/unicode.h"

typedef struct xl_trie_node {
    uint8_t byte;
    const xl_added_token *token; // that ends here
    struct xl_trie_node *child, *sibling;
} trie_node;

// The link to the node for `byte` among siblings, or the empty link after them.
static trie_node **find_link(trie_node **link, uint8_t byte) {
    while (*link && (*link)->byte != byte)
        link = &(*link)->sibling;
    return link;
}

void xl_add_token(xl_arena *arena, xl_added_tokens *tokens, xl_bytes text, xl_added_token token) {
    tokens->any = true;
    trie_node **link = &tokens->roots[text.data[0]];
    for (size_t i = 0; i < text.size; i++, link = &(*link)->child) {
        link = find_link(link, text.data[i]);
        if (!*link)
            *link = xl_duplicate(arena, &(trie_node){text.data[i]}, sizeof(trie_node));
        if (i + 1 == text.size)
            (*link)->token = xl_duplicate(arena, &token, sizeof token);
    }
}

static const xl_added_token *longest_at(const xl_added_tokens *tokens, xl_bytes text, size_t at,
                                        size_t *end) {
    const xl_added_token *longest = NULL;
    for (trie_node *node = tokens->roots[text.data[at]]; node;) {
        at++;
        if (node->token) {
            longest = node->token;
            *end = at;
        }
        node = at < text.size ? *find_link(&node->child, text.data[at]) : NULL;
    }
    return longest;
}

bool xl_find_added_token(const xl_added_tokens *tokens, xl_bytes text, xl_added_match *match) {
    for (size_t at = match->resume, next = 0; tokens->any && at < text.size; at = next) {
        next = at + 1;
        const xl_added_token *token = longest_at(tokens, text, at, &next);
        if (!token || (token->single_word && xl_touches_word(text, at, next)))
            continue;
        // White space that the previous token took is not read again.
        const size_t taken = match->end;
        size_t begin = at;
        if (token->lstrip)
            begin = at <= taken ? taken
                                : taken + xl_size_without_end_space(xl_part_of(text, taken, at));
        const size_t end = token->rstrip ? xl_skip_space(text, next > taken ? next : taken) : next;
        if (begin >= end) // the previous token took all of it as white space
            continue;
        *match = (xl_added_match){token->id, begin, end, next};
        return true;
    }
    return false;
}
