// Prints the model's layers, and where and on what the run trains.
#include "worker/run/summary.h"

#include "collectives/world.h"
#include "core/describe.h"
#include "core/log.h"

void xl_log_layers(const xl_session *session) {
    const xl_graph *graph = session->train.graph;
    int64_t name_width = 5;
    for (int i = 0; i < graph->layers.count; i++)
        name_width = xl_max(name_width, (int64_t)strlen(graph->layers.items[i].name));
#define ROW "  %-*s  %-14s %-18s %12s"
    xl_log(ROW, (int)name_width, "layer", "type", "output", "parameters");
    for (int i = 0; i < graph->layers.count; i++) {
        const xl_layer_record *layer = &graph->layers.items[i];
        xl_log(ROW, (int)name_width, layer->name, layer->type, xl_shape_text(layer->output).text,
               xl_count_text(layer->parameters).text);
    }
    const int64_t total = xl_count_parameters(session->variables);
    const int64_t trained = xl_count_trained_parameters(session->variables);
    xl_log(ROW, (int)name_width, "total", "", "", xl_count_text(total).text);
    if (trained < total)
        xl_log("%s parameters are trainable, and %s not trainable", xl_count_text(trained).text,
               xl_count_text(total - trained).text);
}

static const char *plural(int64_t count) {
    return count == 1 ? "" : "s";
}

static void log_data(const xl_phase *phase) {
    if (phase->step)
        xl_log("%s: %s, %s samples in batches of %s", phase->name,
               phase->batch.dataset->object.component->name,
               xl_count_text(phase->batching.samples).text,
               xl_count_text(phase->batching.batch_size).text);
}

static void log_recipe(const xl_session *session) {
    const xl_experiment *experiment = session->experiment;
    xl_arena *arena = session->arena;
    const xl_object *const additions[] = {(const xl_object *)experiment->lr_scheduler,
                                          experiment->clip_grad};
    const char *line =
        xl_format(arena, "%s: %s step%s of %s", experiment->task->component->name,
                  xl_count_text(session->length.steps).text, plural(session->length.steps),
                  experiment->optimizer->object.component->name);
    for (int i = 0; i < XL_COUNT_OF(additions); i++)
        if (additions[i])
            line = xl_format(arena, "%s, %s", line, additions[i]->component->name);
    for (int i = 0; i < experiment->callbacks.count; i++)
        line = xl_format(arena, "%s%s%s", line, i ? ", " : "; callbacks ",
                         experiment->callbacks.items[i].object->component->name);
    xl_log("%s", line);
}

static void log_fp8(const xl_session *session) {
    const xl_graph *graph = session->train.graph;
    const bool emulated = graph->fp8_layers && !session->device->backend->multiplies_fp8;
    xl_log("%d of %d linear layers train in fp8%s; that takes widths that are multiples of %d, "
           "from %d up",
           graph->fp8_layers, graph->linear_layers,
           emulated ? ", emulated and slower than bf16" : "", XL_FP8_RUN, XL_FP8_LEAST_WIDTH);
}

void xl_log_summary(const xl_session *session, const xl_rank_info *ranks, const char *folder) {
    const xl_experiment *experiment = session->experiment;

    json_t *trainer = xl_own_json(session->arena, xl_describe(&experiment->trainer->object));
    const int size = xl_world()->size;
    const char *threads = "";
    if (session->device->backend->shares_host_memory)
        threads =
            xl_format(session->arena, " x %d thread%s", ranks[0].threads, plural(ranks[0].threads));
    xl_log("Run %s in %s", experiment->name, folder);
    xl_log_layers(session);
    if (!session->is_restored)
        xl_log_weights(&session->weights);
    xl_log("%d rank%s%s on %s, %s, %s for each rank", size, plural(size), threads, ranks[0].device,
           json_string_value(json_object_get(trainer, "precision")),
           xl_bytes_text(xl_heap_bytes(session->variables->heap, session->device->backend)).text);
    log_data(&session->train);
    log_data(&session->val);
    log_data(&session->test);
    log_recipe(session);
    if (session->device->settings.fp8)
        log_fp8(session);
    xl_log_groups(session->updater);
}

static xl_short_text figure_text(xl_arena *arena, const json_t *figures, const char *phase,
                                 const char *metric) {
    const json_t *value = json_object_get(figures, xl_format(arena, "%s/%s", phase, metric));
    xl_short_text cell = {"-"};
    if (json_is_real(value))
        snprintf(cell.text, sizeof cell.text, "%.5g", json_real_value(value));
    return cell;
}

void xl_log_results(const xl_session *session, const json_t *figures) {
    const xl_phase *phases[] = {&session->train, &session->val, &session->test};
    xl_arena *arena = session->arena;
    const xl_graph *fullest = session->train.graph;
    const char *line = xl_format(arena, "  %-14s", "metric");
    for (int i = 0; i < XL_COUNT_OF(phases); i++)
        if (phases[i]->step) {
            fullest = phases[i]->graph;
            line = xl_format(arena, "%s %12s", line, phases[i]->name);
        }
    xl_log("%s", line);
    for (int row = 0; row < fullest->metrics.count; row++) {
        const char *metric = fullest->metrics.items[row].name;
        line = xl_format(arena, "  %-14s", metric);
        for (int i = 0; i < XL_COUNT_OF(phases); i++)
            if (phases[i]->step)
                line = xl_format(arena, "%s %12s", line,
                                 figure_text(arena, figures, phases[i]->name, metric).text);
        xl_log("%s", line);
    }
}
