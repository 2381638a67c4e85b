// Changes one value of a JSON text, or else leaves the bytes to libFuzzer.
#include "tests/fuzz/mutators.h"

#include <endian.h>

#include "tests/fuzz/support.h"

static json_t *odd_value(unsigned *seed) {
    static const char *const values[] = {"null",
                                         "true",
                                         "false",
                                         "[]",
                                         "{}",
                                         "\"\"",
                                         "0",
                                         "-1",
                                         "1",
                                         "0.5",
                                         "1e308",
                                         "-1e308",
                                         "2147483647",
                                         "4294967296",
                                         "9223372036854775807",
                                         "-9223372036854775808"};
    return json_loads(values[rand_r(seed) % XL_COUNT_OF(values)], JSON_DECODE_ANY, NULL);
}

static json_t *changed_text(const char *text) {
    char buffer[256];
    const size_t size = strnlen(text, sizeof buffer);
    memcpy(buffer, text, size);
    return json_stringn(buffer, LLVMFuzzerMutate((uint8_t *)buffer, size, sizeof buffer));
}

static json_t *changed(json_t *value, unsigned *seed);

static json_t *changed_object(json_t *object, unsigned *seed) {
    void *entry = json_object_iter(object);
    for (size_t skipped = rand_r(seed) % json_object_size(object); skipped > 0; skipped--)
        entry = json_object_iter_next(object, entry);
    const int action = rand_r(seed) % 16;
    json_t *name = action == 0 ? changed_text(json_object_iter_key(entry)) : NULL;
    json_t *value = json_object_iter_value(entry);
    if (name)
        json_object_set_new(object, json_string_value(name), json_deep_copy(value));
    else if (action == 1)
        json_object_del(object, json_object_iter_key(entry));
    else
        json_object_iter_set_new(object, entry, changed(value, seed));
    json_decref(name);
    return json_incref(object);
}

static json_t *changed_array(json_t *array, unsigned *seed) {
    const size_t index = rand_r(seed) % json_array_size(array);
    json_t *item = json_array_get(array, index);
    const int action = rand_r(seed) % 8;
    if (action == 0)
        json_array_append_new(array, json_deep_copy(item));
    else if (action == 1)
        json_array_remove(array, index);
    else
        json_array_set_new(array, index, changed(item, seed));
    return json_incref(array);
}

// A new reference, or NULL.
static json_t *changed(json_t *value, unsigned *seed) {
    if (json_object_size(value) && rand_r(seed) % 32)
        return changed_object(value, seed);
    if (json_array_size(value) && rand_r(seed) % 16)
        return changed_array(value, seed);
    if (json_is_string(value) && rand_r(seed) % 4)
        return changed_text(json_string_value(value));
    if (!json_is_integer(value) || rand_r(seed) % 2)
        return odd_value(seed);
    json_int_t number = json_integer_value(value);
    LLVMFuzzerMutate((uint8_t *)&number, sizeof number, sizeof number);
    return json_integer(number);
}

size_t mutate_json(uint8_t *data, size_t size, size_t capacity, unsigned seed) {
    json_t *before = rand_r(&seed) % 4 ? json_loadb((const char *)data, size, 0, NULL) : NULL;
    json_t *after = before ? changed(before, &seed) : NULL;
    const size_t needed = json_dumpb(after, NULL, 0, JSON_COMPACT);
    size = needed > 0 && needed <= capacity ? json_dumpb(after, (char *)data, needed, JSON_COMPACT)
                                            : LLVMFuzzerMutate(data, size, capacity);
    json_decref(before);
    json_decref(after);
    return size;
}

size_t mutate_safetensors(uint8_t *data, size_t size, size_t capacity, unsigned seed) {
    uint64_t length = 0;
    if (size > sizeof length && rand_r(&seed) % 4)
        memcpy(&length, data, sizeof length);
    length = le64toh(length);
    if (length == 0 || length > size - sizeof length)
        return LLVMFuzzerMutate(data, size, capacity);
    // The tensors wait at the buffer's end while the header changes its length.
    uint8_t *header = data + sizeof length;
    const size_t rest = size - sizeof length - length;
    const uint8_t *tensors = memmove(data + capacity - rest, header + length, rest);
    length = mutate_json(header, length, tensors - header, seed);
    memmove(header + length, tensors, rest);
    memcpy(data, &(uint64_t){htole64(length)}, sizeof length);
    return sizeof length + length + rest;
}
