// ResNet, with torchvision's tensor names and initialisation.
#include <inttypes.h>

#include "worker/model/batch_norm.h"
#include "worker/model/convolution.h"
#include "worker/model/spatial.h"

enum { IMAGENET, CIFAR };
enum { STAGES = 4, STEM_CHANNELS = 64, BOTTLENECK_EXPANSION = 4 };

typedef struct {
    int depth;
    bool bottleneck;
    int blocks[STAGES];
} variant;

static const variant variants[] = {
    {18, false, {2, 2, 2, 2}},  {34, false, {3, 4, 6, 3}},  {50, true, {3, 4, 6, 3}},
    {101, true, {3, 4, 23, 3}}, {152, true, {3, 8, 36, 3}},
};

typedef struct {
    xl_object object;
    int64_t depth, num_classes, groups, width_per_group;
    int stem;
    bool zero_init_residual;
    const variant *variant;
} resnet;

static const xl_option options[] = {
    XL_INTEGER(resnet, depth, "18, 34, 50, 101 or 152", .required = true),
    XL_CHOICE(resnet, stem,
              "imagenet starts with a 7x7 convolution and a max pool; cifar, for small images, "
              "with a 3x3 convolution",
              .words = XL_WORDS("imagenet", "cifar"), .fallback = "imagenet"),
    XL_INTEGER(resnet, num_classes, "Outputs; inferred from the targets if left out",
               .range = XL_POSITIVE),
    XL_FLAG(resnet, zero_init_residual, "Each block starts as the identity", .fallback = "false"),
    XL_INTEGER(resnet, groups, "Of each bottleneck's 3x3 convolution, as in ResNeXt",
               .range = "[1, 4096]", .fallback = "1"),
    XL_INTEGER(resnet, width_per_group, "Channels of each such group in the first stage",
               .range = "[1, 4096]", .fallback = "64"),
    {0},
};

static xl_status settle(void *layer, xl_arena *arena) {
    resnet *self = layer;
    for (int i = 0; i < XL_COUNT_OF(variants); i++)
        if (variants[i].depth == self->depth)
            self->variant = &variants[i];
    if (!self->variant)
        return xl_fail_option(self, "depth", "is %" PRId64 ": choose 18, 34, 50, 101 or 152",
                              self->depth);
    if (!self->variant->bottleneck && (self->groups != 1 || self->width_per_group != STEM_CHANNELS))
        return xl_fail_option(self, self->groups != 1 ? "groups" : "width_per_group",
                              "applies only to a depth of 50 or more: remove it, or raise depth");
    return XL_OK;
}

// A convolution and its batch norm.
typedef struct {
    int64_t channels, kernel, stride, groups;
    bool starts_at_zero;
} unit;

static xl_tensor *add_unit(xl_graph *graph, const char *convolution, const char *norm, xl_tensor *x,
                           unit sizes) {
    const double fan_out = (double)(sizes.channels * sizes.kernel * sizes.kernel);
    x = xl_add_conv2d(graph, convolution, x,
                      (xl_conv2d_settings){sizes.channels, sizes.kernel, sizes.kernel / 2,
                                           sizes.stride, sizes.groups,
                                           .initial.std = sqrt(2 / fan_out)});
    return xl_add_batch_norm(graph, norm, x, sizes.starts_at_zero ? 0 : 1);
}

static xl_tensor *add_branch(const resnet *self, xl_graph *graph, xl_tensor *x, int stage,
                             int64_t stride) {
    const int64_t channels = (int64_t)STEM_CHANNELS << stage;
    const bool zero = self->zero_init_residual;
    if (!self->variant->bottleneck) {
        x = xl_op_relu(graph, add_unit(graph, "conv1", "bn1", x, (unit){channels, 3, stride}));
        return add_unit(graph, "conv2", "bn2", x, (unit){channels, 3, .starts_at_zero = zero});
    }
    const int64_t width = (self->width_per_group << stage) * self->groups;
    x = xl_op_relu(graph, add_unit(graph, "conv1", "bn1", x, (unit){width, 1}));
    x = xl_op_relu(graph,
                   add_unit(graph, "conv2", "bn2", x, (unit){width, 3, stride, self->groups}));
    return add_unit(graph, "conv3", "bn3", x,
                    (unit){channels * BOTTLENECK_EXPANSION, 1, .starts_at_zero = zero});
}

