/* The one error convention: a function returns false and leaves, in the caller's `struct error`,
 * one lower-case line that names the problem and then the cure. Only `main` exits. */
#ifndef HEAPDB_BASE_ERROR_H
#define HEAPDB_BASE_ERROR_H

#include <stdbool.h>

enum exit_status { EXIT_DONE = 0, EXIT_FAILED = 1, EXIT_USAGE = 2, EXIT_BREACH = 3 };

struct error {
    int exit_status;    /* an `enum exit_status`, or a launched program's own status */
    char message[1024]; /* empty when the status says it all */
};

/* The arguments may point into `error->message`, so a caller can add context to it. */
void error_format(struct error *error, int exit_status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Macros, so that static analysis sees the `false` in `return error_set(...)`. */
#define error_set(error, ...) (error_format(error, EXIT_FAILED, __VA_ARGS__), error_result())
#define error_usage(error, ...) (error_format(error, EXIT_USAGE, __VA_ARGS__), error_result())
#define error_no_memory(error) error_set(error, "out of memory; free some or use a larger machine")

static inline bool error_result(void)
{
    return false;
}

#endif
