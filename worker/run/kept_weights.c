// A finished run has a file for each set. An unfinished one has its newest checkpoint.
#include "worker/run/kept_weights.h"

#include "worker/checkpoint/checkpoint.h"
#include "worker/checkpoint/shelf.h"

enum { BEST, EMA, LAST, SETS }; // the default is the first that exists

static const struct {
    const char *name, *file, *remedy;
} sets[SETS] = {
    {"best", XL_BEST_WEIGHTS,
     "they are kept by the ModelCheckpoint callback, from the first validation on"},
    {"ema", XL_AVERAGED_WEIGHTS, "they are kept by the WeightAveraging callback"},
    {"last", "model.safetensors",
     "it has not finished and has no checkpoint yet, so train it further"},
};

bool xl_names_kept_weights(const char *word) {
    for (int set = 0; set < SETS; set++)
        if (strcmp(word, sets[set].name) == 0)
            return true;
    return false;
}

static const char *path_of(const xl_run_folder *folder, const xl_checkpoint *newest, int set) {
    if (folder->finished || set == BEST) {
        const char *path = xl_run_file(folder, sets[set].file);
        return xl_file_exists(path) ? path : NULL;
    }
    return set == LAST || xl_checkpoint_part(folder->arena, newest, "average/").count ? newest->path
                                                                                      : NULL;
}

xl_status xl_find_kept_weights(const xl_run_folder *folder, const char **which,
                               xl_weights **weights) {
    xl_arena *arena = folder->arena;
    xl_checkpoint newest = {0};
    if (!folder->finished)
        XL_TRY(xl_open_newest_checkpoint(arena, xl_checkpoint_shelf(folder), false, &newest));
    int set = 0;
    while (set < LAST &&
           (*which ? strcmp(*which, sets[set].name) != 0 : !path_of(folder, &newest, set)))
        set++;
    const char *path = path_of(folder, &newest, set);
    *which = sets[set].name;
    if (!path)
        return xl_fail(XL_BAD_INPUT,
                       "the run in %s has no `%s` weights: %s, or give --checkpoint PATH",
                       folder->path, *which, sets[set].remedy);
    XL_TRY(xl_configure_weights(arena, xl_node_scalar(arena, path, (xl_origin){folder->path}), "",
                                (const xl_weights **)weights));
    (*weights)->averaged = set == EMA;
    return XL_OK;
}
