// FakeTokens: random tokens, which depend on each one's position and not on the seed.
#include "core/memory.h"
#include "core/random.h"
#include "worker/data/tokens.h"

typedef struct {
    xl_dataset dataset;
    int64_t size, sequence_length, vocab_size, random_offset;
} fake_tokens;

static const xl_option options[] = {
    XL_INTEGER(fake_tokens, size, "Samples", .range = XL_POSITIVE, .fallback = "1000"),
    XL_SEQUENCE_LENGTH_OPTION(fake_tokens),
    XL_INTEGER(fake_tokens, vocab_size, "Tokens are below this", .range = XL_POSITIVE,
               .fallback = "256"),
    XL_INTEGER(fake_tokens, random_offset, "Added to each index, to get other samples",
               .range = "[0, 2147483647]", .fallback = "0"),
    {0},
};

static void draw_sample(const fake_tokens *self, int64_t sample, int64_t count, uint32_t *tokens) {
    const xl_draw draw = {0, XL_STREAM_FAKE_DATA, 0, (uint32_t)(sample + self->random_offset)};
    for (int64_t at = 0; at < count; at += 4) {
        const xl_random_words words = xl_random_block(draw, (uint32_t)(at / 4));
        for (int64_t i = 0; i < xl_min(4, count - at); i++)
            tokens[at + i] = (uint32_t)((uint64_t)words.v[i] * self->vocab_size >> 32);
    }
}

static xl_status open_fake_tokens(const void *dataset, xl_arena *arena, xl_samples *samples) {
    const fake_tokens *self = dataset;
    const int64_t length = self->sequence_length;
    const int64_t count = xl_elements(XL_SHAPE(self->size, length)) + 1;
    void *tokens = NULL;
    XL_TRY(xl_blame(xl_allocate_pages(arena, count * sizeof(uint32_t), "FakeTokens", &tokens), self,
                    "size"));
    // The last target is the first token of one more sample.
#pragma omp parallel for
    for (int64_t sample = 0; sample <= self->size; sample++)
        draw_sample(self, sample, sample < self->size ? length : 1,
                    (uint32_t *)tokens + sample * length);
    xl_token_windows *windows = XL_NEW(arena, xl_token_windows);
    windows->tokens = (xl_array){XL_U32, XL_SHAPE(count), tokens};
    windows->length = length;
    XL_PUSH(arena, windows->shards, {"FakeTokens", 0, count});
    return xl_cut_windows(self, arena, windows, samples);
}

const xl_dataset_type xl_fake_tokens = {
    .component = {&xl_dataset_kind, "FakeTokens",
                  .help = "Random tokens, for timing and for trials", .size = sizeof(fake_tokens),
                  .options = options},
    .open = open_fake_tokens,
};
