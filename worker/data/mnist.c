// MNIST and FashionMNIST, from IDX files as Debian or torchvision lays them out.
#include <string.h>

#include "worker/data/dataset.h"
#include "worker/data/idx.h"

typedef struct {
    xl_dataset dataset;
    const char *root;
    bool train, download;
} mnist;

static const xl_option options[] = {
    XL_PATH(mnist, root, "The folder that holds the IDX files, or torchvision's root",
            .required = true),
    XL_FLAG(mnist, train, "The training set, or else the test set", .fallback = "true"),
    XL_DATASET_OPTIONS,
    XL_FLAG(mnist, download, "Accepted for torchvision's sake; nothing is ever downloaded",
            .neutral = true),
    {0},
};

enum { CLASSES = 10 };
static const char *digits[CLASSES] = {"0 - zero", "1 - one", "2 - two",   "3 - three", "4 - four",
                                      "5 - five", "6 - six", "7 - seven", "8 - eight", "9 - nine"};
static const char *clothes[CLASSES] = {"T-shirt/top", "Trouser", "Pullover", "Dress", "Coat",
                                       "Sandal",      "Shirt",   "Sneaker",  "Bag",   "Ankle boot"};

static bool is_fashion(const mnist *self) {
    return strcmp(self->dataset.object.component->name, "MNIST") != 0;
}

static xl_status read_part(const mnist *self, xl_arena *arena, const char *part, int rank,
                           xl_array *array, const char **path) {
    const char *set = self->dataset.object.component->name;
    const char *name =
        xl_format(arena, "%s-%s-idx%d-ubyte", self->train ? "train" : "t10k", part, rank);
    const char *folders[] = {xl_format(arena, "%s/%s/raw", self->root, set), self->root};
    for (int i = 0; i < 4; i++) {
        *path = xl_format(arena, "%s/%s%s", folders[i / 2], name, i % 2 ? ".gz" : "");
        if (xl_file_exists(*path))
            return xl_read_idx(arena, *path, rank, array);
    }
    return xl_fail(XL_BAD_INPUT,
                   "there is no %s or %s.gz in %s or its %s/raw: put the dataset's files there%s",
                   name, name, self->root, set,
                   is_fashion(self) ? ", or use Debian's package dataset-fashion-mnist" : "");
}

static xl_status open_mnist(const void *dataset, xl_arena *arena, xl_samples *samples) {
    const char *images_path = NULL;
    XL_TRY(xl_blame(read_part(dataset, arena, "images", 3, &samples->inputs, &images_path), dataset,
                    "root"));
    XL_TRY(xl_blame(
        read_part(dataset, arena, "labels", 1, &samples->targets, &samples->targets_source),
        dataset, "root"));
    const int64_t *size = samples->inputs.shape.size;
    samples->inputs.shape = XL_SHAPE(size[0], 1, size[1], size[2]);
    samples->classes = (xl_texts){is_fashion(dataset) ? clothes : digits, CLASSES};
    return XL_OK;
}

const xl_dataset_type xl_mnist = {
    .component = {&xl_dataset_kind, "MNIST", .help = "Handwritten digits, 28 x 28, in 10 classes",
                  .size = sizeof(mnist), .options = options},
    .open = open_mnist,
};

const xl_dataset_type xl_fashion_mnist = {
    .component = {&xl_dataset_kind, "FashionMNIST",
                  .help = "Zalando's pictures of clothes, 28 x 28, in 10 classes",
                  .size = sizeof(mnist), .options = options},
    .open = open_mnist,
};
