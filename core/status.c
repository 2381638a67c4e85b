// Keeps each thread's latest error message.
#include "core/status.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static thread_local char message[XL_MAX_MESSAGE];

static void set_message(const char *format, va_list arguments) {
    char text[XL_MAX_MESSAGE]; // the arguments may point into `message`
    vsnprintf(text, sizeof text, format, arguments);
    memcpy(message, text, sizeof message);
}

void xl_set_error(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    set_message(format, arguments);
    va_end(arguments);
}

void xl_set_system_error(const char *format, ...) {
    const char *cause = strerror(errno);
    va_list arguments;
    va_start(arguments, format);
    set_message(format, arguments);
    va_end(arguments);
    xl_set_error("%s: %s", message, cause);
}

const char *xl_error_message(void) {
    return message;
}
