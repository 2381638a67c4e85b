// TokenDataset: windows of nanoGPT's and llm.c's token files, which stay memory-mapped.
#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/memory.h"
#include "worker/data/files/match.h"
#include "worker/data/npy.h"
#include "worker/data/tokens.h"

typedef struct {
    xl_dataset dataset;
    const char *path, *tokenizer;
    int64_t sequence_length;
    xl_numbers range;
} token_dataset;

static const xl_option options[] = {
    XL_PATH(token_dataset, path,
            "A nanoGPT or llm.c file, or a glob of shards, taken in name order", .required = true),
    XL_SEQUENCE_LENGTH_OPTION(token_dataset),
    XL_RANGE_OPTION(token_dataset, "all the tokens"),
    XL_TOKENIZER(token_dataset, tokenizer,
                 "`bytes` or the tokenizer.json that made the tokens; for `generate`"),
    {0},
};

typedef struct {
    const char *path;
    xl_dtype dtype;
    int64_t offset, count; // of the tokens to use: in bytes from the file's start, and how many
} token_file;

typedef struct {
    token_file *items;
    int count;
    xl_dtype dtype; // of them all
} token_files;

// llm.c's header is 256 words: magic number, version, count of tokens, padding.
enum { HEADER_BYTES = 1024 };
static const struct {
    int32_t magic, version;
    xl_dtype dtype;
} llm_c_formats[] = {{20240520, 1, XL_U16}, {20240801, 7, XL_U32}};

// Read as 16-bit tokens, 32-bit ones alternate between any number and one close to zero.
static bool looks_like_32_bits(xl_bytes contents) {
    const int64_t words = xl_min((int64_t)(contents.size / sizeof(uint32_t)), 4096);
    uint32_t all_bits = 0;
    for (int64_t i = 0; i < words; i++)
        all_bits |= ((const uint32_t *)contents.data)[i];
    return words >= 64 && (all_bits & 0xffff) > 7 && all_bits >> 16 <= 7;
}

static xl_status describe_headerless(xl_bytes contents, token_file *file) {
    if (xl_is_npy(contents))
        return xl_fail(XL_BAD_INPUT,
                       "%s is a .npy file: write the tokens with astype('uint16').tofile(PATH)",
                       file->path);
    if (contents.size % sizeof(uint16_t) != 0)
        return xl_fail(XL_BAD_INPUT,
                       "%s has no llm.c header, and its %zu bytes are not a whole number of 16-bit "
                       "tokens: copy it again, or use TextDataset if it is text",
                       file->path, contents.size);
    if (looks_like_32_bits(contents))
        return xl_fail(
            XL_BAD_INPUT,
            "%s has no llm.c header, so its tokens must have 16 bits, but they look wider: write "
            "them with astype('uint16').tofile(PATH), or with llm.c's header for 32 bits",
            file->path);
    *file = (token_file){file->path, XL_U16, 0, (int64_t)(contents.size / sizeof(uint16_t))};
    return XL_OK;
}

static xl_status describe_contents(xl_bytes contents, token_file *file) {
    int32_t header[3] = {0};
    memcpy(header, contents.data, xl_min(sizeof header, (int64_t)contents.size));
    for (int i = 0; i < XL_COUNT_OF(llm_c_formats); i++) {
        if (header[0] != llm_c_formats[i].magic)
            continue;
        *file = (token_file){file->path, llm_c_formats[i].dtype, HEADER_BYTES, (uint32_t)header[2]};
        const size_t expected = HEADER_BYTES + file->count * xl_dtype_bytes(file->dtype);
        if (contents.size != expected)
            return xl_fail(XL_BAD_INPUT,
                           "%s has %zu bytes, but its llm.c header promises %" PRId64
                           " tokens in %zu: copy or prepare it again",
                           file->path, contents.size, file->count, expected);
        if (header[1] != llm_c_formats[i].version)
            return xl_fail(XL_BAD_INPUT,
                           "%s has version %d of llm.c's format, not %d: prepare it again",
                           file->path, header[1], llm_c_formats[i].version);
        return XL_OK;
    }
    return describe_headerless(contents, file);
}

static xl_status describe_file(token_file *file) {
    xl_arena *scratch = xl_arena_new();
    xl_bytes contents;
    xl_status status = xl_map_file(scratch, file->path, &contents);
    if (status == XL_OK)
        status = describe_contents(contents, file);
    xl_arena_free(scratch);
    return status;
}

