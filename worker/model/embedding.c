// Embedding.
#include "worker/model/blocks.h"

typedef struct {
    xl_object object;
    int64_t num_embeddings, embedding_dim, padding_idx;
    bool sparse;
} embedding;

static const xl_option options[] = {
    XL_INTEGER(embedding, num_embeddings, "Rows of the table; every id must be below this",
               .range = XL_POSITIVE, .required = true),
    XL_INTEGER(embedding, embedding_dim, "Size of each row", .range = XL_POSITIVE,
               .required = true),
    XL_INTEGER(embedding, padding_idx, "A row that starts as zeros and gets no gradient"),
    XL_NO_EFFECT(embedding, sparse),
    {0},
};

static xl_status settle(void *layer, xl_arena *arena) {
    embedding *self = layer;
    if (self->padding_idx == XL_UNSET)
        return XL_OK;
    if (self->padding_idx < -self->num_embeddings || self->padding_idx >= self->num_embeddings)
        return xl_fail_option(self, "padding_idx",
                              "is no row of the table: choose one below num_embeddings");
    self->padding_idx += self->padding_idx < 0 ? self->num_embeddings : 0;
    return XL_OK;
}

static xl_status build(const void *layer, xl_graph *graph, xl_tensor **x) {
    const embedding *self = layer;
    XL_TRY(xl_expect_ids(self, "num_embeddings", self->num_embeddings, x));
    XL_TRY(xl_expect_rank(self, *x, 1, XL_MAX_RANK - 1, "[length, ...]"));
    const int64_t padding = xl_max(self->padding_idx, -1);
    xl_tensor *table = xl_declare_table(graph, "", self->num_embeddings, self->embedding_dim,
                                        (xl_initial_values){.std = 1, .zero_row = padding + 1});
    *x = xl_op_embedding(graph, *x, table, padding);
    return XL_OK;
}

const xl_layer_type xl_embedding_layer = {
    .component = {&xl_layer_kind, "Embedding", .help = "Looks up a learned row for each id",
                  .size = sizeof(embedding), .options = options, .settle = settle},
    .build = build,
    .takes_ids = true,
};
