/* How SGen was set up. Mono does not tell, so this reads what it was given. */
#ifndef HEAPDB_AGENT_MONO_SETTINGS_H
#define HEAPDB_AGENT_MONO_SETTINGS_H

#include <stdbool.h>

struct settings {
    bool is_concurrent;
    bool has_parallel_workers;
};

/* Once, at start-up: the program may change its environment later. */
void settings_learn(void);
struct settings settings_read(void);

#endif
