// Computes one query at a time.
#include "tests/unit/attention_reference.h"

#include "tests/unit/support.h"

xl_shape attention_shape(const attention_case *row, int tensor) {
    return tensor == KEY || tensor == VALUE
               ? XL_SHAPE(row->batch, row->key_length, row->settings.key_heads * row->head_size)
               : XL_SHAPE(row->batch, row->query_length, row->settings.heads * row->head_size);
}

double rotary_frequency(int64_t index) {
    return pow(0.7, (double)index);
}

static void rotate(const attention_case *row, int tensor, double *values, double direction) {
    const xl_shape shape = attention_shape(row, tensor);
    const int64_t half = row->head_size / 2;
    for (int64_t i = 0; row->rotates && i < xl_elements(shape); i++) {
        if (i % row->head_size >= half)
            continue;
        const int64_t position = i / shape.size[2] % shape.size[1];
        const double angle = direction * (double)position * rotary_frequency(i % row->head_size);
        const double first = values[i];
        values[i] = first * cos(angle) - values[i + half] * sin(angle);
        values[i + half] = values[i + half] * cos(angle) + first * sin(angle);
    }
}

static double dot(const double *a, const double *b, int64_t count) {
    double sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

static void add_multiple(double *sum, double factor, const double *addend, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        sum[i] += factor * addend[i];
}

static void attend_from(const attention_case *row, attention_tensors all, xl_pass pass,
                        int64_t sample, int64_t head, int64_t position) {
    const xl_attention_settings settings = row->settings;
    const int64_t size = row->head_size;
    const int64_t query = ((sample * row->query_length + position) * settings.heads + head) * size;
    const int64_t pitch = settings.key_heads * size;
    const int64_t first_key =
        sample * row->key_length * pitch + head / (settings.heads / settings.key_heads) * size;
    const int64_t keys = settings.causal ? position + 1 : row->key_length;
    const xl_draw draw = {pass.seed, XL_STREAM_OPS, pass.step, pass.first_position + sample};
    const double scale = 1 / sqrt((double)size);
    double weights[keys];
    double survivals[keys];
    double total = 0;
    for (int64_t i = 0; i < keys; i++) {
        const double *key = all.values[KEY] + first_key + i * pitch;
        weights[i] = exp(dot(all.values[QUERY] + query, key, size) * scale);
        total += weights[i];
        const int64_t element = (head * row->query_length + position) * row->key_length + i;
        const bool kept = xl_unit_interval(xl_random_word(draw, element)) >= settings.dropout;
        survivals[i] = kept / (1 - settings.dropout);
    }
    for (int64_t i = 0; i < keys; i++)
        add_multiple(all.values[OUTPUT] + query, weights[i] / total * survivals[i],
                     all.values[VALUE] + first_key + i * pitch, size);
    const double *gradient = all.gradients[OUTPUT] + query;
    const double mean = dot(gradient, all.values[OUTPUT] + query, size);
    for (int64_t i = 0; i < keys; i++) {
        const int64_t key = first_key + i * pitch;
        const double slope = weights[i] / total * scale *
                             (survivals[i] * dot(gradient, all.values[VALUE] + key, size) - mean);
        add_multiple(all.gradients[VALUE] + key, weights[i] / total * survivals[i], gradient, size);
        add_multiple(all.gradients[KEY] + key, slope, all.values[QUERY] + query, size);
        add_multiple(all.gradients[QUERY] + query, slope, all.values[KEY] + key, size);
    }
}

attention_tensors attend_by_definition(const attention_case *row, xl_pass pass) {
    attention_tensors all;
    for (int tensor = 0; tensor < ATTENTION_TENSORS; tensor++) {
        const int64_t count = xl_elements(attention_shape(row, tensor));
        all.values[tensor] = XL_NEW_ARRAY(test_arena, double, count);
        all.gradients[tensor] = XL_NEW_ARRAY(test_arena, double, count);
        double *drawn = tensor == OUTPUT ? all.gradients[tensor] : all.values[tensor];
        for (int64_t i = 0; i < count; i++)
            drawn[i] = xl_from_bf16(xl_to_bf16(4 * uniform(0, tensor, i) - 2));
    }
    attention_tensors turned = all;
    for (int tensor = QUERY; tensor <= KEY; tensor++) {
        const size_t bytes = xl_elements(attention_shape(row, tensor)) * sizeof(double);
        turned.values[tensor] = xl_duplicate(test_arena, all.values[tensor], bytes);
        rotate(row, tensor, turned.values[tensor], 1);
    }
    for (int64_t sample = 0; sample < row->batch; sample++)
        for (int64_t head = 0; head < row->settings.heads; head++)
            for (int64_t position = 0; position < row->query_length; position++)
                attend_from(row, turned, pass, sample, head, position);
    for (int tensor = QUERY; tensor <= KEY; tensor++)
        rotate(row, tensor, all.gradients[tensor], -1);
    return all;
}
