// The one status type, and the message that explains the calling thread's latest failure.
#pragma once

// Plugin API:

// A plugin may be written in an older C.
#if defined(__cplusplus) || __STDC_VERSION__ > 201710L
#define XL_NODISCARD [[nodiscard]]
#else
#define XL_NODISCARD
#endif

// The values are the program's exit statuses.
enum XL_NODISCARD xl_status_code {
    XL_OK = 0,
    XL_FAILED = 1,
    XL_BAD_INPUT = 2,
    XL_STOPPED = 75 // early, and ready to continue
};
typedef enum xl_status_code xl_status;

#define XL_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

#define XL_TRY(call)                    \
    do {                                \
        const xl_status tried = (call); \
        if (tried != XL_OK)             \
            return tried;               \
    } while (0)

enum { XL_MAX_MESSAGE = 4096 };

// The arguments may include xl_error_message(), to add context on the way up.
XL_PRINTF(1) void xl_set_error(const char *format, ...);
// Appends the description of errno.
XL_PRINTF(1) void xl_set_system_error(const char *format, ...);
const char *xl_error_message(void);

// Macros, so that the compiler and the analyser see which status comes back.
#define xl_fail(status, ...) (xl_set_error(__VA_ARGS__), (xl_status)(status))
#define xl_fail_errno(status, ...) (xl_set_system_error(__VA_ARGS__), (xl_status)(status))
