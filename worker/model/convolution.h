// A convolution as architectures add it.
#pragma once

#include "worker/model/layer.h"

typedef struct {
    int64_t out_channels, kernel, padding;
    int64_t stride, groups; // 0 stands for 1
    bool bias;              // which starts as zeros
    xl_initial_values initial;
} xl_conv2d_settings;

// Declares NAME.weight and NAME.bias. The caller has checked that the kernel fits `x`, which is
// [batch, channels, height, width].
xl_tensor *xl_add_conv2d(xl_graph *graph, const char *name, xl_tensor *x,
                         xl_conv2d_settings settings);
