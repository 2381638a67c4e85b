// Wires random layers into a Graph. The layers themselves say which inputs they take.
#include "tests/unit/random_cases.h"

#include <stdlib.h>

#include "tests/unit/random_layers.h"
#include "worker/model/layer.h"

enum { MAX_NODES = 8, MAX_INPUTS = 3, ATTEMPTS = 12, VOCABULARY = 7 };
// Elements. A small case has so few corners that finite differences find room between them.
enum { SMALL_TENSOR = 300, LARGE_TENSOR = 30000, MAX_PARAMETERS = 50000 };

typedef struct {
    const char *name, *layer;
    xl_shape shape;
    int inputs[MAX_NODES + 1], input_count;
    const char *shares; // a node's name, or NULL
    bool read;
} node;

typedef struct {
    random_dice dice;
    op_case row;
    node nodes[3 * MAX_NODES]; // the first is the input
    int count;
} draft;

static int64_t largest_tensor(const draft *self) {
    return self->dice.large ? LARGE_TENSOR : SMALL_TENSOR;
}

static xl_tensor *stand_in(const draft *self, xl_shape shape, bool is_input) {
    static xl_tensor ids = {.dtype = XL_I32, .largest_id = VOCABULARY - 1, .largest_id_in = "ids"};
    const xl_tensor x = {.shape = shape, .dtype = XL_F32, .interleave = 1};
    xl_tensor *copy = xl_duplicate(test_arena, &x, sizeof x);
    if (is_input && self->row.source == ID_DATASET) {
        copy->ids = xl_duplicate(test_arena, &ids, sizeof ids);
        copy->ids->shape = shape;
    }
    return copy;
}

// Builds the node's layer alone, and takes its output's shape.
static bool fits(const draft *self, node *added) {
    xl_graph *graph = xl_graph_new(xl_variables_new(xl_heap_new(test_arena), XL_F32), true);
    xl_tensor *inputs[XL_COUNT_OF(added->inputs)] = {0};
    for (int i = 0; i < added->input_count; i++)
        inputs[i] = stand_in(self, self->nodes[added->inputs[i]].shape, added->inputs[i] == 0);
    xl_tensor *output = NULL;
    if (xl_build_node(configure(&xl_layer_kind, added->layer), "", graph, inputs,
                      added->input_count, &output) != XL_OK)
        return false;
    added->shape = output->shape;
    return output->shape.rank > 1 && xl_elements(output->shape) <= largest_tensor(self) &&
           xl_count_parameters(graph->variables) <= MAX_PARAMETERS &&
           (!added->shares || graph->variables->all.count > 0);
}

static int append(draft *self, node added) {
    added.name = xl_format(test_arena, "n%d", self->count);
    for (int i = 0; i < added.input_count; i++)
        self->nodes[added.inputs[i]].read = true;
    self->nodes[self->count] = added;
    return self->count++;
}

// Most nodes read the one before, since only neighbours fuse.
static int draw_input(draft *self) {
    return roll(&self->dice, 3) ? self->count - 1 : roll(&self->dice, self->count);
}

static void try_node(draft *self) {
    random_dice *dice = &self->dice;
    const bool embeds = self->row.source == ID_DATASET && (self->count == 1 || !roll(dice, 8));
    const bool joins = !embeds && self->count > 1 && !roll(dice, 4);
    const char *pattern = draw_pattern(dice, joins, embeds);
    const node *owner = &self->nodes[roll(dice, self->count)];
    const bool shares = !joins && owner->input_count == 1 && !roll(dice, 6);
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        node added = {.inputs = {embeds ? 0 : draw_input(self)}, .input_count = 1};
        while (joins && added.input_count < MAX_INPUTS && (added.input_count < 2 || !roll(dice, 3)))
            added.inputs[added.input_count++] = roll(dice, self->count);
        added.layer =
            shares ? owner->layer : draw_layer(dice, pattern, self->nodes[added.inputs[0]].shape);
        added.shares = shares ? owner->name : NULL;
        if (fits(self, &added)) {
            append(self, added);
            return;
        }
    }
}

