// LanguageModeling: the next token at each position of a sequence.
#include "worker/task/json_values.h"
#include "worker/task/labels.h"

typedef struct {
    xl_object object;
    const xl_object *loss;
} language_modeling;

static const xl_option options[] = {
    XL_OBJECT(language_modeling, loss, "Compares logits with the next tokens",
              .kind = &xl_loss_kind, .fallback = "CrossEntropyLoss"),
    {0},
};

static xl_status settle(void *task, xl_arena *arena) {
    const xl_object *loss = ((const language_modeling *)task)->loss;
    if (xl_type_of_loss(loss)->targets != XL_CLASS_TARGETS)
        return xl_fail_option(task, "loss",
                              "%s cannot compare logits with tokens: use CrossEntropyLoss",
                              loss->component->name);
    return XL_OK;
}

static double perplexity(const xl_metric *self, const double *sums) {
    return exp(sums[self->sum] / sums[self->count]);
}

static xl_status build(const void *task, xl_graph *graph, const xl_batch *batch,
                       const xl_object *model) {
    const xl_object *loss = ((const language_modeling *)task)->loss;
    xl_comparison comparison = {.class_dimension = 2};
    XL_TRY(xl_build_model(graph, batch, model, &comparison.output));
    if (comparison.output->shape.rank != 3)
        return xl_fail_option(model, NULL,
                              "gives each sample an output of shape %s, but LanguageModeling needs "
                              "[length, vocabulary]: end with a Linear layer over each position",
                              xl_shape_text(xl_sample_shape(comparison.output->shape)).text);
    if (graph->looks_ahead && batch->samples.tokens)
        return xl_fail_option(
            graph->looks_ahead, NULL,
            "would see the very tokens that it is to predict: add `is_causal: true`");
    XL_TRY(xl_add_class_targets(loss, graph, batch, &comparison));
    XL_TRY(xl_type_of_loss(loss)->build(loss, graph, &comparison));
    xl_add_metric(graph, graph->objective);
    const xl_metric *surprise = &comparison.surprise;
    if (surprise->name)
        xl_add_metric(graph, (xl_metric){"perplexity", surprise->sum, surprise->count, perplexity});
    xl_add_metric(graph, comparison.accuracy);
    return XL_OK;
}

static void interpret(const void *task, const xl_samples *training, const xl_array *output,
                      json_t *fields) {
    const int64_t vocabulary = output->shape.size[output->shape.rank - 1];
    const float *last = (const float *)output->data + xl_elements(output->shape) - vocabulary;
    const xl_likeliest next = xl_find_likeliest(last, vocabulary, 1);
    json_object_set_new(fields, "token", json_integer(next.label));
    json_object_set_new(fields, "probability", xl_json_number(next.probability));
}

const xl_task_type xl_language_modeling = {
    .component = {&xl_task_kind, "LanguageModeling",
                  .help = "Predicts each next token; logs loss, perplexity and accuracy",
                  .size = sizeof(language_modeling), .options = options, .settle = settle},
    .build = build,
    .interpret = interpret,
    .counts_tokens = true,
};
