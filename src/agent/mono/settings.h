/* How SGen was set up. Mono does not tell, so this reads what it was given. */
#ifndef HEAPDB_AGENT_MONO_SETTINGS_H
#define HEAPDB_AGENT_MONO_SETTINGS_H

#include <stdbool.h>
#include <stdint.h>

struct settings {
    bool is_concurrent;
    bool has_parallel_workers;
    uint64_t max_heap_bytes; /* with the nursery; 0 for no limit */
    uint64_t nursery_bytes;
};

/* Once, at start-up: the program may change its environment later. */
void settings_learn(void);
struct settings settings_read(void);

#endif
