// `transform_images JOBS.yaml FOLDER` applies lists of transforms as the loader and the batch
// gather do, and saves job N's results as FOLDER/N-I-image.npy and N-I-target.npy. Each job prints
// a line.
#include <time.h>

#include "core/yaml_io.h"
#include "worker/builtins.h"
#include "worker/data/npy.h"
#include "worker/data/transforms/stages.h"

typedef struct {
    xl_object object;
    xl_objects transform;
    const char *images, *targets;
    int64_t seed, step, shrink;
    bool sizes_vary, without_chance;
    double seconds;
} job;

static const xl_option options[] = {
    XL_OBJECTS(job, transform, "The list", .kind = &xl_transform_kind),
    XL_PATH(job, images, "[samples, height, width, channels]: one batch", .required = true),
    XL_PATH(job, targets, "Dense ones, in the same layout"),
    XL_INTEGER(job, seed, "Of the run", .fallback = "0"),
    XL_INTEGER(job, step, "Of the batch", .fallback = "0"),
    XL_FLAG(job, sizes_vary, "As for files, of which only the region is decoded"),
    XL_INTEGER(job, shrink, "The images stand for ones this much larger", .fallback = "1"),
    XL_FLAG(job, without_chance, "As for `predict`"),
    XL_NUMBER(job, seconds, "Times the chain for this long, and saves nothing", .fallback = "0"),
    {0},
};

static const xl_component job_section = {.name = "job", .size = sizeof(job), .options = options};

typedef struct {
    const job *job;
    xl_array images, targets;
    xl_chain chain;
    xl_image_pool *pool;
} batch;

static xl_image image_at(const xl_array *array, int64_t index) {
    const int64_t *size = array->shape.size;
    xl_image image = {array->dtype, (int32_t)size[3], (int32_t)size[1], (int32_t)size[2]};
    image.stride = image.width * xl_pixel_bytes(&image);
    image.pixels = (char *)array->data + index * image.height * image.stride;
    return image;
}

static xl_status apply_host_part(const batch *self, xl_draw draw, xl_host_sample *sample) {
    *sample = (xl_host_sample){image_at(&self->images, draw.sample), .pool = self->pool};
    if (self->job->targets)
        sample->target = image_at(&self->targets, draw.sample);
    if (!self->job->sizes_vary)
        return xl_chain_apply(&self->chain, draw, NULL, sample);
    const int32_t shrink = (int32_t)self->job->shrink;
    xl_source_part part = {sample->image.height * shrink, sample->image.width * shrink,
                           1.0 / shrink};
    const xl_region region =
        xl_chain_region(&self->chain, draw, part.height, part.width, self->pool);
    if (region.scale > part.scale)
        return xl_fail(XL_BAD_INPUT, "the region needs a scale of %g", region.scale);
    part.top = region.box.top / shrink;
    part.left = region.box.left / shrink;
    const xl_box box = {
        part.top, part.left,
        (int32_t)xl_divide_up(region.box.top + region.box.height, shrink) - part.top,
        (int32_t)xl_divide_up(region.box.left + region.box.width, shrink) - part.left};
    sample->image = xl_image_view(sample->image, box);
    // A copy, so that a read outside the region gives wrong pixels.
    sample->image = xl_paste_image(self->pool, &sample->image, &sample->image,
                                   (xl_box){0, 0, box.height, box.width});
    return xl_chain_apply(&self->chain, draw, &part, sample);
}

static xl_status transform_sample(const batch *self, xl_draw draw, xl_host_sample *sample,
                                  float *weight) {
    xl_clear_pool(self->pool);
    XL_TRY(apply_host_part(self, draw, sample));
    if (self->chain.mixes) {
        const xl_mix mix = xl_chain_draw_mix(&self->chain, draw, self->pool);
        xl_draw before = draw;
        before.sample = (draw.sample ? draw.sample : self->images.shape.size[0]) - 1;
        xl_host_sample partner;
        XL_TRY(apply_host_part(self, before, &partner));
        sample->image = xl_mix_images(self->pool, mix, &sample->image, &partner.image);
        *weight = mix.weight;
    }
    return xl_apply_pipeline(self->job, &self->chain.tail, &(xl_dice){draw}, sample);
}

