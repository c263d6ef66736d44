/* One instance of the agent in a CoreCLR process. Several can be loaded from one mapping of the
 * library at once (wire/rendezvous.h), so all state is here and none is global. */
#ifndef HEAPDB_CORECLR_PROFILER_H
#define HEAPDB_CORECLR_PROFILER_H

#include "agent/coreclr/host/api_types.h"
#include "agent/coreclr/host/background_gc.h"
#include "agent/coreclr/host/com.h"
#include "agent/coreclr/host/events.h"
#include "agent/coreclr/host/follower.h"
#include "agent/coreclr/host/masks.h"
#include "agent/coreclr/host/modules.h"
#include "agent/coreclr/host/suspension.h"
#include "agent/coreclr/host/threads.h"
#include "agent/coreclr/snapshot/gc_walk.h"
#include "agent/resident.h"
#include "clr/layout.h"
#include "wire/rendezvous.h"

struct profiler {
    struct com_object callbacks; /* first: the runtime passes it to every callback */
    com_method callback_methods[CALLBACK_SLOT_COUNT];
    atomic_int references;

    enum agent_role role;
    struct com_object *info;
    bool api_has_frozen_heap, api_walks_heap; /* by the interfaces that `info` answers to */
    bool walks_unaided;                       /* the API has no walk, and we can do without */
    char version[24];                         /* for people; code asks the layout */
    struct clr_layout layout;                 /* the GC's part is added under `take_lock` */

    atomic_int *guest_count; /* see guest_count.h */

    /* Loaded at start-up */
    bool is_resident;
    struct agent_options options;
    atomic_int modules_loaded;

    /* Attached */
    int listener, detach_turn; /* or -1 */
    pthread_t thread;
    bool has_thread;

    atomic_bool is_shutting_down; /* no more events or collections */
    atomic_bool has_shut_down;    /* no more pauses either */

    /* Holding it keeps modules, and so their classes and methods, from being unloaded. Take it
     * before a session's naming lock. It also guards `sessions`. */
    pthread_mutex_t unload_lock;
    _Atomic uint64_t unload_count;
    _Atomic pid_t forked_child; /* see fork_walk.h */
    struct session *sessions[RESIDENT_MAX_SESSIONS];

    pthread_mutex_t take_lock; /* one snapshot at a time */

    _Atomic uintptr_t providers[SOURCE_OTHER]; /* 0 until their first event */
    _Atomic uint64_t other_event_count;
    struct masks masks;
    struct background_gc background_gc;
    struct suspension suspension;
    struct gc_walk gc_walk;
    struct modules modules;
    struct type_source types;
    struct threads threads;
    struct followers followers;
};

/* Returns NULL without memory. */
struct profiler *profiler_create(enum agent_role role);

/* In callbacks.c: fills in the callbacks other than those of the profiler's own life. */
void callbacks_install(com_method methods[CALLBACK_SLOT_COUNT]);

/* In runtime.c */
extern const struct runtime coreclr_runtime;

#endif
