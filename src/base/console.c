#include "base/console.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "base/text.h"
#include "base/units.h"

enum { PROGRESS_DELAY_MS = 400, PROGRESS_PERIOD_MS = 100, WIDEST_PROSE = 100 };

/* Guarded by stderr's own lock. */
static struct {
    int64_t next_draw_ms; /* 0 when no work is under way */
    bool is_drawn;
} progress;

static bool is_capable_terminal(FILE *out)
{
    const char *terminal = getenv("TERM");
    return isatty(fileno(out)) && terminal && strcmp(terminal, "dumb") != 0;
}

bool console_has_colour(FILE *out)
{
    const char *no_colour = getenv("NO_COLOR");
    return !(no_colour && *no_colour) && is_capable_terminal(out);
}

const char *console_style(enum console_style style)
{
    static const char *const sequences[] = {
        [STYLE_PLAIN] = "\033[0m", [STYLE_BOLD] = "\033[1m",   [STYLE_FAINT] = "\033[2m",
        [STYLE_RED] = "\033[31m",  [STYLE_GREEN] = "\033[32m", [STYLE_YELLOW] = "\033[33m",
    };
    return sequences[style];
}

size_t console_width(FILE *out)
{
    if (!isatty(fileno(out)))
        return SIZE_MAX;
    struct winsize size;
    return ioctl(fileno(out), TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

bool console_has_unicode(void)
{
    static const char *const variables[] = {"LC_ALL", "LC_CTYPE", "LANG", NULL};
    for (const char *const *variable = variables; *variable; variable++) {
        const char *locale = getenv(*variable);
        if (locale && *locale)
            return strcasestr(locale, "utf-8") || strcasestr(locale, "utf8");
    }
    return false;
}

bool console_flush(FILE *out, struct error *error)
{
    int earlier_cause = errno;
    bool flushed = fflush(out) == 0;
    if (flushed && !ferror(out))
        return true;
    int cause = flushed ? earlier_cause : errno;
    if (cause == EPIPE)
        return error_set(error, "%s", "");
    if (cause == ENOSPC || cause == EDQUOT || cause == EFBIG)
        return error_set(error, "cannot write the output: the disk is full; free some space or "
                                "send the output elsewhere");
    return error_set(error, "cannot write the output; check where it is sent");
}

static void erase_progress(void)
{
    flockfile(stderr);
    if (progress.is_drawn)
        fputs("\r\033[K", stderr);
    progress.is_drawn = false;
    funlockfile(stderr);
}

static void write_styled(FILE *out, enum console_style style, const char *text, size_t size)
{
    bool is_styled = style != STYLE_PLAIN && console_has_colour(out);
    if (is_styled)
        fputs(console_style(style), out);
    text_write_escaped(out, text, size);
    if (is_styled)
        fputs(console_style(STYLE_PLAIN), out);
}

/* A number stays with its unit. */
static size_t word_size(const char *text)
{
    size_t size = strcspn(text, " ");
    if (size > 0 && text[size] && isdigit((unsigned char)text[size - 1]))
        size += 1 + strcspn(text + size + 1, " ");
    return size;
}

/* The size of the words that fit on one line; at least one word. */
static size_t words_that_fit(const char *text, size_t width)
{
    size_t fitting = word_size(text);
    while (text[fitting]) {
        size_t next = fitting + 1 + word_size(text + fitting + 1);
        if (text_width(text, next) > width)
            break;
        fitting = next;
    }
    return fitting;
}

__attribute__((format(printf, 4, 0))) static void
write_lines(FILE *out, enum console_style style, size_t width, const char *format, va_list values)
{
    char *text;
    erase_progress();
    if (vasprintf(&text, format, values) < 0) {
        fputs("(out of memory)\n", out);
        return;
    }
    const char *rest = text;
    do {
        size_t size = width == SIZE_MAX ? strlen(rest) : words_that_fit(rest, width);
        write_styled(out, style, rest, size);
        fputc('\n', out);
        rest += size + strspn(rest + size, " ");
    } while (*rest);
    free(text);
}

__attribute__((format(printf, 2, 0))) static void write_message(bool is_warning, const char *format,
                                                                va_list values)
{
    /* Keeps the order of the two streams where they share a pipe. */
    fflush(stdout);
    flockfile(stderr);
    erase_progress();
    fputs("heapdb: ", stderr);
    if (is_warning)
        write_styled(stderr, STYLE_YELLOW, "warning: ", strlen("warning: "));
    write_lines(stderr, STYLE_PLAIN, SIZE_MAX, format, values);
    funlockfile(stderr);
}

void console_note(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    write_message(false, format, values);
    va_end(values);
}

void console_warn(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    write_message(true, format, values);
    va_end(values);
}

void console_line(FILE *out, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    write_lines(out, STYLE_PLAIN, SIZE_MAX, format, values);
    va_end(values);
}

void console_heading(FILE *out, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    write_lines(out, STYLE_BOLD, console_width(out), format, values);
    va_end(values);
}

void console_paragraph(FILE *out, const char *format, ...)
{
    size_t width = console_width(out);
    if (width != SIZE_MAX && width > WIDEST_PROSE)
        width = WIDEST_PROSE;
    va_list values;
    va_start(values, format);
    write_lines(out, STYLE_PLAIN, width, format, values);
    va_end(values);
}

static void draw_progress(const char *activity, uint64_t done, uint64_t total)
{
    char line[200];
    if (total > 0)
        snprintf(line, sizeof line, "%s: %.0f%%", activity,
                 done < total ? 100.0 * (double)done / (double)total : 100.0);
    else if (done > 0)
        snprintf(line, sizeof line, "%s: %s", activity, units_count((int64_t)done).text);
    else
        snprintf(line, sizeof line, "%s", activity);
    char escaped[TEXT_ESCAPE_GROWTH * sizeof line];
    size_t size = text_escape(line, strlen(line), escaped);
    size = text_shorten(escaped, size, console_width(stderr) - 1, console_has_unicode());
    fprintf(stderr, "\r%.*s\033[K", (int)size, escaped);
    progress.is_drawn = true;
}

void console_progress(const char *activity, uint64_t done, uint64_t total)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    int64_t now_ms = time.tv_sec * INT64_C(1000) + time.tv_nsec / 1000000;
    flockfile(stderr);
    if (progress.next_draw_ms == 0) {
        progress.next_draw_ms = now_ms + PROGRESS_DELAY_MS;
    } else if (now_ms >= progress.next_draw_ms) {
        progress.next_draw_ms = now_ms + PROGRESS_PERIOD_MS;
        if (is_capable_terminal(stderr))
            draw_progress(activity, done, total);
    }
    funlockfile(stderr);
}

bool console_shows_progress(void)
{
    return is_capable_terminal(stderr);
}

void console_progress_end(void)
{
    flockfile(stderr);
    erase_progress();
    progress.next_draw_ms = 0;
    funlockfile(stderr);
}