static xl_status save_image(const char *path, xl_image image) {
    FILE *file = fopen(path, "wb");
    if (!file)
        return xl_fail_errno(XL_FAILED, "cannot write %s", path);
    xl_write_npy_header(file, XL_SHAPE(image.height, image.width, image.channels));
    for (int y = 0; y < image.height; y++) {
        const xl_array line = {image.dtype, XL_SHAPE(xl_line_values(&image)),
                               xl_image_line(&image, y)};
        for (int64_t i = 0; i < xl_line_values(&image); i++)
            fwrite(&(float){(float)xl_array_value(&line, i)}, sizeof(float), 1, file);
    }
    return fclose(file) == 0 ? XL_OK : xl_fail_errno(XL_FAILED, "cannot write %s", path);
}

static xl_status save_batch(const batch *self, xl_arena *arena, const char *prefix) {
    float weight = 1;
    for (int i = 0; i < self->images.shape.size[0]; i++) {
        xl_host_sample sample;
        const xl_draw draw = {self->job->seed, 0, self->job->step, i};
        XL_TRY(transform_sample(self, draw, &sample, &weight));
        XL_TRY(save_image(xl_format(arena, "%s-%d-image.npy", prefix, i),
                          xl_image_as_floats(self->pool, sample.image)));
        if (sample.target.pixels)
            XL_TRY(save_image(xl_format(arena, "%s-%d-target.npy", prefix, i), sample.target));
    }
    printf("{\"weight\": %.9f, \"on_host\": %d, \"random\": %d}\n", weight, self->chain.on_host,
           self->chain.random);
    return XL_OK;
}

static xl_status time_batches(const batch *self) {
    const clock_t began = clock();
    const int64_t size = self->images.shape.size[0];
    int64_t done = 0;
    for (; (double)(clock() - began) < self->job->seconds * CLOCKS_PER_SEC; done += size)
        for (int i = 0; i < size; i++) {
            xl_host_sample sample;
            XL_TRY(transform_sample(self, (xl_draw){.time = done / size, i}, &sample, &(float){0}));
        }
    printf("{\"seconds\": %g}\n", (double)(clock() - began) / CLOCKS_PER_SEC / (double)done);
    return XL_OK;
}

static xl_status run_job(xl_arena *arena, const xl_node *node, const char *prefix) {
    xl_object *object = NULL;
    XL_TRY(xl_configure_section(arena, &job_section, node, "", &object));
    batch self = {(const job *)object, .pool = xl_new_image_pool(arena)};
    XL_TRY(xl_read_npy(arena, self.job->images, &self.images));
    if (self.job->targets)
        XL_TRY(xl_read_npy(arena, self.job->targets, &self.targets));
    const int64_t *size = self.images.shape.size;
    const xl_chain_input input = {
        self.images.dtype,
        XL_SHAPE(size[3], size[1] * self.job->shrink, size[2] * self.job->shrink),
        self.job->sizes_vary};
    const xl_objects list = self.job->transform;
    XL_TRY(xl_plan_chain(arena, object,
                         self.job->without_chance ? xl_without_chance(arena, list) : list, input,
                         &self.chain));
    return self.job->seconds > 0 ? time_batches(&self) : save_batch(&self, arena, prefix);
}

static xl_status run_jobs(xl_arena *arena, const char *path, const char *folder) {
    XL_TRY(xl_register_builtins());
    xl_bytes text;
    xl_node *jobs = NULL;
    XL_TRY(xl_map_file(arena, path, &text));
    XL_TRY(xl_parse_yaml(arena, text, (xl_origin){path, 1}, &jobs));
    for (int i = 0; i < jobs->children.count; i++) {
        xl_arena *own = xl_arena_new();
        if (run_job(own, jobs->children.items[i], xl_format(own, "%s/%d", folder, i)) != XL_OK)
            puts(xl_json_text(own,
                              xl_own_json(own, json_pack("{ss}", "error", xl_error_message()))));
        xl_arena_free(own);
    }
    return XL_OK;
}

int main(int count, char **arguments) {
    xl_arena *arena = xl_arena_new();
    const xl_status status = count == 3
                                 ? run_jobs(arena, arguments[1], arguments[2])
                                 : xl_fail(XL_BAD_INPUT, "usage: transform_images JOBS FOLDER");
    if (status != XL_OK)
        fprintf(stderr, "%s\n", xl_error_message());
    xl_arena_free(arena);
    return status;
}
