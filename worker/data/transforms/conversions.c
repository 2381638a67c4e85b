// Conversions, which only say where an image's bytes become floats, and the classes left out.
#include "worker/data/transforms/role.h"

enum { TO_FLOATS, TO_BYTES };

typedef struct {
    xl_object object;
    int dtype;
    bool scale;
    const char *mode;
} conversion;

#define DTYPE_OPTION(...)                                                                        \
    XL_CHOICE(conversion, dtype, "The new type; trainer.precision sets the model's",             \
              .words = XL_WORDS("float32 torch.float32 float torch.float", "uint8 torch.uint8"), \
              __VA_ARGS__)

static const xl_option to_dtype_options[] = {
    DTYPE_OPTION(.required = true),
    XL_FLAG(conversion, scale, "Maps 0..255 to 0..1 and back, rather than keeping the values",
            .fallback = "false"),
    {0},
};

static const xl_option convert_options[] = {DTYPE_OPTION(.fallback = "float32"), {0}};

static const xl_option to_pil_options[] = {
    XL_TEXT(conversion, mode, "Accepted for torchvision's sake; no effect", .neutral = true),
    {0},
};

static xl_status always_scale(void *self, xl_arena *arena) {
    ((conversion *)self)->scale = true;
    return XL_OK;
}

static xl_status always_bytes(void *self, xl_arena *arena) {
    ((conversion *)self)->dtype = TO_BYTES;
    return always_scale(self, arena);
}

// In a list with a conversion, `byte_units` says that the image still has bytes.
static xl_status append(const void *transform, xl_pipeline *pipeline) {
    const conversion *self = transform;
    const bool bytes = pipeline->byte_units && pipeline->in_unit_range;
    if (self->dtype == TO_BYTES)
        return bytes ? XL_OK : xl_fail_not_image(self, pipeline->sample);
    for (int64_t c = 0; c < pipeline->channels && bytes && !self->scale; c++)
        pipeline->scale[c] *= 255;
    pipeline->in_unit_range &= !bytes || self->scale;
    pipeline->byte_units = false;
    return XL_OK;
}

static xl_status check(const void *transform, xl_image_form *form) {
    const conversion *self = transform;
    const bool to_bytes = self->dtype == TO_BYTES;
    if (to_bytes || form->dtype == XL_U8)
        form->in_unit_range = to_bytes || self->scale;
    form->dtype = to_bytes ? XL_U8 : XL_F32;
    form->byte_units = to_bytes;
    return XL_OK;
}

static xl_status apply(const void *transform, xl_host_sample *sample) {
    const conversion *self = transform;
    const xl_dtype dtype = self->dtype == TO_BYTES ? XL_U8 : XL_F32;
    if (sample->image.dtype == dtype)
        return XL_OK;
    if (!self->scale)
        sample->image = xl_convert_image(sample->pool, &sample->image, dtype, 1);
    else if (dtype == XL_U8)
        sample->image = xl_image_as_bytes(sample->pool, sample->image);
    else
        sample->image = xl_image_as_floats(sample->pool, sample->image);
    sample->byte_units = true;
    return XL_OK;
}

static xl_status append_nothing(const void *self, xl_pipeline *pipeline) {
    return XL_OK;
}

static const xl_transform_role role = {.converts = true};

#define CONVERSION(name, text, ...)                                                    \
    {.component = {&xl_transform_kind, name, .help = text, .size = sizeof(conversion), \
                   __VA_ARGS__},                                                       \
     .append = append,                                                                 \
     .apply = apply,                                                                   \
     .check = check,                                                                   \
     .role = &role}
#define NO_CHANGE(name, its_role)                                       \
    {.component = {&xl_transform_kind, name, .help = "Changes nothing", \
                   .size = sizeof(xl_object)},                          \
     .append = append_nothing,                                          \
     .role = (its_role)}

const xl_transform_type xl_to_dtype =
    CONVERSION("ToDtype", "Converts between bytes and floats", .options = to_dtype_options);
const xl_transform_type xl_convert_image_dtype =
    CONVERSION("ConvertImageDtype", "Converts between bytes and floats in 0..1",
               .options = convert_options, .settle = always_scale);
const xl_transform_type xl_to_tensor =
    CONVERSION("ToTensor", "Converts bytes to floats in 0..1", .settle = always_scale);
const xl_transform_type xl_to_pil_image =
    CONVERSION("ToPILImage", "Converts floats in 0..1 to bytes", .options = to_pil_options,
               .settle = always_bytes);
const xl_transform_type xl_to_image = NO_CHANGE("ToImage", &role);
const xl_transform_type xl_pil_to_tensor = NO_CHANGE("PILToTensor", &role);
const xl_transform_type xl_to_pure_tensor = NO_CHANGE("ToPureTensor", &role);
const xl_transform_type xl_identity_transform =
    NO_CHANGE("Identity", &(const xl_transform_role){0});

#define NO_TASK_HAS(what) "it is for " what ", which no task has: remove it"

xl_status xl_find_other_transform(const char *name, const xl_component **component) {
    static const char *const left_out[][2] = {
        {"ClampBoundingBoxes", NO_TASK_HAS("bounding boxes")},
        {"ConvertBoundingBoxFormat", NO_TASK_HAS("bounding boxes")},
        {"RandomIoUCrop", NO_TASK_HAS("bounding boxes") ", or use RandomResizedCrop"},
        {"SanitizeBoundingBoxes", NO_TASK_HAS("bounding boxes")},
        {"SetClampingMode", NO_TASK_HAS("bounding boxes")},
        {"ClampKeyPoints", NO_TASK_HAS("keypoints")},
        {"SanitizeKeyPoints", NO_TASK_HAS("keypoints")},
        {"UniformTemporalSubsample", NO_TASK_HAS("video")},
        {"Lambda", "a config holds no code. Write the transform as a plugin: see docs/plugins.md"},
    };
    for (int i = 0; i < XL_COUNT_OF(left_out); i++)
        if (strcmp(name, left_out[i][0]) == 0)
            return xl_fail(XL_BAD_INPUT, "torchvision's %s is left out: %s", name, left_out[i][1]);
    if (strcmp(name, xl_identity_transform.component.name) == 0)
        *component = &xl_identity_transform.component;
    return XL_OK;
}
