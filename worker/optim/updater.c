// Sorts parameters into passes, and gives each launch of the training step its groups' scalars.
#include "worker/optim/updater.h"

#include "core/log.h"
#include "worker/optim/groups.h"
#include "worker/optim/update_pass.h"

typedef struct {
    xl_optimizer *optimizer; // a copy, whose momentum and carried value change with the steps
    double *momentum;        // within it; NULL if it has none
    const char *key_suffix;
    int64_t tensors, parameters;
} group;

struct xl_updater {
    xl_arena *arena;
    const xl_optimizer *optimizer;
    group *groups;
    int group_count;
    xl_settings configured;
    XL_LIST(xl_update_pass *) passes;
    xl_step *step;
    void *driven;     // a driver's own state
    xl_setting *used; // [steps in flight, groups]
    bool logs_momentum, logs_weight_decay;
};

static void *find_option(const xl_object *object, const char *name, const xl_option_type *type) {
    XL_FOR_OPTIONS (option, object->component)
        if (option->type == type && strcmp(option->name, name) == 0)
            return (char *)object + option->offset;
    return NULL;
}

static bool same_expression(const xl_expression *a, const xl_expression *b) {
    // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): equal bits are what is wanted
    return a && b ? memcmp(a, b, sizeof *a) == 0 : a == b;
}

// Leaves a momentum above zero, so that the optimizer keeps the state that a scheduler's needs.
static xl_status free_momentum(const group *own) {
    xl_expression composed[2] = {0};
    for (int i = 0; i < 2; i++) {
        *own->momentum = i ? 0.5 : 0.25;
        if (xl_type_of_optimizer(own->optimizer)->compose)
            xl_compose_update(own->optimizer, &composed[i]);
    }
    if (same_expression(&composed[0], &composed[1]))
        return XL_OK;
    return xl_fail_option(own->optimizer, NULL,
                          "%s has its momentum as a constant of `compose`, where the scheduler "
                          "cannot change it: set cycle_momentum: false",
                          own->optimizer->object.component->name);
}

// As in PyTorch, a scheduler finds the momentum by the names of the options.
static xl_status add_group(xl_updater *self, int index, bool cycled) {
    const xl_optimizer *given = xl_group_optimizer(self->optimizer, index);
    group added = {xl_duplicate(self->arena, given, given->object.component->size),
                   .key_suffix = ""};
    if (index > 0)
        added.key_suffix =
            xl_format(self->arena, "/%s", xl_listed_group(self->optimizer, index)->label);
    xl_numbers *betas = find_option(&added.optimizer->object, "betas", &xl_numbers_option);
    if (betas && betas->count > 0)
        added.momentum = betas->items =
            xl_duplicate(self->arena, betas->items, betas->count * sizeof *betas->items);
    else
        added.momentum = find_option(&added.optimizer->object, "momentum", &xl_number_option);
    XL_PUSH(self->arena, self->configured, {given->lr, added.momentum ? *added.momentum : NAN});
    self->groups[index] = added;
    return cycled && added.momentum ? free_momentum(&added) : XL_OK;
}

static bool may_join(const xl_update_pass *a, const xl_update_pass *b) {
    bool same = a->type->kernel == b->type->kernel && same_expression(a->expression, b->expression);
    for (int i = 0; i < XL_MAX_OPTIMIZER_SLOTS; i++)
        same &= strcmp(a->state.keys[i] ?: "", b->state.keys[i] ?: "") == 0;
    return same;
}

static xl_update_pass *pass_for(xl_updater *self, const xl_member *member) {
    static const xl_state_keys numbered = {{"state0", "state1", "state2"}};
    xl_expression expression;
    xl_update_pass wanted = {.type = xl_type_of_optimizer(member->optimizer)};
    if (wanted.type->compose) {
        const int slots = xl_compose_update(member->optimizer, &expression);
        memcpy(wanted.state.keys, numbered.keys, slots * sizeof *numbered.keys);
        wanted.expression = &expression;
    } else {
        wanted.state = wanted.type->state(member->optimizer, member->variable);
    }
    for (int i = 0; i < self->passes.count; i++)
        if (may_join(self->passes.items[i], &wanted))
            return self->passes.items[i];
    if (wanted.expression)
        wanted.expression = xl_duplicate(self->arena, &expression, sizeof expression);
    XL_PUSH(self->arena, self->passes, xl_duplicate(self->arena, &wanted, sizeof wanted));
    return self->passes.items[self->passes.count - 1];
}

static xl_status add_member(xl_updater *self, const xl_variable *variable, xl_graph *graph) {
    const int index = xl_group_of(self->optimizer, variable);
    group *own = &self->groups[index];
    own->tensors++;
    own->parameters += xl_elements(variable->shape);
    xl_member member = {variable, own->optimizer, index, .count = xl_stored_floats(variable)};
    const xl_optimizer_type *type = xl_type_of_optimizer(own->optimizer);
    if (type->driver)
        return XL_OK;
    if (type->admit)
        XL_TRY(type->admit(&member, graph));
    xl_update_pass *pass = pass_for(self, &member);
    XL_PUSH(self->arena, pass->members, member);
    return XL_OK;
}

xl_status xl_plan_updater(const xl_optimizer *optimizer, const xl_scheduler *scheduler,
                          xl_graph *graph, xl_updater **updater) {
    const xl_variables *variables = graph->variables;
    XL_TRY(xl_check_groups(optimizer, variables));
    xl_updater *self = XL_NEW(graph->arena, xl_updater);
    const int count = xl_count_groups(optimizer);
    *self = (xl_updater){graph->arena, optimizer, XL_NEW_ARRAY(graph->arena, group, count), count};
    *updater = self;
    graph->optimizer_groups = count;
    for (int i = 0; i < count; i++)
        XL_TRY(add_group(self, i, xl_cycles_momentum(scheduler)));
    for (int i = variables->all.count - 1; i >= 0; i--)
        if (xl_is_trained(variables->all.items[i]))
            XL_TRY(add_member(self, variables->all.items[i], graph));
    self->configured.first_is_empty = self->groups[0].tensors == 0;
    return XL_OK;
}

