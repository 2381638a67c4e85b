// The input is a tokenizer.json, with a text to encode under the extra key "text".
#include "tests/fuzz/mutators.h"
#include "tests/fuzz/support.h"
#include "worker/data/bpe/bpe.h"
#include "worker/data/bpe/unicode.h"

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed) {
    return mutate_json(data, size, capacity, seed);
}

// Appends the ids.
static bool encode(xl_arena *arena, const xl_tokenizer *tokenizer, xl_bytes text, xl_ids *ids) {
    xl_array tokens;
    if (!accepted(xl_encode(tokenizer, arena, text, "the text", &tokens)))
        return false;
    const int64_t end = xl_elements(tokens.shape) - tokenizer->bpe->after.count;
    for (int64_t i = tokenizer->bpe->before.count; i < end; i++) {
        const double id = xl_array_value(&tokens, i);
        REQUIRE(id < tokenizer->vocabulary_size);
        XL_PUSH(arena, *ids, (int32_t)id);
    }
    return true;
}

// Threads share out a long text, and where it is cut must not show.
static void check_cut(xl_arena *arena, const xl_tokenizer *tokenizer, xl_bytes text, size_t cut,
                      xl_ids whole) {
    xl_ids joined = {0};
    REQUIRE(encode(arena, tokenizer, xl_part_of(text, 0, cut), &joined));
    REQUIRE(encode(arena, tokenizer, xl_part_of(text, cut, text.size), &joined));
    REQUIRE(joined.count == whole.count);
    for (int i = 0; i < whole.count; i++)
        REQUIRE(joined.items[i] == whole.items[i]);
}

void fuzz(xl_arena *arena, xl_bytes input) {
    const xl_tokenizer *tokenizer = NULL;
    if (!accepted(xl_open_tokenizer(arena, write_file(arena, "tokenizer.json", input), &tokenizer)))
        return;
    const json_t *root =
        xl_own_json(arena, json_loadb((const char *)input.data, input.size, 0, NULL));
    const char *given = json_string_value(json_object_get(root, "text"));
    const xl_bytes text = bytes_of(given ? given : "");
    xl_ids ids = {0};
    if (!encode(arena, tokenizer, text, &ids))
        return;
    xl_decode(tokenizer, arena, ids.items, ids.count);
    for (size_t cut = 1; cut < text.size; cut++)
        if (text.data[cut] == ' ' && tokenizer->bpe->may_cut_after[text.data[cut - 1]])
            check_cut(arena, tokenizer, text, cut, ids);
}
