// A reader over decoders. Its fingerprint is that of the arrays which it stands for, so that a run
// is the same whether or not its data fitted into memory.
#include "worker/data/source/lazy.h"

#include <inttypes.h>

#include "core/fingerprint.h"
#include "core/numbers.h"
#include "worker/data/scratch.h"

typedef struct {
    const xl_decoder *input, *targets;
    int *first_variants; // of each piece; NULL if there are none
} lazy_reader;

xl_array xl_decoded_form(const xl_decoder *decoder) {
    return (xl_array){decoder->dtype, xl_stacked_shape(decoder->count, decoder->shape)};
}

static xl_status read_sample(const void *state, int64_t index, xl_sample *sample) {
    const lazy_reader *self = state;
    xl_reading reading = {.sample.scratch = sample->scratch};
    XL_TRY(xl_decode_sample(self->input, index, &reading, &sample->input));
    sample->image = reading.sample.image;
    if (self->first_variants)
        sample->variant =
            self->first_variants[xl_locate(self->input, index).piece] + reading.sample.variant;
    return self->targets ? xl_decode_sample(self->targets, index, &reading, &sample->target)
                         : XL_OK;
}

static const char *name_sample(const void *state, int64_t index, xl_arena *arena) {
    const xl_decoder *input = ((const lazy_reader *)state)->input;
    const xl_place place = xl_locate(input, index);
    const xl_piece *piece = &input->field->pieces.items[place.piece];
    return piece->samples ? xl_sample_name(piece->samples, place.row, arena)
                          : xl_format(arena, "sample %" PRId64 " of %s", place.row, piece->path);
}

bool xl_has_variants(const xl_field *field) {
    for (int i = 0; i < field->pieces.count; i++) {
        const xl_piece *piece = &field->pieces.items[i];
        if (piece->transform.count || (piece->samples && piece->samples->variants.count))
            return true;
    }
    return false;
}

static int *list_variants(xl_arena *arena, const xl_field *field, xl_samples *samples) {
    int *firsts = XL_NEW_ARRAY(arena, int, field->pieces.count);
    for (int i = 0; i < field->pieces.count; i++) {
        const xl_piece *piece = &field->pieces.items[i];
        const int inner = piece->samples ? piece->samples->variants.count : 0;
        firsts[i] = samples->variants.count;
        for (int j = 0; j < xl_max(inner, 1); j++)
            XL_PUSH(arena, samples->variants,
                    xl_join_transforms(arena,
                                       inner ? piece->samples->variants.items[j] : (xl_objects){0},
                                       piece->transform));
    }
    return firsts;
}

typedef struct {
    const xl_decoder *decoder;
    xl_scratch_memory scratch;
    int64_t index; // of `sample`
    xl_array sample;
    xl_status status;
    char block[XL_FINGERPRINT_BLOCK_BYTES];
} block_source;

static const void *read_block(void *context, int64_t offset, int64_t bytes) {
    block_source *self = context;
    const int64_t size =
        (int64_t)xl_array_bytes(&(xl_array){self->decoder->dtype, self->decoder->shape});
    for (int64_t at = offset; at < offset + bytes && self->status == XL_OK;) {
        if (at / size != self->index) {
            self->index = at / size;
            xl_reuse_scratch(&self->scratch);
            self->status =
                xl_decode_sample(self->decoder, self->index,
                                 &(xl_reading){.sample.scratch = &self->scratch}, &self->sample);
            continue;
        }
        const int64_t count = xl_min(size - at % size, offset + bytes - at);
        memcpy(self->block + (at - offset), (const char *)self->sample.data + at % size, count);
        at += count;
    }
    return self->block;
}

static uint64_t fingerprint_of_piece(const xl_piece *piece, uint64_t seed) {
    if (piece->samples)
        return xl_mix_fingerprints(seed, xl_samples_fingerprint(piece->samples));
    xl_array bytes = piece->stored.array;
    if (piece->stored.stride) // up to the last sample's start
        bytes =
            (xl_array){XL_U8, XL_SHAPE(bytes.shape.size[0] - 1, piece->stored.stride), bytes.data};
    return xl_array_fingerprint(&bytes, seed);
}

static xl_status add_fingerprint(xl_arena *arena, const xl_decoder *decoder, uint64_t *hash) {
    const xl_field *field = decoder->field;
    if (decoder->reads_one_by_one || decoder->sizes_vary) {
        for (int i = 0; i < field->pieces.count; i++)
            *hash = fingerprint_of_piece(&field->pieces.items[i], *hash);
        if (field->rows)
            *hash = xl_array_fingerprint(&(xl_array){XL_I64, XL_SHAPE(decoder->count), field->rows},
                                         *hash);
        return XL_OK;
    }
    block_source *source = XL_NEW(arena, block_source);
    source->decoder = decoder;
    source->index = -1;
    const xl_array form = xl_decoded_form(decoder);
    *hash = xl_fingerprint_blocks(&form, *hash, read_block, source);
    xl_free_scratch(&source->scratch);
    return source->status;
}

xl_status xl_read_lazily(xl_arena *arena, const xl_decoder *input, const xl_decoder *targets,
                         xl_samples *samples) {
    lazy_reader *self = xl_duplicate(arena, &(lazy_reader){input, targets}, sizeof *self);
    if (xl_has_variants(input->field))
        self->first_variants = list_variants(arena, input->field, samples);
    samples->inputs = xl_decoded_form(input);
    samples->reader = (xl_reader){self, read_sample, name_sample, .inputs_vary = input->sizes_vary};
    XL_TRY(add_fingerprint(arena, input, &samples->reader.fingerprint));
    if (!targets)
        return XL_OK;
    samples->targets = xl_decoded_form(targets);
    return add_fingerprint(arena, targets, &samples->reader.fingerprint);
}
