// Host transforms: their memory, and that vector code gives the bits of the plain loops.
#include <malloc.h>

#include "tests/unit/support.h"
#include "worker/data/transforms/role.h"

enum { HEIGHT = 61, WIDTH = 83 };

static xl_image noise_image(xl_image_pool *pool) {
    const xl_image image = xl_new_image(pool, XL_U8, 3, HEIGHT, WIDTH);
    for (int i = 0; i < 3 * HEIGHT * WIDTH; i++)
        ((uint8_t *)image.pixels)[i] = (uint8_t)(256 * uniform(0, 0, i));
    return image;
}

static size_t heap_bytes(void) {
    const struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

static void a_long_chain_settles_on_a_few_images_of_memory(void **state) {
    xl_object *list = configure(&xl_transform_kind,
                                "{_target_: Compose, transforms: [{_target_: RandomResizedCrop, "
                                "size: 64}, {_target_: RandAugment, num_ops: 50}, AugMix]}");
    xl_chain chain;
    assert_ok(xl_plan_chain(test_arena, list, (xl_objects){&list, 1},
                            (xl_chain_input){XL_U8, XL_SHAPE(3, HEIGHT, WIDTH)}, &chain));
    const xl_image source = noise_image(xl_new_image_pool(test_arena));
    xl_image_pool *pool = xl_new_image_pool(test_arena);
    size_t used[4] = {heap_bytes()};
    for (int round = 1; round < XL_COUNT_OF(used); round++) {
        for (uint32_t position = 0; position < 20; position++) {
            xl_clear_pool(pool);
            xl_host_sample sample = {source, .pool = pool};
            assert_ok(xl_chain_apply(&chain, (xl_draw){.sample = position}, NULL, &sample));
        }
        used[round] = heap_bytes();
    }
    assert_int_equal(used[3], used[2]);
    assert_in_range(used[3] - used[0], 0, 10 * sizeof(float) * 3 * 64 * 64);
}

// One column of one channel is too narrow for the vector code of either pass.
static void vector_code_resizes_as_the_plain_loops_do(void **state) {
    xl_image_pool *pool = xl_new_image_pool(test_arena);
    const xl_image source = noise_image(pool);
    const xl_cut cuts[] = {{{3, 5, 50, 78}, 37, 49, XL_BILINEAR, true, {0, 0, 37, 49}},
                           {{0, 0, HEIGHT, WIDTH}, 90, 13, XL_BICUBIC, true, {0, 0, 90, 13}}};
    for (int i = 0; i < XL_COUNT_OF(cuts); i++) {
        xl_cut cut = cuts[i];
        const xl_image whole = xl_cut_image(pool, &source, &cut, 1, 0, 0);
        for (int32_t value = 0; value < 3 * whole.width; value++) {
            const uint64_t mark = xl_pool_mark(pool);
            xl_host_sample plane = {source, .pool = pool};
            xl_pick_channels(&plane, &(int32_t){value % 3}, 1);
            cut.window = (xl_box){0, value / 3, cut.height, 1};
            const xl_image column = xl_cut_image(pool, &plane.image, &cut, 1, 0, 0);
            for (int y = 0; y < cut.height; y++)
                assert_int_equal(((uint8_t *)xl_image_line(&whole, y))[value],
                                 *(uint8_t *)xl_image_line(&column, y));
            xl_pool_release(pool, mark, NULL, NULL);
        }
    }
}

int run_transforms_tests(void) {
    const struct CMUnitTest transforms[] = {
        TEST(a_long_chain_settles_on_a_few_images_of_memory),
        TEST(vector_code_resizes_as_the_plain_loops_do),
    };
    return cmocka_run_group_tests(transforms, NULL, NULL);
}
