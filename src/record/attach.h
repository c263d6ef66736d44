/* Getting a connection to an agent in a running process. The roles are in wire/rendezvous.h. */
#ifndef HEAPDB_RECORD_ATTACH_H
#define HEAPDB_RECORD_ATTACH_H

#include "record/process.h"
#include "wire/rendezvous.h"

struct attach_request {
    const struct process *process;
    const char *agent_dir; /* or NULL */
    enum agent_role role;
    int64_t patience_ns; /* how long to wait for another heapdb to leave the main slot */
};

enum attach_outcome { ATTACHED, SLOT_HAS_PROFILER, SLOT_HAS_HEAPDB };

/* On CoreCLR. `*socket` is -1 for a fence, and unless the outcome is ATTACHED. */
bool attach_agent(const struct attach_request *request, enum attach_outcome *outcome, int *socket,
                  struct error *error);

/* In a few words, why no agent can be reached in the process; or NULL. */
const char *attach_obstacle(const struct process *process);

bool attach_has_resident(const struct process *process);
/* Connects to the agent that was loaded at start-up. */
bool attach_resident(const struct process *process, int *socket, struct error *error);

#endif
