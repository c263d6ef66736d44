/* Reading the small text files of /proc and of control groups. */
#ifndef HEAPDB_BASE_PROC_FILES_H
#define HEAPDB_BASE_PROC_FILES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* Returned by value, so `proc_path(pid, "maps").text` can stand in an argument list. */
struct proc_path {
    char text[64];
};
struct proc_path proc_path(pid_t pid, const char *name);

/* The whole file and a NUL, which the caller frees; or NULL, with errno set. `size` may be NULL. */
char *proc_read(const char *path, size_t *size);
/* What follows `key` on the line that starts with it, or NULL. Takes NULL. */
const char *proc_field(const char *text, const char *key);
/* The number there, or -1. */
int64_t proc_number(const char *text, const char *key);
/* The same, straight from a file; "" is the key of its first line. */
int64_t proc_file_number(const char *path, const char *key);

/* Whether the process is in our own namespace of that kind ("ns/net"); true when unknown. */
bool proc_shares_namespace(pid_t pid, const char *kind);

/* Opens a path as the process would resolve it, with links kept inside its root. */
int proc_open_as_seen_by(pid_t pid, const char *path, int flags);

#endif
