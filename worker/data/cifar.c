// CIFAR10 and CIFAR100, in their binary version: records of label bytes and three planes of pixels.
#include "worker/data/source/source.h"

typedef struct {
    xl_dataset dataset;
    const char *root;
    bool train, download;
} cifar;

static const xl_option options[] = {
    XL_PATH(cifar, root, "The folder that holds the .bin files, or the one above it",
            .required = true),
    XL_FLAG(cifar, train, "The training set, or else the test set", .fallback = "true"),
    XL_DATASET_OPTIONS,
    XL_FLAG(cifar, download, "Accepted for torchvision's sake; nothing is ever downloaded",
            .neutral = true),
    {0},
};

typedef struct {
    const char *folder, *archive, *names;
    const char *const *files[2]; // of the test set, and of the training set
    int label_bytes;             // the last is the class
    int classes;
} edition;

static const edition ten = {"cifar-10-batches-bin",
                            "cifar-10-binary.tar.gz",
                            "batches.meta.txt",
                            {XL_WORDS("test_batch.bin"),
                             XL_WORDS("data_batch_1.bin", "data_batch_2.bin", "data_batch_3.bin",
                                      "data_batch_4.bin", "data_batch_5.bin")},
                            1,
                            10};
static const edition hundred = {"cifar-100-binary",
                                "cifar-100-binary.tar.gz",
                                "fine_label_names.txt",
                                {XL_WORDS("test.bin"), XL_WORDS("train.bin")},
                                2,
                                100};

static xl_status read_names(xl_arena *arena, const char *path, int count, xl_texts *names) {
    xl_bytes text;
    XL_TRY(xl_read_file(arena, path, 1 << 16, &text));
    char *rest = NULL;
    for (char *name = strtok_r((char *)text.data, "\r\n", &rest); name;
         name = strtok_r(NULL, "\r\n", &rest))
        XL_PUSH(arena, *names, name);
    if (names->count == count)
        return XL_OK;
    return xl_fail(XL_BAD_INPUT, "%s has %d names, not %d: unpack the archive again", path,
                   names->count, count);
}

static xl_status add_file(xl_arena *arena, const edition *kind, xl_piece labels,
                          xl_source *source) {
    const int64_t record_bytes = kind->label_bytes + 3 * 32 * 32;
    xl_bytes file;
    XL_TRY(xl_map_file(arena, labels.path, &file));
    const int64_t count = (int64_t)file.size / record_bytes;
    if (file.size % record_bytes)
        return xl_fail(XL_BAD_INPUT, "%s is damaged or cut short: unpack the archive again",
                       labels.path);
    const uint8_t *pixels = file.data + kind->label_bytes;
    labels.stored = (xl_stored_array){{XL_U8, XL_SHAPE(count), pixels - 1}, .stride = record_bytes};
    XL_PUSH(arena, source->targets.pieces, labels);
    XL_PUSH(arena, source->inputs.items[0].pieces,
            {{{XL_U8, XL_SHAPE(count, 3, 32, 32), pixels}, .stride = record_bytes}, labels.path});
    source->count += count;
    return XL_OK;
}

static xl_status read_files(const cifar *self, const xl_collector *collector, xl_source *source) {
    xl_arena *arena = collector->arena;
    const edition *kind = strcmp(self->dataset.object.component->name, "CIFAR10") ? &hundred : &ten;
    const char *const *files = kind->files[self->train];
    const char *folder = xl_format(arena, "%s/%s", self->root, kind->folder);
    if (!xl_file_exists(folder))
        folder = self->root;
    if (!xl_file_exists(xl_format(arena, "%s/%s", folder, files[0])))
        return xl_fail(XL_BAD_INPUT,
                       "there is no %s in %s or its %s: unpack %s there, since the Python version "
                       "is made of pickles",
                       files[0], self->root, kind->folder, kind->archive);
    xl_piece labels = {0};
    XL_TRY(read_names(arena, xl_format(arena, "%s/%s", folder, kind->names), kind->classes,
                      &labels.classes));
    XL_PUSH(arena, source->inputs, {collector->name});
    for (; *files; files++) {
        labels.path = xl_format(arena, "%s/%s", folder, *files);
        XL_TRY(add_file(arena, kind, labels, source));
    }
    return XL_OK;
}

static xl_status collect(const void *dataset, xl_collector *collector, xl_source *source) {
    return xl_blame(read_files(dataset, collector, source), dataset, "root");
}

const xl_dataset_type xl_cifar10 = {
    .component = {&xl_dataset_kind, "CIFAR10", .help = "Colour photographs, 32 x 32, in 10 classes",
                  .size = sizeof(cifar), .options = options},
    .open = xl_open_collected,
    .collect = collect,
};

const xl_dataset_type xl_cifar100 = {
    .component = {&xl_dataset_kind, "CIFAR100",
                  .help = "Colour photographs, 32 x 32, in 100 classes", .size = sizeof(cifar),
                  .options = options},
    .open = xl_open_collected,
    .collect = collect,
};
