// Applies a word's merges in rank order, in O(n log n), and remembers short words.
#include "worker/data/bpe/merges.h"

#include <string.h>
#define XXH_INLINE_ALL // a call costs as much as hashing a word
#include <xxhash.h>

#include "core/text.h"

enum { LONGEST_WORD = 64 << 20, CACHED_WORDS = 1 << 16 };

typedef struct xl_merge {
    uint64_t pair; // 0 in a free slot
    uint32_t rank;
    int32_t merged;
} merge;

typedef struct xl_whole_word {
    xl_bytes text; // NULL in a free slot
    int32_t id;
} whole_word;

// Fills one cache line.
typedef struct {
    uint8_t size, count, text[26];
    int32_t ids[9];
} cached_word;

// A link in the word's chain. Merged into its predecessor, it has XL_NO_TOKEN.
typedef struct {
    int32_t id, previous, next;
} symbol;

// A binary heap of ranks above positions, so that the leftmost of equal merges comes first.
typedef struct {
    uint64_t *items;
    size_t count;
} queue;

// Tables stay at most half full.
static uint64_t table_mask(size_t entries) {
    uint64_t mask = 0;
    while (mask < 2 * entries)
        mask = 2 * mask + 1;
    return mask;
}

void xl_start_merge_rules(xl_arena *arena, size_t merges, size_t words, xl_merge_rules *rules) {
    rules->merge_mask = table_mask(merges);
    rules->word_mask = table_mask(words);
    rules->merges = XL_NEW_ARRAY(arena, merge, rules->merge_mask + 1);
    rules->words = XL_NEW_ARRAY(arena, whole_word, rules->word_mask + 1);
    for (int byte = 0; byte <= UINT8_MAX; byte++)
        rules->byte_ids[byte] = XL_NO_TOKEN;
}

static uint64_t pair_key(int32_t left, int32_t right) {
    return ~((uint64_t)left << 32 | (uint32_t)right);
}

// The pair's slot, or the free one where it belongs.
static merge *find_merge(const xl_merge_rules *rules, uint64_t pair) {
    uint64_t slot = XXH3_64bits(&pair, sizeof pair) & rules->merge_mask;
    while (rules->merges[slot].pair && rules->merges[slot].pair != pair)
        slot = (slot + 1) & rules->merge_mask;
    return &rules->merges[slot];
}

static whole_word *find_word(const xl_merge_rules *rules, xl_bytes text, uint64_t hash) {
    for (uint64_t slot = hash;; slot++) {
        whole_word *word = &rules->words[slot & rules->word_mask];
        if (!word->text.data ||
            (word->text.size == text.size && memcmp(word->text.data, text.data, text.size) == 0))
            return word;
    }
}

void xl_add_merge(xl_merge_rules *rules, int32_t left, int32_t right, uint32_t rank,
                  int32_t merged) {
    const uint64_t pair = pair_key(left, right);
    *find_merge(rules, pair) = (merge){pair, rank, merged};
}

void xl_add_whole_word(xl_merge_rules *rules, xl_bytes text, int32_t id) {
    *find_word(rules, text, XXH3_64bits(text.data, text.size)) = (whole_word){text, id};
}

static void push(queue *heap, uint64_t item) {
    size_t at = heap->count++;
    for (; at > 0 && heap->items[(at - 1) / 2] > item; at = (at - 1) / 2)
        heap->items[at] = heap->items[(at - 1) / 2];
    heap->items[at] = item;
}

static uint64_t pop(queue *heap) {
    const uint64_t first = heap->items[0];
    const uint64_t last = heap->items[--heap->count];
    size_t at = 0;
    for (size_t child = 1; child < heap->count; at = child, child = 2 * at + 1) {
        child += child + 1 < heap->count && heap->items[child + 1] < heap->items[child];
        if (last <= heap->items[child])
            break;
        heap->items[at] = heap->items[child];
    }
    heap->items[at] = last;
    return first;
}