// A Graph has one output.
static void join_loose_ends(draft *self) {
    node all = {.layer = "Concatenate"};
    for (int i = 1; i < self->count; i++)
        if (!self->nodes[i].read)
            all.inputs[all.input_count++] = i;
    if (all.input_count < 2)
        return;
    for (int i = 0; i < all.input_count; i++)
        all.inputs[i] =
            append(self, (node){.layer = "Flatten", .inputs = {all.inputs[i]}, .input_count = 1});
    append(self, all);
}

// If `reordered`, each node reads its inputs through a Reorder.
static const char *write_graph(const draft *self, bool reordered) {
    const char *suffix = reordered ? "_reordered" : "";
    const char *text = "";
    for (int i = 1; i < self->count; i++) {
        const node *each = &self->nodes[i];
        const char *wiring = "";
        for (int j = 0; j < each->input_count; j++)
            wiring = xl_format(test_arena, "%s%s%s%s", wiring, j ? ", " : "",
                               self->nodes[each->inputs[j]].name, each->inputs[j] ? suffix : "");
        wiring = xl_format(test_arena, "inputs: [%s]%s%s", wiring, each->shares ? ", shares: " : "",
                           each->shares ?: "");
        text =
            xl_format(test_arena,
                      *each->layer == '{' ? "%s\n  %s: {%s, %s," : "%s\n  %s: {%s, _target_: %s},",
                      text, each->name, wiring, each->layer + (*each->layer == '{'));
        if (reordered)
            text = xl_format(test_arena, "%s %s%s: Reorder,", text, each->name, suffix);
    }
    return xl_format(test_arena, "{_target_: Graph, nodes: {%s}}", text);
}

static void draw_batch(draft *self) {
    static const input_source sources[] = {TRAINABLE_INPUT, TRAINABLE_INPUT, TRAINABLE_INPUT,
                                           FLOAT_DATASET,   BYTE_DATASET,    ID_DATASET};
    static const int ranks[] = {2, 3, 3, 4, 4, 4, 4, 5};
    random_dice *dice = &self->dice;
    op_case *row = &self->row;
    row->source = sources[roll(dice, XL_COUNT_OF(sources))];
    row->vocabulary = VOCABULARY;
    const int rank = row->source == ID_DATASET     ? 2
                     : row->source == BYTE_DATASET ? 4
                                                   : ranks[roll(dice, XL_COUNT_OF(ranks))];
    do {
        for (int i = 0; i < rank; i++)
            row->input[i] = draw_size(dice);
    } while (xl_elements(input_shape(row)) > largest_tensor(self) / (rank > 2 ? 2 : 8));
    row->passes = row->source == TRAINABLE_INPUT ? 1 : 1 + roll(dice, 3);
    self->nodes[self->count++] = (node){"input", .shape = input_shape(row)};
}

// The trial adds a head before cross-entropy. Before a task, this does.
static const char *draw_ending(draft *self) {
    op_case *row = &self->row;
    const int ending = roll(&self->dice, 4);
    if (ending > 1 || xl_elements(self->nodes[self->count - 1].shape) > SMALL_TENSOR)
        return "";
    row->task = ending ? "Regression" : COMPONENT(Classification, loss : BCEWithLogitsLoss);
    row->targets = ending ? NUMBERS : FLAGS;
    return ", " COMPONENT(Linear, out_features : 2);
}

static const char *const *draw_frozen(draft *self) {
    static const char *const parts[] = {"*", "*", "*weight", "*bias"};
    const char **globs = XL_NEW_ARRAY(test_arena, const char *, self->count + 1);
    const int odds = roll(&self->dice, 2) ? 3 : 30;
    int count = 0;
    for (int i = 0; i < self->count; i++)
        if (!roll(&self->dice, odds))
            globs[count++] = i ? xl_format(test_arena, "case.0.n%d.%s", i,
                                           parts[roll(&self->dice, XL_COUNT_OF(parts))])
                               : "input";
    return globs;
}

