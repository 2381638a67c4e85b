// Text to token ids and back: raw bytes, or the byte-level BPE of a Hugging Face tokenizer.json.
#pragma once

#include "core/array.h"
#include "core/files.h"
#include "core/options.h"

#define XL_BYTES_TOKENIZER "bytes"

typedef struct {
    const char *path; // NULL for `bytes`
    xl_bytes file;    // the contents of `path`
    int64_t vocabulary_size;
    const xl_bytes *pieces;       // the text of each id, which may be part of a character
    XL_LIST(int32_t) end_of_text; // special tokens with a well-known name for that; may be empty
    const struct xl_bpe_tokenizer *bpe;
} xl_tokenizer;

// An option whose value is `bytes` or a path.
extern const xl_option_type xl_tokenizer_option;
#define XL_TOKENIZER(...) XL_OPTION(xl_tokenizer_option, char *, __VA_ARGS__, .neutral = true)

// `name` is `bytes` or the path of a tokenizer.json.
xl_status xl_open_tokenizer(xl_arena *arena, const char *name, const xl_tokenizer **tokenizer);

// Gives a row of XL_U8, XL_U16 or XL_U32 (see xl_array_value), which may point into `text`. As in
// Hugging Face's `encode`, it includes what the file's post-processor adds, such as a start token.
// `source` names the text in errors.
xl_status xl_encode(const xl_tokenizer *tokenizer, xl_arena *arena, xl_bytes text,
                    const char *source, xl_array *tokens);
// The same for bytes `begin` to `end`. For BPE, both move forward to the start of a character.
xl_status xl_encode_part(const xl_tokenizer *tokenizer, xl_arena *arena, xl_bytes text,
                         size_t begin, size_t end, const char *source, xl_array *tokens);

// Followed by a NUL. Need not be valid UTF-8. An id that the tokenizer lacks gives no text.
xl_bytes xl_decode(const xl_tokenizer *tokenizer, xl_arena *arena, const int32_t *ids,
                   int64_t count);
