/* A census that books what it counts in the ledger. One thread uses a counter at a time, and
 * only on memory that stands still. Everything here may run while the world is stopped. */
#ifndef HEAPDB_CORECLR_COLLECTIONS_COUNTER_H
#define HEAPDB_CORECLR_COLLECTIONS_COUNTER_H

#include "agent/coreclr/collections/ledger.h"
#include "agent/coreclr/collections/map.h"

struct counter {
    struct census census;
    struct ledger *ledger;
    struct booking booking;
    struct com_object *info;
    const char *failure; /* why the count is wrong */
    uint64_t object_count;
    uint64_t span_bytes;  /* what the objects in spans take, with their alignment */
    uint64_t deadline_ns; /* for spans; none unless it is set after `counter_begin` */
    uint32_t steps;       /* for looking at the clock now and then */
    _Alignas(64) struct known_class entries[CACHE_SMALL];
    uint32_t numbers[CACHE_SMALL];
};

extern const char counter_is_late[];

/* Spans that several threads share out. */
struct span_queue {
    struct spans spans;
    _Atomic size_t taken;
};

/* With `info`, each class's first object is checked against the API. Give NULL while the GC marks,
 * as the API does not expect the marks. */
void counter_begin(struct counter *counter, struct ledger *ledger, struct booking booking,
                   struct com_object *info);
/* Books what was counted, and returns the failure, or NULL. */
const char *counter_end(struct counter *counter);

void counter_add_queue(struct counter *counter, struct span_queue *queue);
void counter_add_spans(struct counter *counter, struct spans spans);
void counter_add_span(struct counter *counter, struct span span);
/* Returns where the next object or free space starts. After a failure, that is CENSUS_STOPPED. */
uintptr_t counter_add_object(struct counter *counter, uintptr_t object);
/* A walk must arrive exactly at its span's end. */
void counter_check_end(struct counter *counter, struct span rest);

#endif