// Shared weights may not suit the shape or the element order of another input.
static bool builds(const draft *self, const char *graph) {
    draft anything = *self;
    anything.dice.large = true;
    return fits(&anything, &(node){.layer = graph, .input_count = 1});
}

const op_case *random_case(uint32_t seed) {
    draft *self = XL_NEW(test_arena, draft);
    self->dice = (random_dice){seed, .large = seed % 4 == 3};
    do {
        *self = (draft){self->dice};
        draw_batch(self);
        for (const int nodes = 2 + roll(&self->dice, MAX_NODES - 1); self->count <= nodes;)
            try_node(self);
        join_loose_ends(self);
    } while (!builds(self, write_graph(self, false)));
    op_case *row = &self->row;
    const char *ending = draw_ending(self);
    row->layers = xl_format(test_arena, "%s%s", write_graph(self, false), ending);
    row->reordered_layers = xl_format(test_arena, "%s%s", write_graph(self, true), ending);
    row->frozen = draw_frozen(self);
    row->kinked = strcasestr(row->layers, "relu") || strstr(row->layers, "MaxPool");
    row->has_many_corners = row->kinked && self->dice.large;
    return row;
}

typedef struct {
    uint32_t seed;
    const case_check *check; // the one that is running
    const op_case *row;
} random_test;

static void run_checks(void **state) {
    random_test *self = *state;
    self->row = random_case(self->seed);
    for (; self->check->check; self->check++)
        if (!self->check->applies || self->check->applies(self->row))
            self->check->check((void **)&self->row);
}

static int explain_failure(void **state) {
    static const char *const sources[] = {"a parameter", "bytes", "floats", "ids"};
    const random_test *self = *state;
    const op_case *row = self->row;
    if (row && self->check->check) {
        print_error("\"%s\" fails with EXPLAUNCH_TEST_SEEDS=%u\n", self->check->name, self->seed);
        print_error(
            "input: %s, as %s\npasses: %d\ntask: %s\nfrozen:", xl_shape_text(input_shape(row)).text,
            sources[row->source], row->passes, row->task ?: "a linear head and cross-entropy");
        for (const char *const *glob = row->frozen; *glob; glob++)
            print_error(" %s", *glob);
        (void)fprintf(stderr, "\nlayers: [%s]\n", row->layers); // too long for cmocka
    }
    return free_test_arena(state);
}

int run_on_random_cases(const char *group, const case_check *checks, uint32_t seeds) {
    const char *chosen = getenv("EXPLAUNCH_TEST_SEEDS");
    char *rest = NULL;
    const uint32_t first = chosen ? (uint32_t)strtoul(chosen, &rest, 10) : 0;
    if (chosen)
        seeds = *rest == '-' ? (uint32_t)strtoul(rest + 1, &rest, 10) + 1 - first : 1;
    if (chosen && (rest == chosen || *rest || seeds - 1 >= 1000000)) {
        print_error("EXPLAUNCH_TEST_SEEDS must be N or FIRST-LAST, a million seeds at most\n");
        return 1;
    }
    xl_arena *arena = xl_arena_new();
    struct CMUnitTest *tests = XL_NEW_ARRAY(arena, struct CMUnitTest, seeds);
    random_test *states = XL_NEW_ARRAY(arena, random_test, seeds);
    for (uint32_t i = 0; i < seeds; i++) {
        states[i] = (random_test){first + i, checks};
        tests[i] = (struct CMUnitTest){xl_format(arena, "seed_%u", first + i), run_checks,
                                       open_test_arena, explain_failure, &states[i]};
    }
    print_message("%s\n", group);
    const int failures = _cmocka_run_group_tests(group, tests, seeds, NULL, NULL);
    xl_arena_free(arena);
    return failures;
}
