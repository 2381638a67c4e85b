// Encodes a long text on all threads, in chunks whose ends no token depends on.
#include <string.h>

#include "core/activity.h"
#include "core/memory.h"
#include "worker/data/bpe/bpe.h"
#include "worker/data/bpe/unicode.h"

enum { CHUNK_BYTES = 128 << 10 };

typedef struct {
    xl_bytes text;
    xl_id_list ids;
    size_t first; // of its tokens among all
    xl_status status;
    const char *error;
} chunk;
typedef XL_LIST(chunk) chunk_list;

static size_t start_of_character(xl_bytes text, size_t at) {
    for (int i = 0; i < 3 && at > 0 && at < text.size && xl_continues_character(text.data[at]); i++)
        at++;
    return at;
}

static chunk_list cut_into_chunks(xl_arena *arena, const xl_bpe_tokenizer *bpe, xl_bytes text) {
    chunk_list chunks = {0};
    for (size_t begin = 0, end = 0; begin < text.size; begin = end) {
        end = begin + CHUNK_BYTES < text.size ? begin + CHUNK_BYTES : text.size;
        while (end < text.size &&
               !(text.data[end] == ' ' && bpe->may_cut_after[text.data[end - 1]]))
            end++;
        XL_PUSH(arena, chunks, {xl_part_of(text, begin, end)});
    }
    return chunks;
}

static xl_status check_utf8(xl_bytes whole, chunk_list chunks, const char *source) {
    size_t invalid = whole.size;
#pragma omp parallel for reduction(min : invalid) if (chunks.count > 1)
    for (int i = 0; i < chunks.count; i++) {
        const xl_bytes text = chunks.items[i].text;
        const size_t valid = xl_valid_prefix(text);
        const size_t at = text.data + valid - whole.data;
        if (valid < text.size && at < invalid)
            invalid = at;
    }
    if (invalid >= whole.size)
        return XL_OK;
    size_t line = 1;
    for (size_t at = 0; at < invalid; at++)
        line += whole.data[at] == '\n';
    return xl_fail(XL_BAD_INPUT,
                   "line %zu of %s is not valid UTF-8 (byte 0x%02x): convert the text, for example "
                   "with iconv",
                   line, source, whole.data[invalid]);
}

static xl_status encode_chunks(xl_arena *scratch, const xl_bpe_tokenizer *bpe, chunk_list chunks,
                               const char *source) {
#pragma omp parallel if (chunks.count > 1)
    {
        xl_bpe_encoder encoder = {bpe, {&bpe->rules}};
#pragma omp for schedule(dynamic)
        for (int i = 0; i < chunks.count; i++) {
            chunk *part = &chunks.items[i];
            xl_id_list ids = {0}; // on the stack, since neighbouring chunks share a cache line
            part->status = xl_encode_chunk(&encoder, part->text, &ids);
            part->ids = ids;
            xl_note_progress();
#pragma omp critical
            {
                xl_arena_defer(scratch, free, ids.memory.data);
                if (part->status != XL_OK) // the message belongs to this thread
                    part->error = xl_format(scratch, "%s", xl_error_message());
            }
        }
        xl_release_encoder(&encoder);
    }
    for (int i = 0; i < chunks.count; i++)
        if (chunks.items[i].status != XL_OK)
            return xl_fail(chunks.items[i].status, "cannot tokenise %s: %s", source,
                           chunks.items[i].error);
    return XL_OK;
}

static void store_ids(xl_dtype dtype, void *tokens, size_t first, const int32_t *ids,
                      size_t count) {
    for (size_t i = 0; i < count; i++)
        if (dtype == XL_U16)
            ((uint16_t *)tokens)[first + i] = (uint16_t)ids[i];
        else
            ((uint32_t *)tokens)[first + i] = ids[i];
}

static xl_status join_chunks(const xl_tokenizer *tokenizer, xl_arena *arena, chunk_list chunks,
                             const char *source, xl_array *tokens) {
    const xl_bpe_tokenizer *bpe = tokenizer->bpe;
    size_t end = bpe->before.count;
    for (int i = 0; i < chunks.count; i++) {
        chunks.items[i].first = end;
        end += chunks.items[i].ids.count;
    }
    const xl_dtype dtype = tokenizer->vocabulary_size <= UINT16_MAX + 1 ? XL_U16 : XL_U32;
    *tokens = (xl_array){dtype, XL_SHAPE((int64_t)end + bpe->after.count)};
    void *memory = NULL;
    XL_TRY(xl_allocate_pages(arena, xl_array_bytes(tokens), source, &memory));
    tokens->data = memory;
    store_ids(dtype, memory, 0, bpe->before.items, bpe->before.count);
#pragma omp parallel for if (chunks.count > 1)
    for (int i = 0; i < chunks.count; i++) {
        const chunk *part = &chunks.items[i];
        store_ids(dtype, memory, part->first, part->ids.memory.data, part->ids.count);
    }
    store_ids(dtype, memory, end, bpe->after.items, bpe->after.count);
    return XL_OK;
}

xl_status xl_encode_bpe(const xl_tokenizer *tokenizer, xl_arena *arena, xl_bytes text, size_t begin,
                        size_t end, const char *source, xl_array *tokens) {
    xl_arena *scratch = xl_arena_new();
    const chunk_list chunks = cut_into_chunks(
        scratch, tokenizer->bpe,
        xl_part_of(text, start_of_character(text, begin), start_of_character(text, end)));
    xl_status status = check_utf8(text, chunks, source);
    if (status == XL_OK)
        status = encode_chunks(scratch, tokenizer->bpe, chunks, source);
    if (status == XL_OK)
        status = join_chunks(tokenizer, arena, chunks, source, tokens);
    xl_arena_free(scratch);
    return status;
}
