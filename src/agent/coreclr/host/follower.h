/* A follower serves some flags of WIRE_FOLLOW from the runtime's callbacks and events. Only a
 * guest follows, and for one session at a time. */
#ifndef HEAPDB_CORECLR_FOLLOWER_H
#define HEAPDB_CORECLR_FOLLOWER_H

#include <stdatomic.h>

#include "agent/coreclr/host/com.h"
#include "agent/session.h"

struct event;
struct profiler;

/* Every function may be NULL. `state` is `state_size` zeroed bytes, which cost nothing until they
 * are touched. The callbacks come between `open` and `close`. */
struct follower {
    uint32_t flags;
    size_t state_size;

    /* When a profiler is created: puts in callbacks that the list below lacks. They get the
     * `struct profiler` first, and reach their state with `follower_enter`. */
    void (*install)(com_method methods[CALLBACK_SLOT_COUNT]);
    /* In a resident agent's Initialize: the place for masks that cannot be set later. */
    void (*prepare)(struct profiler *profiler);

    /* On the session's thread, in this order. `start` sets masks and starts events; `stop` ends
     * them. Each of `close` and `stop` also follows a failure of its partner. */
    bool (*open)(void *state, struct profiler *profiler, struct session *session);
    bool (*start)(void *state);
    void (*tick)(void *state);
    void (*stop)(void *state);
    void (*close)(void *state);

    /* Every event of the profiler's EventPipe sessions, once for each session that enables it.
     * A guest always has one session with EVENT_KEYWORD_GC at level 4. */
    void (*event)(void *state, const struct event *event);
    /* With MONITOR_BASIC_GC. A background collection finishes twice: see background_gc.h. */
    void (*gc_started)(void *state, int generation);
    void (*gc_finished)(void *state, uint64_t time_ns);
    void (*module_loaded)(void *state, uintptr_t module);
    /* Before the sessions forget its classes. */
    void (*module_unloading)(void *state, uintptr_t module);
};

enum { FOLLOWER_COUNT = 2 };
/* In follower_list.c */
extern const struct follower *const all_followers[FOLLOWER_COUNT];
extern const struct follower collections_follower, tracing_follower;

struct followers {
    _Atomic(struct session *) session;
    bool went_deaf; /* known by the time of `stop` */
    struct {
        _Atomic(void *) state;
        atomic_int users;
        char padding[64]; /* so that the seats' counters share no cache line */
    } seats[FOLLOWER_COUNT];
};

/* Returns the follower's state, which holds until `follower_leave`; or NULL, with nothing to
 * leave, when it is not following. Takes no lock. */
void *follower_enter(struct profiler *profiler, const struct follower *follower);
void follower_leave(struct profiler *profiler, const struct follower *follower);

#define FOLLOWERS_CALL(profiler, callback, ...)                                                    \
    for (size_t at = 0; at < FOLLOWER_COUNT; at++) {                                               \
        const struct follower *each = all_followers[at];                                           \
        void *state = each->callback ? follower_enter(profiler, each) : NULL;                      \
        if (state) {                                                                               \
            each->callback(state, __VA_ARGS__);                                                    \
            follower_leave(profiler, each);                                                        \
        }                                                                                          \
    }

void followers_install(com_method methods[CALLBACK_SLOT_COUNT]);
void followers_prepare(struct profiler *profiler);

/* For `struct runtime`. */
bool followers_start(struct session *session, uint32_t flags);
void followers_tick(struct session *session);
void followers_stop(struct session *session);

#endif
