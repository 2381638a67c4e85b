// The memory plan: buffers share a place only if they are never in use together.
#include "tests/unit/support.h"
#include "worker/graph/memory_plan.h"

enum { BUFFERS = 60, CALLS = 40 };

static xl_buffer *scratch(size_t bytes, int first_call, int last_call) {
    const xl_buffer buffer = {
        .bytes = bytes, .scratch = true, .first_call = first_call, .last_call = last_call};
    return xl_duplicate(test_arena, &buffer, sizeof buffer);
}

static xl_buffer *plan(xl_buffer *const *buffers, int count) {
    xl_buffer *block = XL_NEW(test_arena, xl_buffer);
    xl_plan_memory(test_arena, buffers, count, block);
    block->address = xl_alloc(test_arena, block->bytes);
    return block;
}

static size_t start_of(const xl_buffer *buffer, const xl_buffer *block) {
    return (char *)xl_address(buffer) - (char *)block->address;
}

// Half of the buffers offer to overwrite an earlier one, of which some are still in use.
static void draw_buffers(uint32_t seed, xl_buffer **buffers) {
    for (int i = 0; i < BUFFERS; i++) {
        const int first = (int)(CALLS * uniform(seed, 0, i));
        const int length = 1 + (int)(8 * uniform(seed, 1, i));
        buffers[i] = scratch(1 + (size_t)(3000 * uniform(seed, 2, i)), first, first + length);
        if (i == 0 || uniform(seed, 3, i) < 0.5f)
            continue;
        xl_buffer *earlier = buffers[(int)((float)i * uniform(seed, 4, i))];
        const bool early = uniform(seed, 5, i) < 0.3f;
        const int begin = earlier->last_call - early;
        buffers[i] = scratch(earlier->bytes, begin, begin + length);
        buffers[i]->may_overwrite = earlier;
    }
}

static void live_buffers_never_overlap(void **state) {
    for (uint32_t seed = 0; seed < 200; seed++) {
        xl_buffer *buffers[BUFFERS];
        xl_buffer lives[BUFFERS]; // planning lengthens the lives in `buffers`
        draw_buffers(seed, buffers);
        for (int i = 0; i < BUFFERS; i++)
            lives[i] = *buffers[i];
        const xl_buffer *block = plan(buffers, BUFFERS);
        for (int i = 0; i < BUFFERS; i++) {
            const size_t start = start_of(buffers[i], block);
            assert_int_equal(start % 256, 0);
            assert_true(start + lives[i].bytes <= block->bytes);
            for (int j = 0; j < i; j++) {
                const size_t other = start_of(buffers[j], block);
                const bool overlap =
                    start < other + lives[j].bytes && other < start + lives[i].bytes;
                const bool together = lives[i].first_call <= lives[j].last_call &&
                                      lives[j].first_call <= lives[i].last_call;
                const bool handed_over = start == other && lives[i].may_overwrite == buffers[j] &&
                                         lives[i].first_call == lives[j].last_call;
                if (overlap && together && !handed_over)
                    fail_msg("with seed %u, buffers %d and %d overlap", seed, j, i);
            }
        }
    }
}

static void a_chain_of_calls_needs_two_places(void **state) {
    xl_buffer *buffers[BUFFERS];
    for (int i = 0; i < BUFFERS; i++)
        buffers[i] = scratch(1024, i, i + 1);
    assert_int_equal(plan(buffers, BUFFERS)->bytes, 2048);
}

static void a_chain_of_overwrites_needs_one_place(void **state) {
    xl_buffer *buffers[BUFFERS];
    for (int i = 0; i < BUFFERS; i++) {
        buffers[i] = scratch(1024, i, i + 1);
        buffers[i]->may_overwrite = i ? buffers[i - 1] : NULL;
    }
    assert_int_equal(plan(buffers, BUFFERS)->bytes, 1024);
}

static void an_unused_buffer_takes_no_room(void **state) {
    xl_buffer *buffers[] = {scratch(4096, -1, 0), scratch(256, 0, 1)};
    assert_int_equal(plan(buffers, 2)->bytes, 256);
}

int run_memory_plan_tests(void) {
    const struct CMUnitTest memory_plan[] = {
        TEST(live_buffers_never_overlap),
        TEST(a_chain_of_calls_needs_two_places),
        TEST(a_chain_of_overwrites_needs_one_place),
        TEST(an_unused_buffer_takes_no_room),
    };
    return cmocka_run_group_tests(memory_plan, NULL, NULL);
}
