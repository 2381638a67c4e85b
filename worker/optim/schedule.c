// Runs a tree of schedulers for every parameter group, as PyTorch's objects would run on one
// optimizer.
#include "worker/optim/schedule.h"

#include <math.h>

#include "core/numbers.h"
#include "worker/optim/schedulers/containers.h"
#include "worker/optim/schedulers/plateau.h"

// A scheduler at its place in the tree. Counts are in the schedule's unit.
typedef struct part part;
struct part {
    const xl_scheduler *scheduler;
    const xl_scheduler_type *type;
    int64_t start, end; // of the time that it is in charge, from the start of the run
    int64_t length;     // to its next milestone, or the end of the run
    bool open_ended;    // no milestone sets that length
    bool chained;
    bool skips_first_group; // its lists leave out that empty one
    double *base_rates;     // for each group
    part *parts;
};

typedef struct {
    const part *part;
    xl_plateau plateau;
    XL_LIST(int64_t) reductions; // the steps from which the rates were lower
    int applied;
} watcher;

struct xl_schedule {
    xl_arena *arena;
    xl_settings first, now;        // before any scheduler ran; at `step`
    int64_t step;                  // -1 before the first
    int64_t unit, units_per_epoch; // steps in a unit, and units in an epoch
    part root;
    bool has_history;            // a value depends on earlier ones, so no step can be skipped
    int64_t follows_length_from; // a step, or INT64_MAX
    XL_LIST(watcher) watchers;
    int64_t validation_period;
};

static bool is_container(const part *self) {
    return self->type == &xl_sequential_rate || self->type == &xl_chained_rate;
}

static bool has_closed_form(const part *self) {
    return self->type->rate || self->type->set;
}

static int place_in_lists(const part *leaf, int group) {
    return group - (leaf->skips_first_group && group > 0);
}

static void run_part(const part *self, xl_schedule_point *at);

static void run_sequence(const part *self, xl_schedule_point *at) {
    const xl_scheduler_sequence *sequence = (const xl_scheduler_sequence *)self->scheduler;
    const part *current = &self->parts[xl_milestones_passed(sequence->milestones, at->done)];
    const bool is_first = at->done == 0;
    at->done -= current->start - self->start;
    at->takes_over = at->done == 0 && (at->takes_over || !is_first);
    if (at->done == 0 && !(at->takes_over && current->type->continues))
        at->rate = (is_first ? self : current)->base_rates[at->group];
    run_part(current, at);
}

static void run_chain(const part *self, xl_schedule_point *at) {
    const int64_t done = at->done;
    for (int i = 0; i < self->scheduler->schedulers.count; i++) {
        at->done = done;
        at->takes_over = false;
        run_part(&self->parts[i], at);
    }
}

static void run_part(const part *self, xl_schedule_point *at) {
    const xl_scheduler_type *type = self->type;
    const int group = at->group;
    at->group = place_in_lists(self, group);
    at->base_rate = self->base_rates[group];
    at->length = self->length;
    if (type == &xl_sequential_rate)
        run_sequence(self, at);
    else if (type == &xl_chained_rate)
        run_chain(self, at);
    else if (type->advance && (self->chained || !has_closed_form(self)))
        at->rate = type->advance(self->scheduler, at);
    else if (type->set)
        type->set(self->scheduler, at);
    else
        at->rate = type->rate(self->scheduler, at->base_rate, at->done, at->length);
    at->group = group;
}

static void run_groups(xl_schedule *self, int64_t done) {
    for (int group = 0; group < self->now.count; group++) {
        xl_setting *setting = &self->now.items[group];
        xl_schedule_point at = {.group = group,
                                .done = done,
                                .units_per_epoch = self->units_per_epoch,
                                .rate = setting->rate,
                                .momentum = setting->momentum};
        run_part(&self->root, &at);
        *setting = (xl_setting){at.rate, isnan(setting->momentum) ? NAN : at.momentum};
    }
}

// Whether any rate fell.
static bool reduce(xl_schedule *self, const watcher *by) {
    bool fell = false;
    for (int group = 0; group < self->now.count; group++) {
        const double rate = self->now.items[group].rate;
        self->now.items[group].rate =
            xl_reduced_rate(&by->plateau, place_in_lists(by->part, group), rate);
        fell |= self->now.items[group].rate != rate;
    }
    return fell;
}

static void repeat_reductions(xl_schedule *self) {
    for (int i = 0; i < self->watchers.count; i++) {
        watcher *each = &self->watchers.items[i];
        for (; each->applied < each->reductions.count &&
               each->reductions.items[each->applied] <= self->step;
             each->applied++)
            reduce(self, each);
    }
}

static void move_to(xl_schedule *self, int64_t step) {
    if (!self->has_history && step != self->step) {
        self->step = step;
        run_groups(self, step / self->unit);
    }
    while (self->step < step) {
        if (++self->step % self->unit == 0)
            run_groups(self, self->step / self->unit);
        repeat_reductions(self);
    }
}

