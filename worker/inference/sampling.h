// Chooses the next token from its logits.
#pragma once

#include "core/random.h"

// The logits must be finite. Temperature 0 takes the likeliest token. Otherwise the draw is among
// the `top_k` likeliest, and any that tie with the last of those.
int32_t xl_sample_token(const float *logits, int64_t count, double temperature, int64_t top_k,
                        xl_draw draw);
// Of the `top_k` likeliest tokens, how few have `top_p` of their probability together.
int64_t xl_count_nucleus(const float *logits, int64_t count, double temperature, int64_t top_k,
                         double top_p);