// Whichever branch is built last ends in a batch norm, which absorbs the addition and the ReLU.
static xl_tensor *add_block(const resnet *self, xl_graph *graph, xl_tensor *x, int stage,
                            int index) {
    const xl_scope scope = xl_enter_scope(graph, xl_format(graph->arena, "%d", index));
    const int outer_block = xl_begin_block(graph);
    const int64_t stride = stage > 0 && index == 0 ? 2 : 1;
    xl_tensor *branch = add_branch(self, graph, x, stage, stride);
    const int64_t channels = branch->shape.size[1];
    if (channels != x->shape.size[1])
        x = add_unit(graph, "downsample.0", "downsample.1", x, (unit){channels, 1, stride});
    x = xl_op_relu(graph, xl_op_add(graph, branch, x));
    xl_end_block(graph, outer_block);
    xl_leave_scope(graph, scope);
    return x;
}

static xl_status add_stem(const resnet *self, xl_graph *graph, xl_tensor **x) {
    xl_scope scope = xl_enter_scope(graph, "");
    const unit sizes =
        self->stem == CIFAR ? (unit){STEM_CHANNELS, 3} : (unit){STEM_CHANNELS, 7, .stride = 2};
    *x = xl_op_relu(graph, add_unit(graph, "conv1", "bn1", *x, sizes));
    const xl_window window = {.extent = 3, .stride = 2, .padding = 1};
    if (self->stem == IMAGENET)
        XL_TRY(xl_add_max_pool(self, graph, (xl_window[]){window, window}, (int64_t[]){1, 1}, x));
    graph->scope = xl_join_path(graph->arena, graph->scope, "conv1"); // names the summary's line
    xl_leave_listed_scope(graph, scope, "stem", *x);
    return XL_OK;
}

static xl_status build(const void *layer, xl_graph *graph, xl_tensor **x) {
    const resnet *self = layer;
    XL_TRY(xl_expect_axes(self, *x, 2));
    XL_TRY(xl_infer_classes(self, graph, &self->num_classes));
    // Kernels index one pass's pixels with 31 bits, and no layer has more than the input.
    if (xl_elements((*x)->shape) / (*x)->shape.size[1] > INT32_MAX)
        return xl_fail_option(self, NULL,
                              "one pass must have fewer than 2^31 pixels, but its input is %s: set "
                              "a smaller trainer.micro_batch_size",
                              xl_shape_text((*x)->shape).text);
    XL_TRY(add_stem(self, graph, x));
    for (int stage = 0; stage < STAGES; stage++) {
        const int blocks = self->variant->blocks[stage];
        const xl_scope scope = xl_enter_scope(graph, xl_format(graph->arena, "layer%d", stage + 1));
        for (int index = 0; index < blocks; index++)
            *x = add_block(self, graph, *x, stage, index);
        xl_leave_listed_scope(graph, scope, xl_format(graph->arena, "%d blocks", blocks), *x);
    }
    XL_TRY(xl_average_areas(self, graph, (int64_t[]){1, 1}, x));
    const int64_t features = (*x)->shape.size[1];
    *x = xl_op_reshape(graph, *x, XL_SHAPE((*x)->shape.size[0], features));
    const xl_scope scope = xl_enter_scope(graph, "fc");
    const xl_weight_and_bias head =
        xl_declare_weight_and_bias(graph, XL_SHAPE(self->num_classes, features), 1, true);
    *x = xl_op_linear(graph, *x, head.weight, head.bias);
    xl_leave_listed_scope(graph, scope, "Linear", *x);
    return XL_OK;
}

const xl_layer_type xl_resnet = {
    .component = {&xl_layer_kind, "ResNet", .help = "A residual network for images",
                  .size = sizeof(resnet), .options = options, .settle = settle},
    .build = build,
};
