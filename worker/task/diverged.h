// How a run that has diverged says so.
#pragma once

// Every such error gives this advice, by which a sweep tells it from other failures.
#define XL_DIVERGED_ADVICE "lower the learning rate"