// The merge of the symbol at `at` with its successor, if there is one.
static const merge *merge_at(const xl_merge_rules *rules, const symbol *chain, int32_t at) {
    if (at < 0 || chain[at].id == XL_NO_TOKEN || chain[at].next < 0)
        return NULL;
    const merge *found = find_merge(rules, pair_key(chain[at].id, chain[chain[at].next].id));
    return found->pair ? found : NULL;
}

static void offer(const xl_merge_rules *rules, const symbol *chain, int32_t at, queue *heap) {
    const merge *found = merge_at(rules, chain, at);
    if (found)
        push(heap, (uint64_t)found->rank << 32 | (uint32_t)at);
}

static void merge_chain(const xl_merge_rules *rules, symbol *chain, int32_t length, queue heap) {
    for (int32_t at = 0; at < length; at++)
        offer(rules, chain, at, &heap);
    while (heap.count > 0) {
        const uint64_t item = pop(&heap);
        const int32_t at = (int32_t)(uint32_t)item;
        const merge *found = merge_at(rules, chain, at);
        if (!found || found->rank != item >> 32) // a neighbour has merged since it was offered
            continue;
        symbol *absorbed = &chain[chain[at].next];
        chain[at].id = found->merged;
        chain[at].next = absorbed->next;
        if (absorbed->next >= 0)
            chain[absorbed->next].previous = at;
        absorbed->id = XL_NO_TOKEN;
        offer(rules, chain, chain[at].previous, &heap);
        offer(rules, chain, at, &heap);
    }
}

static xl_status merge_afresh(xl_merger *merger, xl_bytes word, xl_id_list *output) {
    if (word.size > LONGEST_WORD)
        return xl_fail(XL_BAD_INPUT, "a single word is over the limit of %s: break it into lines",
                       xl_bytes_text(LONGEST_WORD).text);
    XL_TRY(xl_grow(&merger->symbols, word.size * sizeof(symbol)));
    // Each merge takes one item and offers at most two.
    XL_TRY(xl_grow(&merger->queue, 2 * word.size * sizeof(uint64_t)));
    symbol *chain = merger->symbols.data;
    int32_t length = 0;
    for (size_t i = 0; i < word.size; i++) {
        chain[length] = (symbol){merger->rules->byte_ids[word.data[i]], length - 1, length + 1};
        length += chain[length].id != XL_NO_TOKEN;
    }
    if (length == 0)
        return XL_OK;
    chain[length - 1].next = -1;
    merge_chain(merger->rules, chain, length, (queue){merger->queue.data});
    for (int32_t at = 0; at >= 0; at = chain[at].next)
        XL_TRY(xl_append_ids(output, &chain[at].id, 1));
    return XL_OK;
}

xl_status xl_merge_word(xl_merger *merger, xl_bytes word, xl_id_list *output) {
    if (!merger->cache.data) {
        XL_TRY(xl_grow(&merger->cache, CACHED_WORDS * sizeof(cached_word)));
        memset(merger->cache.data, 0, CACHED_WORDS * sizeof(cached_word));
    }
    const uint64_t hash = XXH3_64bits(word.data, word.size);
    cached_word *cached = (cached_word *)merger->cache.data + hash % CACHED_WORDS;
    if (cached->size == word.size && memcmp(cached->text, word.data, word.size) == 0)
        return xl_append_ids(output, cached->ids, cached->count);
    const size_t before = output->count;
    const whole_word *whole = find_word(merger->rules, word, hash);
    XL_TRY(whole->text.data ? xl_append_ids(output, &whole->id, 1)
                            : merge_afresh(merger, word, output));
    const size_t count = output->count - before;
    if (word.size <= sizeof cached->text && count > 0 && count <= XL_COUNT_OF(cached->ids)) {
        *cached = (cached_word){(uint8_t)word.size, (uint8_t)count};
        memcpy(cached->text, word.data, word.size);
        memcpy(cached->ids, (int32_t *)output->memory.data + before, count * sizeof(int32_t));
    }
    return XL_OK;
}

void xl_release_merger(xl_merger *merger) {
    free(merger->cache.data);
    free(merger->symbols.data);
    free(merger->queue.data);
}
