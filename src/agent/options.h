/* The options of an agent that is loaded at start-up; see wire/rendezvous.h. */
#ifndef HEAPDB_AGENT_OPTIONS_H
#define HEAPDB_AGENT_OPTIONS_H

#include <stdbool.h>
#include <stdint.h>

struct agent_options {
    bool wait;
    uint64_t wait_seconds; /* 0: for as long as it takes */
    char connect[96];      /* empty: call nobody */
    bool alloc, alloc_exact;
};

/* Reads the environment, then `more`, which may be NULL. An unknown option is passed over, as an
 * agent has nowhere to complain. */
struct agent_options agent_options_read(const char *more);

#endif
