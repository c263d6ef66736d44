/* What /proc tells about a process, and finding the one that the user means. */
#ifndef HEAPDB_RECORD_PROCESS_H
#define HEAPDB_RECORD_PROCESS_H

#include <limits.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

enum runtime_kind {
    RUNTIME_NONE,
    RUNTIME_CORECLR,
    RUNTIME_MONO,
    RUNTIME_NATIVE_AOT,
    RUNTIME_HIDDEN, /* we may not look */
};

struct process {
    pid_t pid;
    pid_t inner_pid; /* in its own PID namespace */
    uid_t uid;
    gid_t gid;
    uint64_t start_ticks;
    bool is_stopped;
    bool is_forked_walker; /* the short-lived child of a --fork snapshot */

    char program[PATH_MAX];     /* as it was called */
    char assembly[PATH_MAX];    /* the entry assembly that `dotnet` or `mono` was given, or empty */
    char config_file[PATH_MAX]; /* what `dotnet` was given as --runtimeconfig, or empty */
    char name[NAME_MAX + 1]; /* of the assembly, else of the program; no folder, ".dll" or ".exe" */

    enum runtime_kind runtime;
    char runtime_version[32]; /* where its path tells; else empty */
    bool is_musl;
    char loaded_agent[PATH_MAX]; /* a CoreCLR agent that it has mapped, as /proc names it */
};

/* From /proc/PID/stat. */
struct process_stat {
    uint64_t start_ticks;
    bool is_stopped, is_zombie, is_exiting, has_fatal_signal;
    int exit_signal; /* what its parent gets at its end */
    int wait_status; /* as `wait` gives it; valid once it is exiting, and then 0 for a moment */
};

/* False when there is no such process. */
bool process_read_stat(pid_t pid, struct process_stat *stat);

/* Fails only when there is no such process. */
bool process_inspect(pid_t pid, struct process *process, struct error *error);
/* Fails, with the cause, unless it has a runtime that can hold an agent and is not stopped. */
bool process_check_recordable(const struct process *process, struct error *error);

/* Every visible process with a runtime, by pid. The caller frees the array. */
bool process_list(struct process **processes, size_t *count, struct error *error);
/* Fails when several have the name. With none, `*is_found` is false and `error` says so. */
bool process_find(const char *name, struct process *process, bool *is_found, struct error *error);

bool process_is_alive(const struct process *process);
/* The `dotnet` command itself, MSBuild, a compiler, the test console and their kin. */
bool process_is_build_tool(const struct process *process);

/* Sets `program` and the three fields after it. Each argument ends in a NUL, and one more follows.
 */
void process_set_names(struct process *process, const char *arguments, size_t size);

/* Both give text that the caller frees, or NULL. */
char *process_variable(const struct process *process, const char *name);
char *process_command_line(const struct process *process, bool with_arguments);

/* The user's name, or number. */
void process_user(const struct process *process, char *user, size_t capacity);

#endif
