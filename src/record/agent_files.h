/* Where the agents are installed, and getting CoreCLR's to where a process can load it. */
#ifndef HEAPDB_RECORD_AGENT_FILES_H
#define HEAPDB_RECORD_AGENT_FILES_H

#include "record/process.h"

#define AGENT_FOR_CORECLR "libheapdb-coreclr.so"
#define AGENT_FOR_MONO "libmono-profiler-heapdb.so"

/* Looks beside the running binary, then in the configured folder. The path is absolute. */
bool agent_locate(const char *library, bool is_musl, char path[PATH_MAX], struct error *error);

/* The ways to name the agent to a process, from those that leave no trace to copies. Only the
 * runtime can tell whether one works. Zero-initialise all but the first three. */
struct delivery {
    const struct process *process;
    const char *agent_dir;      /* --agent-dir, as the process sees it; or NULL */
    const char *temporary_file; /* some file in the process's temporary folder */
    char path[PATH_MAX];        /* the current way, as the process sees it */
    char installed[PATH_MAX];
    unsigned step;
    bool has_copy;
    int copy_folder;
    char obstacle[256]; /* why the last copy could not be made */
};

/* Moves on to the next way; fails, with the cure, when none is left. */
bool delivery_next(struct delivery *delivery, struct error *error);
/* Removes the current copy, unless it `is_loaded` and the process needs it again. */
void delivery_end(struct delivery *delivery, bool is_loaded);

#endif