int64_t xl_nearest_cut(const xl_updater *self, int64_t offset) {
    offset = (offset + XL_UPDATE_BLOCK / 2) / XL_UPDATE_BLOCK * XL_UPDATE_BLOCK;
    for (int i = 0; i < self->passes.count; i++) {
        const xl_update_pass *pass = self->passes.items[i];
        for (int j = 0; pass->type->reach == XL_PER_TENSOR && j < pass->members.count; j++) {
            const int64_t begin = pass->members.items[j].variable->offset;
            const int64_t end = begin + xl_stored_floats(pass->members.items[j].variable);
            if (begin < offset && offset < end)
                return offset - begin <= end - offset ? begin : end;
        }
    }
    return offset;
}

static void keep_share(xl_member *member, xl_update_share share) {
    const int64_t offset = member->variable->offset;
    const int64_t end = xl_max(xl_min(share.end - offset, member->count), 0);
    member->first = xl_max(xl_min(share.begin - offset, member->count), 0);
    member->count = end - member->first;
}

static json_t *save_carried(const void *optimizer) {
    return json_real(((const xl_optimizer *)optimizer)->carried);
}

static xl_status restore_carried(void *optimizer, const json_t *saved) {
    ((xl_optimizer *)optimizer)->carried = json_number_value(saved);
    return XL_OK;
}

void xl_open_updater(xl_updater *self, xl_step *step, const xl_update_share *share,
                     xl_host_states *states) {
    self->step = step;
    self->used = XL_NEW_ARRAY(self->arena, xl_setting,
                              step->device->backend->steps_in_flight * self->group_count);
    const xl_driver *driver = xl_type_of_optimizer(self->optimizer)->driver;
    if (driver)
        self->driven = driver->open(self->optimizer, step, states);
    for (int i = 0; i < self->passes.count; i++) {
        xl_update_pass *pass = self->passes.items[i];
        pass->lowering = &step->lowering;
        pass->sharded = share != NULL;
        for (int j = 0; share && j < pass->members.count; j++)
            keep_share(&pass->members.items[j], *share);
        xl_emit_update_pass(pass);
    }
    for (int i = 0; i < self->group_count; i++) {
        xl_optimizer *own = self->groups[i].optimizer;
        if (xl_type_of_optimizer(own)->carry)
            XL_PUSH(self->arena, *states,
                    {xl_format(self->arena, "optimizer/%s/%d", own->object.component->name, i), own,
                     save_carried, restore_carried});
    }
}

xl_settings xl_updater_groups(const xl_updater *self) {
    return self->configured;
}

void xl_log_groups(const xl_updater *self) {
    const int count = self->group_count;
    for (int i = 1; i <= count && count > 1; i++) {
        const group *own = &self->groups[i % count];
        const char *label = i < count ? xl_listed_group(self->optimizer, i)->label : NULL;
        xl_log("%s%s: %s at lr %g for %s parameters in %s tensor%s", label ? "Group " : "The rest",
               label ?: "", own->optimizer->object.component->name, own->optimizer->lr,
               xl_count_text(own->parameters).text, xl_count_text(own->tensors).text,
               own->tensors == 1 ? "" : "s");
    }
}

static xl_setting *used_at(const xl_updater *self, int64_t step) {
    return &self->used[step % self->step->device->backend->steps_in_flight * self->group_count];
}

xl_status xl_launch_update(xl_updater *self, xl_schedule *schedule, int64_t step) {
    char *scalars =
        (char *)xl_next_ticket(self->step) + self->step->lowering.optimizer_scalars->offset;
    for (int i = 0; i < self->group_count; i++, scalars += XL_OPTIMIZER_SCALAR_BYTES) {
        const group *own = &self->groups[i];
        const xl_optimizer_type *type = xl_type_of_optimizer(own->optimizer);
        const xl_setting setting =
            schedule ? xl_schedule_at(schedule, i, step) : self->configured.items[i];
        used_at(self, step)[i] = setting;
        if (type->driver)
            return type->driver->launch(self->driven, setting.rate);
        if (own->momentum)
            *own->momentum = setting.momentum;
        type->scalars(own->optimizer, setting.rate, step, scalars);
        if (type->carry)
            own->optimizer->carried = type->carry(own->optimizer, setting.rate, step);
    }
    return xl_launch_step(self->step);
}

void xl_log_with_rates(xl_updater *self, bool momentum, bool weight_decay) {
    self->logs_momentum |= momentum;
    self->logs_weight_decay |= weight_decay;
}

static void add_setting(const group *own, const char *name, double value, json_t *row) {
    json_t *key = json_sprintf("train/%s%s", name, own->key_suffix);
    json_object_set_new(row, json_string_value(key), json_real(value));
    json_decref(key);
}

void xl_add_rates(const xl_updater *self, int64_t step, json_t *row) {
    for (int i = 0; i < self->group_count; i++) {
        const group *own = &self->groups[i];
        add_setting(own, "lr", used_at(self, step)[i].rate, row);
        if (self->logs_momentum && own->momentum)
            add_setting(own, "momentum", used_at(self, step)[i].momentum, row);
        const double *decay =
            self->logs_weight_decay
                ? find_option(&own->optimizer->object, "weight_decay", &xl_number_option)
                : NULL;
        if (decay)
            add_setting(own, "weight_decay", *decay, row);
    }
}
