// The host part of a chain, as plan.c leaves it for chain.c and mix.c.
#pragma once

#include "worker/data/transforms/role.h"

typedef struct xl_stage {
    const xl_object *transform;
    uint32_t stream; // of its draws; the first of XL_MAX_MOVES, unless it is a crop or flip
    const struct xl_stage *inner;
} xl_stage;

typedef struct xl_host_part {
    const xl_stage *stages;
    int count;
    const xl_stage *mixer; // NULL if there is none
    xl_image_form input;
    bool without_chance;
} xl_host_part;

xl_dice xl_stage_dice(const xl_host_part *host, const xl_stage *stage, xl_draw draw);
// What the batch gather does for a tail, on the host.
xl_status xl_apply_pipeline(const void *blamed, const xl_pipeline *pipeline, const xl_dice *dice,
                            xl_host_sample *sample);