static xl_status list_files(xl_arena *arena, const char *pattern, token_files *files) {
    xl_texts paths = {0};
    XL_TRY(xl_match_files(arena, pattern, &paths));
    for (int i = 0; i < paths.count; i++)
        XL_PUSH(arena, *files, {paths.items[i]});
    for (int i = 0; i < files->count; i++) {
        token_file *file = &files->items[i];
        XL_TRY(describe_file(file));
        files->dtype = files->items->dtype;
        if (file->dtype != files->dtype)
            return xl_fail(XL_BAD_INPUT,
                           "%s has %s tokens, but %s has %s: narrow the glob to one tokenizer's "
                           "files",
                           file->path, xl_dtype_name(file->dtype), files->items->path,
                           xl_dtype_name(files->dtype));
    }
    return XL_OK;
}

// Trims the files to tokens `begin` to `end` of their concatenation.
static void keep_range(token_files *files, int64_t begin, int64_t end) {
    for (int i = 0; i < files->count; i++) {
        token_file *file = &files->items[i];
        const int64_t all = file->count;
        const int64_t skipped = xl_max(begin, 0);
        file->offset += skipped * (int64_t)xl_dtype_bytes(file->dtype);
        file->count = xl_max(xl_min(end, all) - skipped, 0);
        begin -= all;
        end -= all;
    }
}

// Of the whole pages that hold a file's tokens.
static int64_t mapped_bytes(const token_file *file) {
    const int64_t bytes = file->count * (int64_t)xl_dtype_bytes(file->dtype);
    return bytes ? xl_round_up(file->offset % getpagesize() + bytes, getpagesize()) : 0;
}

static xl_status map_at(const token_file *file, void *address, int64_t bytes) {
    const int descriptor = open(file->path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return xl_fail_errno(XL_BAD_INPUT, "cannot open %s", file->path);
    xl_status status = XL_OK;
    if (mmap(address, bytes, PROT_READ, MAP_PRIVATE | MAP_FIXED, descriptor,
             file->offset - file->offset % getpagesize()) == MAP_FAILED)
        status = xl_fail_errno(XL_BAD_INPUT, "cannot read %s", file->path);
    close(descriptor);
    return status;
}

// The files lie side by side in memory, so that the device sees one array.
static xl_status map_files(xl_arena *arena, token_files files, xl_token_windows *windows) {
    const int64_t width = (int64_t)xl_dtype_bytes(files.dtype);
    int64_t bytes = getpagesize(); // a mapping cannot be empty
    for (int i = 0; i < files.count; i++)
        bytes += mapped_bytes(&files.items[i]);
    char *region = mmap(NULL, bytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (region == MAP_FAILED)
        return xl_fail_errno(XL_BAD_INPUT, "cannot map %s of tokens",
                             xl_bytes_text((double)bytes).text);
    xl_arena_own_mapping(arena, region, bytes);
    int64_t at = 0;
    for (int i = 0; i < files.count; i++) {
        const token_file *file = &files.items[i];
        const int64_t mapped = mapped_bytes(file);
        if (mapped > 0)
            XL_TRY(map_at(file, region + at, mapped));
        XL_PUSH(arena, windows->shards,
                {file->path, (at + file->offset % getpagesize()) / width, file->count});
        at += mapped;
    }
    windows->tokens = (xl_array){files.dtype, XL_SHAPE(bytes / width), region};
    return XL_OK;
}

static xl_status open_tokens(const void *dataset, xl_arena *arena, xl_samples *samples) {
    const token_dataset *self = dataset;
    xl_token_windows *windows = XL_NEW(arena, xl_token_windows);
    windows->length = self->sequence_length;
    if (self->tokenizer)
        XL_TRY(xl_blame(xl_open_tokenizer(arena, self->tokenizer, &windows->tokenizer), self,
                        "tokenizer"));
    token_files files = {0};
    XL_TRY(xl_blame(list_files(arena, self->path, &files), self, "path"));
    int64_t count = 0;
    for (int i = 0; i < files.count; i++)
        count += files.items[i].count;
    int64_t begin = 0;
    int64_t end = 0;
    XL_TRY(xl_select_range(self, self->range, count, &begin, &end));
    keep_range(&files, begin, end);
    XL_TRY(xl_blame(map_files(arena, files, windows), self, "path"));
    return xl_cut_windows(self, arena, windows, samples);
}

const xl_dataset_type xl_token_dataset = {
    .component = {&xl_dataset_kind, "TokenDataset",
                  .help = "Consecutive windows of token files, whose targets are the next tokens",
                  .size = sizeof(token_dataset), .options = options},
    .open = open_tokens,
};
