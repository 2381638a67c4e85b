// Records the terms of a composed update as the rules that its kernel interprets.
#include "worker/optim/terms.h"

xl_update xl_begin_update(xl_expression *expression) {
    *expression = (xl_expression){.count = XL_GIVEN_TERMS};
    xl_update update = {{XL_WEIGHT_TERM}, {XL_GRADIENT_TERM}, .expression = expression};
    for (int i = 0; i < XL_MAX_OPTIMIZER_SLOTS; i++)
        update.state[i].index = XL_FIRST_STATE_TERM + i;
    return update;
}

int xl_end_update(const xl_update *update) {
    int states = 0;
    update->expression->weight = update->weight.index;
    for (int i = 0; i < XL_MAX_OPTIMIZER_SLOTS; i++) {
        update->expression->state[i] = update->state[i].index;
        if (update->state[i].index != XL_FIRST_STATE_TERM + i)
            states = i + 1;
    }
    return states;
}

static xl_term append(xl_update *update, xl_term_rule rule) {
    xl_expression *expression = update->expression;
    update->overflowed |= expression->count == XL_MAX_TERMS;
    if (update->overflowed)
        return update->weight;
    expression->rules[expression->count] = rule;
    return (xl_term){expression->count++};
}

xl_term xl_term_constant(xl_update *update, double value) {
    return append(update, (xl_term_rule){XL_TERM_CONSTANT, .activation.parameter = (float)value});
}

xl_term xl_term_scalar(xl_update *update, int index) {
    update->overflowed |= index < 0 || index >= XL_MAX_UPDATE_SCALARS;
    return append(update, (xl_term_rule){XL_TERM_SCALAR, index});
}

xl_term xl_term_function(xl_update *update, xl_term x, xl_function function, double parameter) {
    return append(update, (xl_term_rule){XL_TERM_FUNCTION, x.index,
                                         .activation = {function, (float)parameter}});
}

#define BINARY_TERM(name, operation)                                        \
    xl_term xl_term_##name(xl_update *update, xl_term a, xl_term b) {       \
        return append(update, (xl_term_rule){operation, a.index, b.index}); \
    }
BINARY_TERM(add, XL_TERM_ADD)
BINARY_TERM(subtract, XL_TERM_SUBTRACT)
BINARY_TERM(multiply, XL_TERM_MULTIPLY)
BINARY_TERM(divide, XL_TERM_DIVIDE)
BINARY_TERM(maximum, XL_TERM_MAXIMUM)
BINARY_TERM(greater, XL_TERM_GREATER)
