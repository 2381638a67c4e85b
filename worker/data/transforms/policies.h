// The operations of automatic augmentation, and the policies that AutoAugment's paper found.
#pragma once

#include <stdint.h>

typedef enum {
    XL_UNCHANGED,
    XL_SHEAR_X,
    XL_SHEAR_Y,
    XL_TRANSLATE_X,
    XL_TRANSLATE_Y,
    XL_ROTATE,
    XL_BRIGHTNESS,
    XL_COLOR,
    XL_CONTRAST,
    XL_SHARPNESS, // the last whose magnitude has a sign
    XL_POSTERIZE,
    XL_SOLARIZE, // the last that has a magnitude
    XL_AUTOCONTRAST,
    XL_EQUALIZE,
    XL_INVERT
} xl_operation;

typedef struct {
    xl_operation operation;
    uint8_t tenths; // its chance
    uint8_t bin;    // of its magnitude, out of 10
} xl_policy_step;

enum { XL_SUBPOLICIES = 25 };

// For ImageNet, CIFAR-10 and SVHN.
extern const xl_policy_step xl_policies[3][XL_SUBPOLICIES][2];
