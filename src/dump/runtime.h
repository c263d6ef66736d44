/* Finding CoreCLR in a process that stands still, from its memory alone. */
#ifndef HEAPDB_DUMP_RUNTIME_H
#define HEAPDB_DUMP_RUNTIME_H

#include "base/error.h"
#include "clr/layout.h"
#include "dump/process.h"

#define CORE_LIBRARY_FILE "System.Private.CoreLib.dll"

/* One of the runtime's own records of a thread. */
struct runtime_thread {
    uintptr_t address;               /* of its Thread */
    const struct dump_thread *state; /* NULL for one that has not started, or has ended */
};

struct dump_runtime {
    struct dump_process *process;
    const struct clr *clr;    /* the process's, which now has `layout` */
    struct clr_layout layout; /* with the GC's part */

    unsigned major_version;
    char version[32]; /* "10.0.12"; only "10.0" where nothing tells the rest */
    bool is_server_gc, is_single_file;

    const char *path;            /* of libcoreclr.so or a single-file app's program; may be NULL */
    struct dump_range image;     /* all of that file in memory */
    struct dump_range variables; /* all of its variables */
    struct dump_range data;      /* those of them that have no initial value */

    uintptr_t thread_list; /* where the link to the first is */
    struct runtime_thread *threads;
    size_t thread_count, thread_capacity;
};

/* Fails, with the cause, unless it is a runtime whose heap we can read. The runtime stays where it
 * is, and is to be freed after a failure too. */
bool dump_runtime_find(struct dump_runtime *runtime, struct dump_process *process,
                       struct error *error);
/* Lists the threads anew, for a process that has run since and stands still again. */
bool dump_runtime_list_threads(struct dump_runtime *runtime, struct error *error);
void dump_runtime_free(struct dump_runtime *runtime);

/* Says that a part of the runtime, such as its "GC", was not found, and why. False. */
bool dump_runtime_lacks(const struct dump_runtime *runtime, const char *what, struct error *error);

#endif
