// Winograd's F(2x2, 3x3) for fp32 convolutions of stride 1, in all three roles: a patch of 2x2
// outputs takes 16 multiplications instead of 36. oneDNN has none for channels-last tensors.
#pragma once

#include "worker/device/cpu/kernel_table.h"
#include "worker/device/cpu/onednn.h"

// A thread takes this many patches and channels at a time, which stay in its cache.
enum { XL_WINOGRAD_PATCHES = 48, XL_WINOGRAD_CHANNELS = 64, XL_WINOGRAD_POINTS = 16 };

typedef struct {
    float *data; // [batch, height, width, channels]
    int64_t height, width, channels;
    int64_t bands, band_width; // the channels are cut into bands, of a whole number of packs
    int64_t plane;             // floats between two points of the transformed patches
} xl_winograd_image;

// An item is one run of patches for one band of the result, and for the weight's gradient, for one
// band of the source too.
typedef struct xl_winograd {
    const xl_convolution_args *args;
    // Read in patches of 4x4, and in or to patches of 2x2. For the input's gradient these are the
    // output and the input, and otherwise the other way round.
    xl_winograd_image source, result;
    int64_t pad_top, pad_left;
    xl_divisor down, across; // the patches of a sample
    int64_t patches, runs, items;
    int64_t filter_plane;
    int64_t thread_floats, weight_floats;
} xl_winograd;

bool xl_suits_winograd(const xl_cpu_kernel_table *table, const xl_call *call);
void xl_plan_winograd(xl_dnnl *library, xl_call *call);
void xl_run_winograd(const xl_cpu_kernel_table *table, const xl_dnnl *library, const xl_call *call);
