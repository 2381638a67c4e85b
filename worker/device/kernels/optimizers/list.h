// The kernels of the optimizers and clippers.
#pragma once

#include "worker/device/kernels/composed_update.h"
#include "worker/device/kernels/optimizers/adadelta.h"
#include "worker/device/kernels/optimizers/adafactor.h"
#include "worker/device/kernels/optimizers/adagrad.h"
#include "worker/device/kernels/optimizers/adam.h"
#include "worker/device/kernels/optimizers/adamax.h"
#include "worker/device/kernels/optimizers/asgd.h"
#include "worker/device/kernels/optimizers/lamb.h"
#include "worker/device/kernels/optimizers/lars.h"
#include "worker/device/kernels/optimizers/muon.h"
#include "worker/device/kernels/optimizers/nadam.h"
#include "worker/device/kernels/optimizers/norms.h"
#include "worker/device/kernels/optimizers/rmsprop.h"
#include "worker/device/kernels/optimizers/rprop.h"
#include "worker/device/kernels/optimizers/sgd.h"
#include "worker/device/kernels/optimizers/sparse_adam.h"
#include "worker/device/kernels/optimizers/vector_sum.h"

#define XL_OPTIMIZER_KERNELS(X) \
    X(adadelta)                 \
    X(adafactor)                \
    X(adafactor_direction)      \
    X(adafactor_measure)        \
    X(adagrad)                  \
    X(adam)                     \
    X(adamax)                   \
    X(asgd)                     \
    X(axis_sums)                \
    X(composed_update)          \
    X(lamb)                     \
    X(lamb_measure)             \
    X(lars)                     \
    X(lars_measure)             \
    X(mark_rows)                \
    X(muon)                     \
    X(muon_factor)              \
    X(muon_measure)             \
    X(muon_normalise)           \
    X(nadam)                    \
    X(rmsprop)                  \
    X(row_norms)                \
    X(rprop)                    \
    X(segment_sums)             \
    X(sgd)                      \
    X(sparse_adam)              \
    X(vector_sum)
