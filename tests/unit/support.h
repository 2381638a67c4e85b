// What every unit test uses: cmocka, an arena for each test, and the list of groups.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "core/component.h"

// X(name) stands for run_<name>_tests, which returns the number of failures, or SKIPPED.
#define TEST_GROUPS(X)    \
    X(gradients)          \
    X(equivalence)        \
    X(random_gradients)   \
    X(random_equivalence) \
    X(cuda)               \
    X(attention)          \
    X(cuda_attention)     \
    X(coverage)           \
    X(placement)          \
    X(numbers)            \
    X(batching)           \
    X(sampling)           \
    X(tables)             \
    X(memory_plan)        \
    X(savings)            \
    X(buckets)            \
    X(diagnosis)          \
    X(config)             \
    X(tasks)              \
    X(updates)            \
    X(transforms)         \
    X(options)            \
    X(reducer)

#define DECLARE_GROUP(name) int run_##name##_tests(void);
TEST_GROUPS(DECLARE_GROUP)

enum { SKIPPED = -1 };

// Lives for one test.
extern xl_arena *test_arena;
int open_test_arena(void **state);
int free_test_arena(void **state);
#define TEST(function) cmocka_unit_test_setup_teardown(function, open_test_arena, free_test_arena)

#define assert_ok(call)                         \
    do {                                        \
        if ((call) != XL_OK)                    \
            fail_msg("%s", xl_error_message()); \
    } while (0)
void assert_refused(xl_status status, const char *part_of_message);

xl_node *parse_yaml(const char *text);
xl_object *configure(const xl_kind *kind, const char *yaml);
// In [0, 1), and a function of its arguments alone.
float uniform(uint32_t seed, uint32_t stream, int64_t index);
