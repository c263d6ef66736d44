/* What `collect` and `record` both take. */
#ifndef HEAPDB_RECORD_OPTIONS_H
#define HEAPDB_RECORD_OPTIONS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

struct capture_options {
    pid_t pid;          /* or 0 */
    const char *name;   /* or NULL */
    const char *output; /* NULL for NAME-PID.heapdb */
    const char *agent_dir;
    const char **metadata; /* each "KEY=VALUE" */
    size_t metadata_count;
    bool keeps_arguments;
    uint32_t take_flags;  /* of `enum wire_take_flag` */
    int64_t max_pause_ns; /* 0 for no limit */
    int64_t next_gc_wait_ns;
};

#endif
