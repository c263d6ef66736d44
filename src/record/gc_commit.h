/* How much memory CoreCLR's GC has committed, which is what its limit counts. This reads the
 * process's mappings, and so costs it no pause and no collection. */
#ifndef HEAPDB_RECORD_GC_COMMIT_H
#define HEAPDB_RECORD_GC_COMMIT_H

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

enum { MAX_GC_RESERVATIONS = 8 };

struct gc_reservations {
    struct address_range {
        uint64_t start, end;
    } ranges[MAX_GC_RESERVATIONS];
    size_t count;
};

/* Once: under a limit, the GC reserves all of its addresses at start-up. */
void gc_commit_find(pid_t pid, int64_t limit_bytes, struct gc_reservations *reservations);
/* -1 when none were found, or the process is gone. */
int64_t gc_commit_bytes(pid_t pid, const struct gc_reservations *reservations);

#endif
