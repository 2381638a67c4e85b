// Data that is found but not yet converted. Wrappers rearrange it without touching a sample, and
// only then is anything fitted to it, so that the fit sees exactly the samples of training.
#pragma once

#include "worker/data/csv/table.h"
#include "worker/data/dataset.h"
#include "worker/data/stored_array.h"

#define XL_ONLY_INPUT "input"

// Consecutive samples from one place.
typedef struct {
    xl_stored_array stored;
    const char *path;
    const void *owner; // the dataset and its option to blame; may be NULL
    const char *option;
    const xl_samples *samples; // which read the piece, if `stored` has no data
    const xl_table_column
        *columns;         // if it is part of a table, and so lasts only until it is finished
    xl_texts classes;     // of targets: the names that their numbers stand for
    xl_objects transform; // that the field's other pieces do not share
} xl_piece;

// One input, or the targets.
typedef struct {
    const char *name; // NULL for the targets
    XL_LIST(xl_piece) pieces;
    const int64_t *rows;         // for each sample, its place among the pieces'; NULL for all
    const void *standardized_by; // the dataset that asks for it
    xl_objects transform;        // of any input but the first, whose list is the dataset's

    xl_texts classes;     // as the config states them
    const char *fill;     // for missing numbers: "mean", "median" or a number
    bool ignores_unknown; // categories
} xl_field;

typedef struct xl_source {
    int64_t count;
    XL_LIST(xl_field) inputs;
    xl_field targets;
} xl_source;

typedef struct xl_collector {
    xl_arena *arena;
    xl_arena *brief;            // for what is not needed once the source is finished
    const xl_samples *training; // NULL if this is the training data
    json_t *tables;             // the layout of each input that is a table
    const char *name;           // for a dataset's input, if it has none of its own
    bool predicts;              // so there are no targets, and the inputs end up as arrays
} xl_collector;

// Free `brief` once the source is finished. `training` may be NULL.
xl_collector xl_new_collector(xl_arena *arena, const xl_samples *training);
// A dataset of any kind but token windows.
xl_status xl_collect(const xl_dataset *dataset, xl_collector *collector, xl_source *source);
// The `open` of every dataset that has `collect`.
xl_status xl_open_collected(const void *dataset, xl_arena *arena, xl_samples *samples);

// That there are samples, and a target for each.
xl_status xl_check_samples(const xl_dataset *dataset, const xl_samples *samples);
xl_objects xl_join_transforms(xl_arena *arena, xl_objects first, xl_objects second);

xl_field xl_field_of(xl_arena *arena, const char *name, xl_piece piece);
// Applies a dataset's option `standardize`.
xl_status xl_ask_to_standardize(const void *dataset, xl_texts names, xl_source *source);
#define XL_STANDARDIZE_OPTION(state)                                                           \
    XL_TEXTS(state, standardize,                                                               \
             "Any of `inputs`, `targets` and the inputs' names: given mean 0 and deviation 1 " \
             "over the training data")

// Some of a dataset's samples.
typedef struct {
    int64_t count;
    const int64_t *rows; // NULL for the first `count`
} xl_selection;

static inline int64_t xl_selected(xl_selection selection, int64_t index) {
    return selection.rows ? selection.rows[index] : index;
}

// The labels that the finished samples will have. They get no data if the targets are no labels.
xl_status xl_source_labels(const xl_dataset *dataset, const xl_collector *collector,
                           const xl_source *source, xl_samples *samples);
// Unless the collector has training data to follow, fits what the source asks for to `training`.
xl_status xl_finish_source(const xl_dataset *dataset, const xl_collector *collector,
                           const xl_source *source, xl_selection training, xl_samples *samples);
