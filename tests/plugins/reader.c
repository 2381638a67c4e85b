// A plugin whose dataset is read sample by sample, with a collator and a hook for the loader's
// threads.
#include <explaunch.h>

static _Thread_local bool connected;

static xl_status connect(const void *self, int worker, int workers) {
    connected = true;
    return workers <= 3 ? XL_OK : xl_fail(XL_BAD_INPUT, "the store takes 3 connections at most");
}

static const xl_worker_init_type connect_type = {
    .component = {&xl_worker_init_kind, "Connect", .help = "Connects a thread to the store",
                  .size = sizeof(xl_object)},
    .start = connect,
};

// Sample i counts up from i / 10, and has 2 + i % 3 values and the label i % 3.
static xl_status read_ramp(const void *state, int64_t index, xl_sample *sample) {
    static const int32_t labels[] = {0, 1, 2};
    if (!connected)
        return xl_fail(XL_FAILED, "this thread has no connection");
    const int64_t length = 2 + index % 3;
    float *values = NULL;
    XL_TRY(xl_sample_memory(sample, length * sizeof *values, (void **)&values));
    for (int64_t i = 0; i < length; i++)
        values[i] = (float)index / 10 + (float)i;
    sample->input = (xl_array){XL_F32, XL_SHAPE(length), values};
    sample->target = (xl_array){.dtype = XL_I32, .data = &labels[(uint64_t)index % 3]};
    return XL_OK;
}

static xl_status open_ramps(const void *self, xl_arena *arena, xl_samples *samples) {
    samples->inputs = (xl_array){.dtype = XL_F32, .shape = XL_SHAPE(21, 2)};
    samples->targets = (xl_array){.dtype = XL_I32, .shape = XL_SHAPE(21)};
    samples->targets_source = samples->inputs_source = "the store";
    samples->reader = (xl_reader){.read = read_ramp, .fingerprint = 1, .inputs_vary = true};
    return XL_OK;
}

static const xl_dataset_type ramps_type = {
    .component = {&xl_dataset_kind, "Ramps", .help = "Rising numbers", .size = sizeof(xl_dataset)},
    .open = open_ramps,
};

static xl_status plan(const void *self, const xl_samples *samples, xl_collation *collation) {
    collation->input = XL_SHAPE(2);
    return XL_OK;
}

static xl_status keep_end(const void *self, const xl_collation *collation, xl_sample *sample) {
    sample->input.data = (const float *)sample->input.data + sample->input.shape.size[0] - 2;
    sample->input.shape = collation->input;
    return XL_OK;
}

static const xl_collator_type keep_end_type = {
    .component = {&xl_collator_kind, "KeepEnd", .help = "Keeps the last two values",
                  .size = sizeof(xl_object)},
    .plan = plan,
    .collate = keep_end,
};

XL_PLUGIN(&connect_type.component, &ramps_type.component, &keep_end_type.component);
