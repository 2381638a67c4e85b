// Writes whole, flushed lines, so that a batch log is current and readable at any moment.
#include "core/log.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

static bool enabled;
static bool transient_shown;
static FILE *copy;
static char early_lines[XL_MAX_MESSAGE];

void xl_log_enable(void) {
    enabled = true;
}

void xl_log_copy_to(FILE *file) {
    copy = file;
    if (copy)
        fputs(early_lines, copy);
    early_lines[0] = '\0';
}

static void erase_transient(void) {
    if (transient_shown)
        fputs("\r\033[K", stdout);
    transient_shown = false;
}

static void write_line(FILE *console, const char *prefix, const char *line) {
    erase_transient();
    fflush(stdout);
    fprintf(console, "%s%s\n", prefix, line);
    fflush(console);
    if (copy) {
        fprintf(copy, "%s%s\n", prefix, line);
        fflush(copy);
    } else {
        const size_t used = strlen(early_lines);
        snprintf(early_lines + used, sizeof early_lines - used, "%s%s\n", prefix, line);
    }
}

void xl_log(const char *format, ...) {
    if (!enabled)
        return;
    char line[XL_MAX_MESSAGE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    write_line(stdout, "", line);
}

void xl_log_error(const char *message) {
    write_line(stderr, "explaunch: error: ", message);
}

int xl_log_columns(void) {
    // mpirun gives a rank a pseudo-terminal even when its own output is a file, so isatty misleads.
    // Only one with a real terminal behind it has a size.
    struct winsize size;
    const char *terminal = getenv("TERM");
    if (!enabled || (terminal && strcmp(terminal, "dumb") == 0))
        return 0;
    return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

void xl_log_transient(const char *line) {
    const int columns = xl_log_columns();
    if (columns == 0)
        return;
    printf("\r%.*s\033[K", columns - 1, line);
    fflush(stdout);
    transient_shown = true;
}
