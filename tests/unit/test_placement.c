// Places ranks on a synthetic machine: two sockets, each with eight cores and four GPUs. Core c has
// the hyperthreads c and c + 16, as Linux numbers them.
#include "launcher/placement.h"
#include "tests/unit/support.h"

enum { MAX_RANKS = 20 };

#define EVERYTHING "0-31"
#define SOCKET_0 "0-7,16-23"
#define SOCKET_1 "8-15,24-31"
#define ALL_GPUS "01234567"

typedef struct {
    const char *allowed;
    const char *visible; // a digit for each GPU, in the order of the rank's device numbers
} rank_setting;

static hwloc_topology_t topology;
static rank_setting settings[MAX_RANKS];
static xl_placement placed[MAX_RANKS];

static int load_topology(void **state) {
    return hwloc_topology_init(&topology) ||
           hwloc_topology_set_synthetic(topology, "package:2 core:8 pu:2(indexes=2*16:1*2)") ||
           hwloc_topology_load(topology);
}

static int destroy_topology(void **state) {
    hwloc_topology_destroy(topology);
    return 0;
}

static hwloc_cpuset_t processors(const char *list) {
    hwloc_cpuset_t set = xl_new_bitmap(test_arena);
    assert_int_equal(hwloc_bitmap_list_sscanf(set, list), 0);
    return set;
}

// The ranks take the given settings in turn.
static xl_status place(int ranks, bool share_gpu, const rank_setting *turns, int turn_count) {
    xl_rank_view *views = XL_NEW_ARRAY(test_arena, xl_rank_view, ranks);
    for (int rank = 0; rank < ranks; rank++) {
        settings[rank] = turns[rank % turn_count];
        xl_gpus *gpus = XL_NEW(test_arena, xl_gpus);
        views[rank] = (xl_rank_view){processors(settings[rank].allowed), gpus};
        for (const char *gpu = settings[rank].visible; *gpu; gpu++) {
            views[rank].near_gpu[gpus->count] = processors(*gpu < '4' ? SOCKET_0 : SOCKET_1);
            gpus->items[gpus->count++].uuid[15] = *gpu;
        }
    }
    return xl_place_ranks(test_arena, topology, views, ranks, share_gpu, placed);
}
#define PLACE(ranks, share_gpu, ...)                       \
    place(ranks, share_gpu, (rank_setting[]){__VA_ARGS__}, \
          XL_COUNT_OF(((rank_setting[]){__VA_ARGS__})))

static void assert_gpus(const char *expected) {
    char taken[MAX_RANKS + 1] = "";
    for (int rank = 0; expected[rank]; rank++) {
        assert_in_range(placed[rank].gpu, 0, strlen(settings[rank].visible) - 1);
        taken[rank] = settings[rank].visible[placed[rank].gpu];
    }
    assert_string_equal(taken, expected);
}

static void assert_cores(int rank, const char *expected, int threads) {
    char list[128];
    hwloc_bitmap_list_snprintf(list, sizeof list, placed[rank].cpus);
    assert_string_equal(list, expected);
    assert_int_equal(placed[rank].threads, threads);
}

static void unbound_ranks_get_whole_cores_beside_their_gpus(void **state) {
    assert_ok(PLACE(8, false, {EVERYTHING, ALL_GPUS}));
    assert_gpus(ALL_GPUS);
    for (int rank = 0; rank < 8; rank++) {
        const int core = 2 * rank;
        assert_cores(rank,
                     xl_format(test_arena, "%d-%d,%d-%d", core, core + 1, core + 16, core + 17), 2);
        assert_int_equal(placed[rank].sharers, 1);
    }
}

static void ranks_bound_to_sockets_take_the_gpus_there(void **state) {
    assert_ok(PLACE(8, false, {SOCKET_0, ALL_GPUS}, {SOCKET_1, ALL_GPUS}));
    assert_gpus("04152637");
    assert_cores(1, "8-9,24-25", 2);
    assert_cores(6, "6-7,22-23", 2);
}

static void ranks_bound_to_cores_keep_them(void **state) {
    assert_ok(PLACE(2, false, {"9,25", ALL_GPUS}, {"3", ALL_GPUS}));
    assert_gpus("40");
    assert_cores(0, "9,25", 1);
    assert_cores(1, "3", 1);
}