xl_setting xl_schedule_at(xl_schedule *self, int group, int64_t step) {
    if (self->root.scheduler)
        move_to(self, step);
    return self->now.items[group];
}

void xl_schedule_validated(xl_schedule *self, int64_t step, const json_t *row) {
    // The extra validation at a run's end would not have happened in a longer run.
    if (!self->watchers.count || step % self->validation_period != 0)
        return;
    move_to(self, step);
    const int64_t done = step / self->unit;
    for (int i = 0; i < self->watchers.count; i++) {
        watcher *each = &self->watchers.items[i];
        if (done >= each->part->start && done < each->part->end &&
            xl_plateau_reached(&each->plateau, row) && reduce(self, each)) {
            XL_PUSH(self->arena, each->reductions, step);
            each->applied++;
        }
    }
}

static void rewind_schedule(xl_schedule *self) {
    memcpy(self->now.items, self->first.items, self->first.count * sizeof(xl_setting));
    self->step = -1;
}

static json_t *save(const void *schedule) {
    const xl_schedule *self = schedule;
    json_t *plateaus = json_object();
    for (int i = 0; i < self->watchers.count; i++) {
        const watcher *each = &self->watchers.items[i];
        json_t *saved = xl_save_plateau(&each->plateau);
        json_t *steps = json_array();
        for (int k = 0; k < each->reductions.count; k++)
            json_array_append_new(steps, json_integer(each->reductions.items[k]));
        json_object_set_new(saved, "reductions", steps);
        json_object_set_new(plateaus, each->part->scheduler->object.path, saved);
    }
    return plateaus;
}

static xl_status restore(void *schedule, const json_t *state) {
    xl_schedule *self = schedule;
    rewind_schedule(self);
    for (int i = 0; i < self->watchers.count; i++) {
        watcher *each = &self->watchers.items[i];
        const char *path = each->part->scheduler->object.path;
        json_t *saved = json_object_get(state, path);
        if (saved && !xl_restore_plateau(&each->plateau, saved))
            return xl_fail(XL_BAD_INPUT, "the saved state of %s is incomplete", path);
        const json_t *steps = json_object_get(saved, "reductions");
        each->reductions.count = each->applied = 0;
        for (size_t k = 0; k < json_array_size(steps); k++)
            XL_PUSH(self->arena, each->reductions, json_integer_value(json_array_get(steps, k)));
    }
    return XL_OK;
}

// PyTorch builds schedulers in order, and each leaves its marks on the groups for the later ones:
// `initial_rates`, which are NaN at first, and the momentum.
static void leave_marks(xl_schedule *self, const part *leaf, double *initial_rates) {
    for (int group = 0; group < self->first.count; group++) {
        xl_setting *setting = &self->first.items[group];
        if (leaf->type->base_rate)
            initial_rates[group] = leaf->type->base_rate(
                leaf->scheduler, place_in_lists(leaf, group), initial_rates[group]);
        else if (isnan(initial_rates[group]))
            initial_rates[group] = setting->rate;
        if (leaf->type->first_momentum && xl_cycles_momentum(leaf->scheduler) &&
            !isnan(setting->momentum))
            setting->momentum =
                leaf->type->first_momentum(leaf->scheduler, place_in_lists(leaf, group));
    }
}

static void take_base_rates(const xl_schedule *self, part *taker, const double *initial_rates) {
    taker->base_rates = XL_NEW_ARRAY(self->arena, double, self->first.count);
    for (int group = 0; group < self->first.count; group++)
        taker->base_rates[group] =
            isnan(initial_rates[group]) ? self->first.items[group].rate : initial_rates[group];
}

static xl_status open_leaf(xl_schedule *self, part *leaf, double *initial_rates) {
    const xl_scheduler_type *type = leaf->type;
    const xl_settings groups = self->first;
    leaf->skips_first_group =
        groups.first_is_empty && xl_check_group_options(leaf->scheduler, groups.count - 1) == XL_OK;
    if (!leaf->skips_first_group)
        XL_TRY(xl_check_group_options(leaf->scheduler, groups.count));
    XL_TRY(xl_check_held_schedulers(&leaf->scheduler->object));
    const int64_t reach = xl_min(leaf->end, self->root.length) - leaf->start;
    if (type->check_reach && reach > 0)
        XL_TRY(type->check_reach(leaf->scheduler,
                                 &(xl_schedule_point){.done = reach,
                                                      .length = leaf->length,
                                                      .units_per_epoch = self->units_per_epoch}));
    leave_marks(self, leaf, initial_rates);
    take_base_rates(self, leaf, initial_rates);
    if (type == &xl_reduce_on_plateau)
        XL_PUSH(self->arena, self->watchers, (watcher){leaf});
    // The momentum stays where a cycle leaves it.
    self->has_history |= leaf->chained || !has_closed_form(leaf) ||
                         (leaf != &self->root && xl_cycles_momentum(leaf->scheduler));
    const bool uses_length =
        type->uses_length ? type->uses_length(leaf->scheduler) : type->rate != NULL;
    if (uses_length && leaf->open_ended && reach > 0)
        self->follows_length_from = xl_min(self->follows_length_from, leaf->start * self->unit);
    return XL_OK;
}

