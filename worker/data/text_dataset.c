// TextDataset: windows of one text file's bytes or tokens.
#include "worker/data/tokens.h"

typedef struct {
    xl_dataset dataset;
    const char *path, *tokenizer;
    int64_t sequence_length;
    xl_numbers range;
} text_dataset;

static const xl_option options[] = {
    XL_PATH(text_dataset, path, "A text file", .required = true),
    XL_SEQUENCE_LENGTH_OPTION(text_dataset),
    XL_RANGE_OPTION(text_dataset, "the file"),
    XL_TOKENIZER(text_dataset, tokenizer,
                 "`bytes` or a tokenizer.json; may be left out if the model's vocabulary is 256"),
    {0},
};

static xl_status open_text(const void *dataset, xl_arena *arena, xl_samples *samples) {
    const text_dataset *self = dataset;
    xl_token_windows *windows = XL_NEW(arena, xl_token_windows);
    windows->length = self->sequence_length;
    windows->tokenizer_assumed = !self->tokenizer;
    xl_bytes text;
    XL_TRY(xl_blame(xl_load_file(arena, self->path, &text), self, "path"));
    int64_t begin = 0;
    int64_t end = 0;
    XL_TRY(xl_select_range(self, self->range, (int64_t)text.size, &begin, &end));
    const char *tokenizer = self->tokenizer ? self->tokenizer : XL_BYTES_TOKENIZER;
    XL_TRY(xl_blame(xl_open_tokenizer(arena, tokenizer, &windows->tokenizer), self, "tokenizer"));
    XL_TRY(xl_blame(
        xl_encode_part(windows->tokenizer, arena, text, begin, end, self->path, &windows->tokens),
        self, "path"));
    XL_PUSH(arena, windows->shards, {self->path, 0, xl_elements(windows->tokens.shape)});
    return xl_cut_windows(self, arena, windows, samples);
}

const xl_dataset_type xl_text_dataset = {
    .component = {&xl_dataset_kind, "TextDataset",
                  .help = "Consecutive windows of a text, whose targets are the next tokens",
                  .size = sizeof(text_dataset), .options = options},
    .open = open_text,
};
