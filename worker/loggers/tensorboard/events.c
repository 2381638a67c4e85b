// The field numbers are those of TensorBoard's event.proto, summary.proto and plugin_data.proto.
#include "worker/loggers/tensorboard/events.h"

#include <isa-l/crc.h>
#include <string.h>

enum { VARINT = 0, FIXED64 = 1, DELIMITED = 2, FIXED32 = 5 };

typedef struct {
    xl_arena *arena;
    uint8_t *data;
    size_t size, capacity;
} message;

static void append(message *self, const void *bytes, size_t size) {
    if (self->size + size > self->capacity || !self->data) {
        self->capacity = 2 * (self->size + size) + 32;
        uint8_t *grown = xl_alloc(self->arena, self->capacity);
        self->data = self->data ? memcpy(grown, self->data, self->size) : grown;
    }
    if (size > 0)
        memcpy(self->data + self->size, bytes, size);
    self->size += size;
}

static void append_varint(message *self, uint64_t value) {
    for (; value >= 0x80; value >>= 7)
        append(self, &(uint8_t){(uint8_t)(value | 0x80)}, 1);
    append(self, &(uint8_t){(uint8_t)value}, 1);
}

static void put_integer(message *self, int field, uint64_t value) {
    append_varint(self, field << 3 | VARINT);
    append_varint(self, value);
}

static void put_double(message *self, int field, double value) {
    append_varint(self, field << 3 | FIXED64);
    append(self, &value, sizeof value);
}

static void put_float(message *self, int field, float value) {
    append_varint(self, field << 3 | FIXED32);
    append(self, &value, sizeof value);
}

static void put_bytes(message *self, int field, const void *bytes, size_t size) {
    append_varint(self, field << 3 | DELIMITED);
    append_varint(self, size);
    append(self, bytes, size);
}

static void put_text(message *self, int field, const char *text) {
    put_bytes(self, field, text, strlen(text));
}

static void put_message(message *self, int field, message inner) {
    put_bytes(self, field, inner.data, inner.size);
}

static message holding(int field, message inner) {
    message outer = {inner.arena};
    put_message(&outer, field, inner);
    return outer;
}

static void write_checked(FILE *file, void *bytes, size_t size) {
    const uint32_t crc = ~crc32_iscsi(bytes, (int)size, ~0U);
    const uint32_t masked = (crc >> 15 | crc << 17) + 0xa282ead8U;
    fwrite(bytes, 1, size, file);
    fwrite(&masked, sizeof masked, 1, file);
}

enum { FILE_VERSION = 3, SUMMARY = 5, SESSION_LOG = 7 }; // of an Event

static void write_event(FILE *file, double time, int64_t step, int field, message contents) {
    message event = {contents.arena};
    put_double(&event, 1, time);
    put_integer(&event, 2, step);
    put_message(&event, field, contents);
    write_checked(file, &(uint64_t){event.size}, sizeof(uint64_t));
    write_checked(file, event.data, event.size);
}

void xl_write_event_header(xl_arena *arena, FILE *file, double time) {
    static const char name[] = "brain.Event:2";
    enum { STATUS = 1, START = 1 };
    message version = {arena};
    append(&version, name, strlen(name));
    write_event(file, time, 0, FILE_VERSION, version);
    message log = {arena};
    put_integer(&log, STATUS, START);
    write_event(file, time, 0, SESSION_LOG, log);
}

enum { TAG = 1, SIMPLE_VALUE = 2, TENSOR = 8, METADATA = 9 }; // of a Summary.Value

void xl_write_scalars_event(xl_arena *arena, FILE *file, const xl_row *row) {
    message summary = {arena};
    for (int i = 0; i < row->figures.count; i++) {
        message value = {arena};
        put_text(&value, TAG, row->figures.items[i].name);
        put_float(&value, SIMPLE_VALUE, (float)row->figures.items[i].value);
        put_message(&summary, 1, value);
    }
    write_event(file, row->unix_time, row->step, SUMMARY, summary);
}

static message plugin_value(const char *tag, const char *plugin, message content) {
    message data = {content.arena};
    put_text(&data, 1, plugin);
    put_message(&data, 2, content);
    message value = {content.arena};
    put_text(&value, TAG, tag);
    put_message(&value, METADATA, holding(1, data));
    return value;
}

void xl_write_text_event(xl_arena *arena, FILE *file, double time, const char *tag,
                         const char *markdown) {
    enum { DTYPE = 1, STRING_VALUE = 8, STRING_TYPE = 7 };
    message tensor = {arena};
    put_integer(&tensor, DTYPE, STRING_TYPE);
    put_text(&tensor, STRING_VALUE, markdown);
    message value = plugin_value(tag, "text", (message){arena});
    put_message(&value, TENSOR, tensor);
    write_event(file, time, 0, SUMMARY, holding(1, value));
}

static message setting(xl_arena *arena, const char *key, const json_t *given) {
    enum { NUMBER = 2, STRING = 3, BOOLEAN = 4 }; // of a google.protobuf.Value
    message value = {arena};
    if (json_is_number(given))
        put_double(&value, NUMBER, json_number_value(given));
    else if (json_is_boolean(given))
        put_integer(&value, BOOLEAN, json_is_true(given));
    else
        put_text(&value, STRING, xl_tracked_text(arena, given));
    message entry = {arena};
    put_text(&entry, 1, key);
    put_message(&entry, 2, value);
    return entry;
}

static void write_session(FILE *file, double time, const char *tag, int field, message info) {
    write_event(file, time, 0, SUMMARY,
                holding(1, plugin_value(tag, "hparams", holding(field, info))));
}

void xl_write_session_start_event(xl_arena *arena, FILE *file, double time, json_t *parameters) {
    enum { HPARAMS = 1, START_TIME = 5, SESSION_START_INFO = 3 };
    message info = {arena};
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (parameters, key, value)
        put_message(&info, HPARAMS, setting(arena, key, value));
    put_double(&info, START_TIME, time);
    write_session(file, time, "_hparams_/session_start_info", SESSION_START_INFO, info);
}

void xl_write_session_end_event(xl_arena *arena, FILE *file, double time, bool succeeded) {
    enum { STATUS = 1, END_TIME = 2, SUCCESS = 1, FAILURE = 2, SESSION_END_INFO = 4 };
    message info = {arena};
    put_integer(&info, STATUS, succeeded ? SUCCESS : FAILURE);
    put_double(&info, END_TIME, time);
    write_session(file, time, "_hparams_/session_end_info", SESSION_END_INFO, info);
}
