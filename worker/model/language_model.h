// The two ends of a language model, which GPT2 and Llama share.
#pragma once

#include "worker/model/blocks.h"

// Replaces `x` with its [batch, length] ids, checked against `vocab_size` and the longest sequence.
xl_status xl_expect_tokens(const void *layer, xl_graph *graph, int64_t vocab_size,
                           const char *limit_option, int64_t limit, xl_tensor **x);
// The logits of `lm_head`, whose weight is `table` itself if tied.
xl_tensor *xl_add_language_head(xl_graph *graph, xl_tensor *x, xl_tensor *table, bool tied,
                                double std);
