/* Which pending async call waits for which. A *frame* is one call of an async method. A *link* is a
 * pending task that runs no such method but passes completion on, as that of WhenAll does. */
#ifndef HEAPDB_ANALYSIS_ASYNC_GRAPH_H
#define HEAPDB_ANALYSIS_ASYNC_GRAPH_H

#include "analysis/heap.h"

/* Nodes count from 1, and 0 is none. */
struct async_node {
    uint32_t object_id;
    uint32_t waiter;     /* the first that it resumes; following these ends, also in a deadlock */
    uint32_t first_wait; /* of the list of what it waits for */
    int32_t state;       /* of a state machine; ASYNC_STATE_UNKNOWN for all else */
    bool is_frame;
    const char *method; /* of a runtime-async frame, or NULL */
};

enum { ASYNC_STATE_UNKNOWN = INT32_MIN };

struct async_wait {
    uint32_t object_id; /* a node's, or any other object that was awaited */
    uint32_t next;      /* counts from 1 */
};

struct async_graph {
    struct async_node *nodes;
    size_t node_count, node_capacity; /* node 0 is counted */
    struct async_wait *waits;
    size_t wait_count, wait_capacity; /* likewise */
    uint32_t *node_of;                /* by object id: the node that it is, or is a part of */
};

/* `heap` needs HEAP_OBJECTS. Call `async_graph_free` also after a failure. */
bool async_graph_build(const struct heap *heap, const struct graph *graph,
                       struct async_graph *waiting, struct error *error);
void async_graph_free(struct async_graph *waiting);

/* Whether an object of the class can be a frame. */
bool class_is_async_frame(const struct heap *heap, uint32_t class_id);
/* The state machine's class in the name of its box; the name itself if it is no box. */
struct label async_machine_name(const char *class);

#endif
