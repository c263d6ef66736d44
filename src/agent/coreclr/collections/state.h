/* What the files behind `record --every-gc` share; see doc/internals/collections.md.
 *
 * The GC's own locks order nearly all of it: the steps of one collection follow each other, and a
 * background collection's steps never overlap a blocking one. Where Server GC's threads work side
 * by side, each has its own `struct worker`. All of it may run while the world is stopped. */
#ifndef HEAPDB_CORECLR_COLLECTIONS_STATE_H
#define HEAPDB_CORECLR_COLLECTIONS_STATE_H

#include "agent/coreclr/collections/audit.h"
#include "agent/coreclr/collections/direct.h"
#include "agent/coreclr/collections/journal.h"
#include "agent/coreclr/host/events.h"
#include "agent/coreclr/host/profiler.h"

enum { MAX_WORKERS = 1024, MAX_SURVIVOR_SPANS = 1 << 18 };

enum {
    EVENT_RESTART_BEGIN = 7,
    EVENT_SUSPEND_END = 8,
    EVENT_SUSPEND_BEGIN = 9,
    /* u32 index, u32 count, u16 runtime, then the ranges */
    EVENT_SURVIVING_RANGES = 21, /* u64 start, size */
    EVENT_MOVED_RANGES = 22,     /* u64 old start, new start, size */
    EVENT_GENERATION_RANGE = 23, /* has the same keyword; comes as a collection starts and ends */
    EVENT_MARKED_ROOTS = 202,
    RANGES_OFFSET = 10,
};

/* As `event_u64`, for an offset that is known to lie inside the payload. */
static inline uintptr_t range_word(const struct event *event, size_t offset)
{
    uintptr_t word;
    __builtin_memcpy(&word, event->data + offset, sizeof word);
    return word;
}

/* One of the GC's threads. An event comes once for each session that asks for it, whoever owns
 * that session, so every step must be safe to repeat. */
struct worker {
    _Atomic(pthread_t) thread;
    uintptr_t last_batch;           /* the first address in its latest event of ranges */
    _Atomic int sweeping_thread_id; /* set as it goes on to sweep the young generations */
    bool has_swept;
};

struct crew {
    _Atomic size_t count;
    struct worker workers[MAX_WORKERS];
};

struct collection {
    atomic_bool is_open;
    uint32_t number;
    int generation;
    _Atomic(const char *) why_no_freed;
    _Atomic uint64_t added_ns;
    struct crew crew;
};

struct blocking {
    struct collection collection;
    struct span_queue condemned[2]; /* generations 0 and 1, to be counted while the GC marks */
    _Atomic uint64_t count_start_ns, count_end_ns;
    const char *why_no_live;       /* for this collection alone */
    _Atomic size_t survivor_count; /* may pass the capacity */
    bool is_counted, is_heard_out;
    struct audit audit;
    struct span survivors[MAX_SURVIVOR_SPANS];
};

enum background_phase {
    PHASE_MARKING,
    PHASE_SWEEPING,
    PHASE_SWEEPING_LARGE,
    PHASE_SWEPT,
    PHASE_RECOUNTING,
    PHASE_POSTED,
};

struct background {
    struct collection collection;
    _Atomic(enum background_phase) phase;
    _Atomic size_t swept_count; /* of workers */
    uint64_t suspend_ns;
    atomic_bool has_survivors;
};

enum hold_state { HOLD_OFF, HOLD_WANTED, HOLD_TAKEN };

/* See hold.c. */
struct hold {
    _Atomic(enum hold_state) state;
    _Atomic uint64_t other_suspension_ns; /* when one began that is still on; else 0 */
    atomic_bool is_ending;                /* or has failed, and will not be tried again */
    bool has_thread;
    pthread_t thread;
    int doorbell;
};

struct collections {
    struct profiler *profiler;
    struct session *session;
    uint64_t event_session;
    atomic_bool is_armed;
    uint32_t last_started, last_full_posted; /* collection numbers */

    _Atomic(const char *) why_no_live; /* NULL while the ledger has a baseline */
    uint64_t next_baseline_ns;

    struct hold hold;
    struct background background;
    struct blocking blocking;
    struct frozen_marks frozen;
    struct large_runs large;
    struct heap_map map;
    struct ledger ledger;
    struct journal journal;
    struct counter counters[MAX_WORKERS]; /* by worker; the first ones also serve a lone thread */
};

/* --- books.c --- */

void collection_reset(struct collection *collection, uint32_t number, int generation);
/* Writes the collection to the journal. `freed` is the column that it filled. */
void collection_post(struct collections *all, struct collection *collection, enum column freed,
                     const char *why_no_live);
/* Takes NULL, which is no failure. The collection then has no freed figures, and none has live ones
 * until the next baseline. */
void collection_fail(struct collections *all, struct collection *collection, const char *why);

/* The calling thread's place, or NULL. */
struct worker *crew_find(struct crew *crew);
/* NULL when the crew is full. */
struct worker *crew_join(struct crew *crew);
/* Whether the worker has not had this event of ranges yet. */
bool worker_accepts(struct worker *worker, const struct event *event);

/* For a lone thread. Each returns why it failed, or NULL. */
const char *books_read_map(struct collections *all, bool is_between_collections);
const char *books_count(struct collections *all, struct spans spans, struct booking booking);
const char *books_count_until(struct collections *all, struct spans spans, struct booking booking,
                              uint64_t deadline_ns);
const char *books_add_large(struct collections *all, enum column from);
const char *books_add_born_old(struct collections *all); /* large, pinned and frozen */
/* Counts the old generations if the ledger lacks them. No background collection may be running. */
void books_ensure_baseline(struct collections *all, bool is_full_collection);

/* --- blocking.c --- */

void blocking_start(struct collections *all, uint32_t number, int generation, enum gc_type type);
/* For one that was announced as a background collection, and is already marking. */
void blocking_take_over(struct collections *all, const struct collection *announced);
void blocking_on_event(struct collections *all, const struct event *event);
/* At its last callback, and then at its last event. */
void blocking_finish(struct collections *all);
void blocking_post(struct collections *all);

/* --- background.c --- */

void background_start(struct collections *all, uint32_t number);
void background_on_event(struct collections *all, const struct event *event);
void background_on_private_event(struct collections *all, const struct event *event);
/* For EventPipe's own events, which it raises as it ends a session. */
void background_on_session_end(struct collections *all);
/* For the end of any collection of generation 2. */
void background_end(struct collections *all, uint32_t number);
bool background_is_sweeping_large(const struct collections *all);

/* --- hold.c --- */

/* On the session's thread. */
bool hold_open(struct collections *all);
void hold_close(struct collections *all);

void hold_request(struct hold *hold);
/* On a background thread that is about to sweep the young generations. */
void hold_await(struct collections *all, struct worker *worker);
void hold_on_event(struct collections *all, const struct event *event);

#endif