static void a_restricted_cpuset_takes_near_gpus_first(void **state) {
    assert_ok(PLACE(6, false, {"10-15", ALL_GPUS}));
    assert_gpus("456701");
    for (int rank = 0; rank < 6; rank++)
        assert_cores(rank, xl_format(test_arena, "%d", 10 + rank), 1);
}

static void an_uneven_cpuset_is_split_by_locality(void **state) {
    assert_ok(PLACE(2, false, {"0-1,8-11", "0"}, {"0-1,8-11", "4"}));
    assert_cores(0, "0-1", 2);
    assert_cores(1, "8-11", 4);
}

static void each_task_may_see_one_gpu(void **state) {
    assert_ok(PLACE(3, false, {EVERYTHING, "5"}, {EVERYTHING, "2"}, {EVERYTHING, "7"}));
    assert_gpus("527");
    assert_cores(0, "8-11,24-27", 4);
    assert_cores(1, SOCKET_0, 8);
    assert_cores(2, "12-15,28-31", 4);
}

static void device_numbers_may_differ_between_ranks(void **state) {
    assert_ok(PLACE(3, false, {EVERYTHING, "012"}, {EVERYTHING, "102"}, {EVERYTHING, "0"}));
    assert_gpus("120");
}

static void two_ranks_on_one_uuid_are_refused(void **state) {
    assert_refused(PLACE(2, false, {SOCKET_0, "3"}, {SOCKET_1, "3"}),
                   "2 ranks on one host have only 1 GPU between them");
}

static void too_many_ranks_are_refused(void **state) {
    assert_refused(PLACE(9, false, {EVERYTHING, ALL_GPUS}), "9 ranks on one host have only 8 GPUs");
}

static void shared_gpus_are_loaded_evenly(void **state) {
    assert_ok(PLACE(5, true, {EVERYTHING, "04"}));
    assert_gpus("04040");
    for (int rank = 0; rank < 5; rank++)
        assert_int_equal(placed[rank].sharers, rank % 2 ? 2 : 3);
    assert_ok(PLACE(3, true, {EVERYTHING, "6"}));
    assert_gpus("666");
}

static void cpu_ranks_split_the_cores(void **state) {
    assert_ok(PLACE(1, false, {EVERYTHING, ""}));
    assert_cores(0, EVERYTHING, 16);
    assert_ok(PLACE(2, false, {EVERYTHING, ""}));
    assert_cores(0, SOCKET_0, 8);
    assert_cores(1, SOCKET_1, 8);
    assert_int_equal(placed[1].gpu, -1);
    assert_int_equal(placed[1].sharers, 2);
}

// A step takes as long as its slowest rank, so a spare core adds no thread.
static void an_uneven_split_gives_equal_threads(void **state) {
    assert_ok(PLACE(3, false, {EVERYTHING, ""}));
    assert_cores(0, "0-5,16-21", 5);
    assert_cores(1, "6-10,22-26", 5);
    assert_cores(2, "11-15,27-31", 5);
}

static void more_ranks_than_cores_share_them_all(void **state) {
    assert_ok(PLACE(3, false, {"4-5,20-21", ""}));
    for (int rank = 0; rank < 3; rank++)
        assert_cores(rank, "4-5,20-21", 1);
}

int run_placement_tests(void) {
    const struct CMUnitTest placement[] = {
        TEST(unbound_ranks_get_whole_cores_beside_their_gpus),
        TEST(ranks_bound_to_sockets_take_the_gpus_there),
        TEST(ranks_bound_to_cores_keep_them),
        TEST(a_restricted_cpuset_takes_near_gpus_first),
        TEST(an_uneven_cpuset_is_split_by_locality),
        TEST(each_task_may_see_one_gpu),
        TEST(device_numbers_may_differ_between_ranks),
        TEST(two_ranks_on_one_uuid_are_refused),
        TEST(too_many_ranks_are_refused),
        TEST(shared_gpus_are_loaded_evenly),
        TEST(cpu_ranks_split_the_cores),
        TEST(an_uneven_split_gives_equal_threads),
        TEST(more_ranks_than_cores_share_them_all),
    };
    return cmocka_run_group_tests(placement, load_topology, destroy_topology);
}
