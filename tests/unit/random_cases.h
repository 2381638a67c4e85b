// Cases whose model is a random Graph. EXPLAUNCH_TEST_SEEDS=N or FIRST-LAST chooses other seeds.
#pragma once

#include "tests/unit/op_cases.h"

// The test's arena owns it.
const op_case *random_case(uint32_t seed);

typedef struct {
    const char *name;
    void (*check)(void **);           // its state is the case
    bool (*applies)(const op_case *); // may be NULL
} case_check;

// Runs the checks, which end with a zeroed one, as one cmocka test for each seed. By default the
// seeds are those below `seeds`.
int run_on_random_cases(const char *group, const case_check *checks, uint32_t seeds);
