// Mutations that usually leave a format whole, and so get past its outer checks.
#pragma once

#include <stddef.h>
#include <stdint.h>

// Changes `data` in place, and returns its new size.
typedef size_t mutator(uint8_t *data, size_t size, size_t capacity, unsigned seed);

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);
// libFuzzer uses this one, if a target defines it.
mutator LLVMFuzzerCustomMutator;
mutator mutate_json, mutate_safetensors;
