/* What /proc tells of the GC's own threads, which the runtime names. */
#ifndef HEAPDB_CORECLR_GC_THREADS_H
#define HEAPDB_CORECLR_GC_THREADS_H

#include <stdbool.h>
#include <stdint.h>

struct gc_threads {
    int server_count, background_count;
    bool is_background_awake;
    uint64_t background_switches; /* grows whenever one of them has run */
};

bool gc_threads_read(struct gc_threads *threads);

#endif