static part part_within(const part *outer, int index) {
    part inner = *outer;
    inner.scheduler = (const xl_scheduler *)outer->scheduler->schedulers.items[index];
    inner.chained |= outer->type == &xl_chained_rate;
    if (outer->type == &xl_chained_rate)
        return inner;
    const xl_scheduler_sequence *sequence = (const xl_scheduler_sequence *)outer->scheduler;
    const xl_sequence_span span = xl_span_of_part(sequence, index, outer->length);
    const int64_t room = xl_max(outer->end - outer->start, 0);
    const bool is_last = index == sequence->milestones.count;
    inner.start = outer->start + xl_min(span.start, room);
    inner.end = is_last ? outer->end : outer->start + xl_min(span.end, room);
    inner.length = span.end - span.start;
    inner.open_ended &= is_last;
    return inner;
}

static xl_status open_part(xl_schedule *self, part *opened, double *initial_rates) {
    opened->type = xl_scheduler_type_of(opened->scheduler);
    if (!is_container(opened))
        return open_leaf(self, opened, initial_rates);
    take_base_rates(self, opened, initial_rates);
    const int count = opened->scheduler->schedulers.count;
    opened->parts = XL_NEW_ARRAY(self->arena, part, count);
    for (int i = 0; i < count; i++) {
        opened->parts[i] = part_within(opened, i);
        XL_TRY(open_part(self, &opened->parts[i], initial_rates));
    }
    if (opened->type == &xl_sequential_rate) {
        // It is built last, and sets the rate that its first part goes on from.
        take_base_rates(self, opened, initial_rates);
        if (opened->parts[0].type->advance)
            opened->parts[0].base_rates = opened->base_rates;
    }
    return XL_OK;
}

static xl_status check_momentum(const xl_scheduler *scheduler, xl_settings groups) {
    for (int group = 0; group < groups.count; group++)
        if (!isnan(groups.items[group].momentum))
            return XL_OK;
    for (int i = 0; i < scheduler->schedulers.count; i++)
        XL_TRY(check_momentum((const xl_scheduler *)scheduler->schedulers.items[i], groups));
    if (!xl_cycles_momentum(scheduler))
        return XL_OK;
    return xl_fail_option(scheduler, "cycle_momentum",
                          "the optimizer has neither `momentum` nor `betas`: set this to false");
}

xl_status xl_open_schedule(xl_arena *arena, const xl_scheduler *scheduler, xl_run_length length,
                           xl_settings groups, xl_host_states *states, xl_schedule **schedule) {
    xl_schedule *self = *schedule = XL_NEW(arena, xl_schedule);
    *self = (xl_schedule){arena, groups, groups, .follows_length_from = INT64_MAX};
    self->first.items = xl_duplicate(arena, groups.items, groups.count * sizeof(xl_setting));
    self->now.items = xl_duplicate(arena, groups.items, groups.count * sizeof(xl_setting));
    if (!scheduler)
        return XL_OK;
    XL_TRY(check_momentum(scheduler, groups));
    self->unit = scheduler->interval == XL_EACH_EPOCH ? length.steps_per_epoch : 1;
    self->units_per_epoch = length.steps_per_epoch / self->unit;
    self->root = (part){.scheduler = scheduler,
                        .end = INT64_MAX,
                        .length = xl_divide_up(length.steps, self->unit),
                        .open_ended = true};
    double *initial_rates = XL_NEW_ARRAY(arena, double, groups.count);
    for (int group = 0; group < groups.count; group++)
        initial_rates[group] = NAN;
    XL_TRY(open_part(self, &self->root, initial_rates));
    rewind_schedule(self);
    if (self->watchers.count)
        XL_PUSH(arena, *states, (xl_host_state){"lr_scheduler", self, save, restore});
    return XL_OK;
}

xl_status xl_schedule_watch(xl_schedule *self, const xl_graph *val, int64_t period) {
    self->validation_period = period;
    for (int i = 0; i < self->watchers.count; i++) {
        watcher *each = &self->watchers.items[i];
        XL_TRY(xl_open_plateau(each->part->scheduler, val, &each->plateau));
    }
    return XL_OK;
}

bool xl_schedule_watches_validation(const xl_schedule *self) {
    return self && self->watchers.count > 0;
}

bool xl_schedule_follows_length(const xl_schedule *self, int64_t steps) {
    return self->follows_length_from < steps;
}
