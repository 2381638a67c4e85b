// Element types. Kernels include this too.
#pragma once

// Plugin API:

typedef enum {
    XL_F32,
    XL_BF16,
    XL_F16,
    XL_F64,
    XL_U8,
    XL_I8,
    XL_U16,
    XL_I16,
    XL_U32,
    XL_I32,
    XL_U64,
    XL_I64,
    XL_BOOL,
    XL_DTYPE_COUNT
} xl_dtype;
