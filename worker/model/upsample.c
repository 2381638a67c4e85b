// Upsample: resizes every axis after the channels.
#include "worker/model/spatial.h"

enum { NEAREST, NEAREST_EXACT, LINEAR, BILINEAR, TRILINEAR, BICUBIC };

typedef struct {
    xl_object object;
    xl_integers size;
    xl_numbers scale_factor;
    int mode;
    bool align_corners, recompute_scale_factor;
} upsample;

static const xl_option options[] = {
    XL_INTEGERS(upsample, size, "Of the output: one for each axis, or one for all",
                .range = XL_POSITIVE),
    XL_NUMBERS(upsample, scale_factor, "Instead of `size`: multiplies the input's sizes",
               .range = "(0, 65536]"),
    XL_CHOICE(upsample, mode, "How new values are made", .fallback = "nearest",
              .words = XL_WORDS("nearest", "nearest-exact", "linear", "bilinear", "trilinear",
                                "bicubic")),
    XL_FLAG(upsample, align_corners, "The centres of the corner pixels stay in place"),
    XL_FLAG(upsample, recompute_scale_factor, "Interpolates by the ratio of the rounded sizes"),
    {0},
};

static xl_status settle(void *layer, xl_arena *arena) {
    const upsample *self = layer;
    if ((self->size.count > 0) == (self->scale_factor.count > 0))
        return xl_fail_option(self, NULL, "give exactly one of size and scale_factor");
    if (self->align_corners && self->mode < LINEAR)
        return xl_fail_option(self, "align_corners",
                              "applies only to linear, bilinear, trilinear and bicubic: remove it, "
                              "or choose one of those as the mode");
    return XL_OK;
}

// Keys's cubic convolution, with PyTorch's slope.
static float cubic_weight(float distance) {
    const float slope = -0.75F;
    if (distance <= 1)
        return ((slope + 2) * distance - (slope + 3)) * distance * distance + 1;
    return (((distance - 5) * distance + 8) * distance - 4) * slope;
}

// Terms reach this far to each side of the position that an output stands for.
static int reach_of(const upsample *self) {
    return self->mode == BICUBIC ? 2 : 1;
}

// `step` is the distance between outputs, in inputs. Positions are floats because PyTorch's are,
// which decides the nearest pixel in a tie.
static void add_terms(const upsample *self, xl_arena *arena, int64_t inputs, float step,
                      int32_t output, xl_axis_map *map) {
    const float centre = ((float)output + 0.5F) * step;
    if (self->mode < LINEAR) {
        const float position = self->mode == NEAREST ? (float)output * step : centre;
        XL_PUSH(arena, map->terms, {output, (int32_t)xl_min((int64_t)position, inputs - 1), 1});
        return;
    }
    const float position = self->align_corners ? (float)output * step : centre - 0.5F;
    const int64_t below = (int64_t)floorf(position);
    for (int64_t input = below + 1 - reach_of(self); input <= below + reach_of(self); input++) {
        const float distance = fabsf(position - (float)input);
        XL_PUSH(arena, map->terms,
                {output, (int32_t)xl_place_inside(XL_EDGE_REPLICATE, input, inputs),
                 self->mode == BICUBIC ? cubic_weight(distance) : 1 - distance});
    }
}

static xl_status map_axis(const upsample *self, xl_arena *arena, int64_t inputs, int axis,
                          xl_axis_map *map) {
    const xl_numbers factors = self->scale_factor;
    const double factor = factors.count ? factors.items[axis % factors.count] : 0;
    map->outputs = factors.count ? (int64_t)((double)inputs * factor)
                                 : self->size.items[axis % self->size.count];
    if (map->outputs == 0)
        return xl_fail_option(self, "scale_factor", "leaves no pixel of the input: raise it");
    XL_TRY(xl_check_axis_map(self, inputs, map->outputs, 2 * (int64_t)reach_of(self)));
    float step = (float)inputs / (float)map->outputs;
    if (self->align_corners)
        step = map->outputs > 1 ? (float)(inputs - 1) / (float)(map->outputs - 1) : 0;
    else if (factors.count && !self->recompute_scale_factor && map->outputs != inputs)
        step = (float)(1 / factor);
    for (int32_t output = 0; output < map->outputs; output++)
        add_terms(self, arena, inputs, step, output, map);
    return XL_OK;
}

static xl_status build(const void *layer, xl_graph *graph, xl_tensor **x) {
    const upsample *self = layer;
    if (self->mode >= LINEAR)
        XL_TRY(xl_expect_axes(self, *x, self->mode == BICUBIC ? 2 : self->mode - LINEAR + 1));
    XL_TRY(xl_expect_rank(self, *x, 3, 5, "[channels, one to three axes]"));
    const int axes = (*x)->shape.rank - 2;
    const int given = self->size.count + self->scale_factor.count;
    if (given != 1 && given != axes)
        return xl_fail_option(self, self->size.count ? "size" : "scale_factor",
                              "has %d values, but samples of shape %s have %d after the channels: "
                              "give one for each, or one for all",
                              given, xl_shape_text(xl_sample_shape((*x)->shape)).text, axes);
    xl_axis_map maps[XL_MAX_SPATIAL_RANK] = {0};
    for (int axis = 0; axis < axes; axis++)
        XL_TRY(map_axis(self, graph->arena, (*x)->shape.size[axis + 2], axis, &maps[axis]));
    *x = xl_op_resample(graph, *x, maps);
    return XL_OK;
}

const xl_layer_type xl_upsample = {
    .component = {&xl_layer_kind, "Upsample", .help = "Resizes sequences, images or volumes",
                  .size = sizeof(upsample), .options = options, .settle = settle},
    .build = build,
};
