// The verdicts on stuck and slow ranks, also those that take a GPU or many hosts to bring about.
#include <string.h>

#include "collectives/diagnosis.h"
#include "tests/unit/support.h"

enum { RANKS = 4, TIMEOUT = 600 };
static xl_heartbeat beats[RANKS];

// Two hosts of two ranks, which have all waited for `idle` seconds.
static void stall(double idle) {
    for (int rank = 0; rank < RANKS; rank++) {
        beats[rank] = (xl_heartbeat){rank, XL_WAITING, 12, idle, .phase = "training"};
        beats[rank].host[0] = rank < 2 ? 'a' : 'b';
    }
}

static void assert_holds(const char *text, const char *phrase) {
    if (!strstr(text, phrase))
        fail_msg("'%s' lacks '%s'", text, phrase);
}

static void waiting_for_a_live_rank_is_no_hang(void **state) {
    stall(10 * TIMEOUT);
    beats[3].use = XL_COMPUTING;
    beats[3].idle = TIMEOUT - 1;
    assert_false(xl_find_stuck_rank(beats, RANKS, TIMEOUT));
    beats[3].idle = TIMEOUT;
    assert_true(xl_find_stuck_rank(beats, RANKS, TIMEOUT));
    assert_holds(xl_error_message(), "rank 3 on b is stuck at step 12, in training");
}

static void a_hung_collective_names_the_rank_furthest_behind(void **state) {
    stall(TIMEOUT);
    beats[2].step = 11;
    assert_true(xl_find_stuck_rank(beats, RANKS, TIMEOUT));
    assert_holds(xl_error_message(), "rank 2 on b is stuck at step 11");
    assert_holds(xl_error_message(), "a GPU or the network");
    assert_true(xl_find_stuck_rank(beats, 1, TIMEOUT));
    assert_holds(xl_error_message(), "for its GPU");
}

static void a_lost_host_is_one_message(void **state) {
    stall(TIMEOUT);
    beats[2].silent = TIMEOUT - 5;
    beats[3].silent = TIMEOUT - 1;
    assert_false(xl_find_silent_rank(beats, RANKS, TIMEOUT));
    beats[3].silent = TIMEOUT;
    assert_true(xl_find_silent_rank(beats, RANKS, TIMEOUT));
    assert_holds(xl_error_message(), "rank 3 on b is stuck");
    assert_holds(xl_error_message(), "1 more rank is silent");
    assert_holds(xl_error_message(), "cut off from a, which hears no other host");
}

// Over 100 steps. The arrays hold seconds of computing, waiting, data loading and saving.
static const char *verdict(xl_time_spent slowest, xl_time_spent others) {
    static char text[XL_MAX_MESSAGE];
    const xl_slowest_rank rank = {5, "b", slowest, others, 100};
    return xl_describe_slow_rank(&rank, text, sizeof text) ? text : "";
}
#define SPENT(...) ((xl_time_spent){__VA_ARGS__})

static void a_slow_rank_is_named_with_the_cause(void **state) {
    assert_string_equal(verdict(SPENT({29, 1}), SPENT({15, 15})),
                        "rank 5 on b is slow: computing takes it 290.00 ms of each 300.00 ms step, "
                        "against 150.00 ms on the other ranks");
    assert_holds(verdict(SPENT({10, 1, 19}, 58), SPENT({10, 20}, 4)), "data loading takes it 190");
}

static void an_even_job_raises_no_alarm(void **state) {
    // A small difference, a short one, and rank 0's saving.
    assert_string_equal(verdict(SPENT({29, 1}), SPENT({25, 5})), "");
    assert_string_equal(verdict(SPENT({2, 0}), SPENT({1, 1})), "");
    assert_string_equal(verdict(SPENT({11, 1, 0, 18}), SPENT({10, 20})), "");
    // A busy host that stays ahead of its GPU, and loaders that are all too slow.
    assert_string_equal(verdict(SPENT({18, 12}), SPENT({2, 28})), "");
    assert_string_equal(verdict(SPENT({10, 1, 19}, 60), SPENT({10, 20}, 57)), "");
}

int run_diagnosis_tests(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(waiting_for_a_live_rank_is_no_hang),
        cmocka_unit_test(a_hung_collective_names_the_rank_furthest_behind),
        cmocka_unit_test(a_lost_host_is_one_message),
        cmocka_unit_test(a_slow_rank_is_named_with_the_cause),
        cmocka_unit_test(an_even_job_raises_no_alarm),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
