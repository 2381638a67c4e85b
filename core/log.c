// Writes whole, flushed lines, so that a batch log is current and readable at any moment.
#include "core/log.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "core/secrets.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    bool enabled, muted, hides_warnings;
    xl_log_level least;
} console = {.least = XL_LOG_INFO};
static bool transient_shown;
static FILE *copy;
static char early_lines[16 * XL_MAX_MESSAGE];

void xl_log_enable(void) {
    console.enabled = true;
}

void xl_log_set_level(xl_log_level least, bool hide_warnings) {
    console.least = least;
    console.hides_warnings = hide_warnings;
}

void xl_log_mute(bool muted) {
    console.muted = muted;
}

void xl_log_copy_to(FILE *file) {
    pthread_mutex_lock(&lock);
    copy = file;
    if (copy)
        fputs(early_lines, copy);
    early_lines[0] = '\0';
    pthread_mutex_unlock(&lock);
}

static bool is_shown(xl_log_level level) {
    return level == XL_LOG_ERROR || (console.enabled && !console.muted && level >= console.least &&
                                     !(level == XL_LOG_WARNING && console.hides_warnings));
}

static void show(FILE *stream, const char *line) {
    if (transient_shown)
        fputs("\r\033[K", stdout);
    transient_shown = false;
    fflush(stdout);
    fputs(line, stream);
    fflush(stream);
}

static void write_line(xl_log_level level, const char *text) {
    static const char *const prefixes[] = {"debug: ", "",
                                           "explaunch: warning: ", "explaunch: error: "};
    xl_arena *arena = xl_arena_new();
    const char *line = xl_format(arena, "%s%s\n", prefixes[level], xl_without_secrets(arena, text));
    pthread_mutex_lock(&lock);
    if (is_shown(level))
        show(level >= XL_LOG_WARNING ? stderr : stdout, line);
    if (copy) {
        fputs(line, copy);
        fflush(copy);
    } else {
        const size_t used = strlen(early_lines);
        snprintf(early_lines + used, sizeof early_lines - used, "%s", line);
    }
    pthread_mutex_unlock(&lock);
    xl_arena_free(arena);
}

static void write_formatted(xl_log_level level, const char *format, va_list arguments) {
    if (!console.enabled || (level == XL_LOG_DEBUG && console.least != XL_LOG_DEBUG))
        return;
    char text[XL_MAX_MESSAGE];
    vsnprintf(text, sizeof text, format, arguments);
    write_line(level, text);
}

#define DEFINE_WRITER(name, level)                 \
    void name(const char *format, ...) {           \
        va_list arguments;                         \
        va_start(arguments, format);               \
        write_formatted(level, format, arguments); \
        va_end(arguments);                         \
    }
DEFINE_WRITER(xl_debug, XL_LOG_DEBUG)
DEFINE_WRITER(xl_log, XL_LOG_INFO)
DEFINE_WRITER(xl_warn, XL_LOG_WARNING)

void xl_log_error(const char *message) {
    write_line(XL_LOG_ERROR, message);
}

int xl_log_columns(void) {
    // mpirun gives a rank a pseudo-terminal even when its own output is a file, so isatty misleads.
    // Only one with a real terminal behind it has a size.
    struct winsize size;
    const char *terminal = getenv("TERM");
    if (!is_shown(XL_LOG_INFO) || (terminal && strcmp(terminal, "dumb") == 0))
        return 0;
    return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

void xl_log_transient(const char *line) {
    const int columns = xl_log_columns();
    if (columns == 0)
        return;
    pthread_mutex_lock(&lock);
    printf("\r%.*s\033[K", columns - 1, line);
    fflush(stdout);
    transient_shown = true;
    pthread_mutex_unlock(&lock);
}
