// The update of an optimizer that has no kernel of its own: it interprets a list of terms, in the
// same single pass.
#pragma once

#include "worker/device/kernels/functions.h"
#include "worker/device/kernels/update.h"

typedef xl_update_args xl_composed_update_args;

typedef enum {
    XL_TERM_CONSTANT,
    XL_TERM_SCALAR,
    XL_TERM_FUNCTION,
    XL_TERM_ADD,
    XL_TERM_SUBTRACT,
    XL_TERM_MULTIPLY,
    XL_TERM_DIVIDE,
    XL_TERM_MAXIMUM,
    XL_TERM_GREATER,
} xl_term_operation;

typedef struct {
    xl_term_operation operation;
    int a, b;                 // earlier terms; or `a` is the index of a scalar
    xl_activation activation; // its parameter is also a constant's value
} xl_term_rule;

// The first terms are given, and have no rule.
enum {
    XL_WEIGHT_TERM,
    XL_GRADIENT_TERM,
    XL_FIRST_STATE_TERM,
    XL_GIVEN_TERMS = XL_FIRST_STATE_TERM + XL_MAX_OPTIMIZER_SLOTS,
    XL_MAX_TERMS = XL_GIVEN_TERMS + 64
};

typedef struct xl_expression {
    int count;
    int weight, state[XL_MAX_OPTIMIZER_SLOTS]; // the terms that replace them
    xl_term_rule rules[XL_MAX_TERMS];
} xl_expression;

#ifdef XL_LANES

XL_INLINE xl_pack xl_evaluate_term(const xl_term_rule *rule, const xl_pack *terms,
                                   const float *scalars) {
    switch (rule->operation) {
    case XL_TERM_SCALAR:
        return xl_splat(scalars[rule->a]);
    case XL_TERM_FUNCTION:
        return xl_evaluate(rule->activation, terms[rule->a]).value;
    case XL_TERM_ADD:
        return terms[rule->a] + terms[rule->b];
    case XL_TERM_SUBTRACT:
        return terms[rule->a] - terms[rule->b];
    case XL_TERM_MULTIPLY:
        return terms[rule->a] * terms[rule->b];
    case XL_TERM_DIVIDE:
        return terms[rule->a] / terms[rule->b];
    case XL_TERM_MAXIMUM:
        return xl_select(terms[rule->b] > terms[rule->a], terms[rule->b], terms[rule->a]);
    case XL_TERM_GREATER:
        return xl_zero_unless(terms[rule->a] > terms[rule->b], xl_splat(1));
    default:
        return xl_splat(rule->activation.parameter);
    }
}

XL_INLINE void xl_composed_update_formula(const float *scalars, xl_update_pack *at) {
    const xl_expression *expression = at->args->expression;
    xl_pack terms[XL_MAX_TERMS];
    terms[XL_WEIGHT_TERM] = at->weight;
    terms[XL_GRADIENT_TERM] = at->gradient;
    for (int i = 0; i < XL_MAX_OPTIMIZER_SLOTS; i++)
        terms[XL_FIRST_STATE_TERM + i] = at->state[i];
    for (int i = XL_GIVEN_TERMS; i < expression->count; i++)
        terms[i] = xl_evaluate_term(&expression->rules[i], terms, scalars);
    for (int i = 0; i < XL_MAX_OPTIMIZER_SLOTS; i++)
        at->state[i] = terms[expression->state[i]];
    at->weight = terms[expression->weight];
}
XL_BLOCK_KERNEL(composed_update, float, XL_KEEPS_WEIGHTS | XL_KEEPS_STATE)

#endif
