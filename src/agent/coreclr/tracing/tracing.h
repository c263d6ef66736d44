/* Following allocations and code on CoreCLR: what the files of this folder share. */
#ifndef HEAPDB_CORECLR_TRACING_H
#define HEAPDB_CORECLR_TRACING_H

#include "agent/coreclr/host/events.h"
#include "agent/coreclr/host/profiler.h"
#include "agent/coreclr/tracing/stack.h"
#include "agent/followed.h"
#include "agent/profile_places.h"

enum { RECENT_LOAD_COUNT = 256, ENTRY_CAPACITY = 1 << 15, THREAD_SLOT_BITS = 12 };

struct recent_load {
    _Atomic uintptr_t version, start;
};

/* The first use of a precompiled method. */
struct entry {
    uint64_t time_ns, method_number;
    _Atomic uintptr_t start; /* written last; 0 while the place is free */
};

enum { OLDER_ADDRESS_COUNT = 1 << 16, OLDER_ADDRESS_WINDOW = 16, OLDER_GROUP_SIZE = 64 };

/* See older.c. */
struct older_code {
    pthread_mutex_t lock;
    /* Whether `class_of_chunk` works on this runtime. */
    enum { CHUNKS_UNCHECKED, CHUNKS_FIT, CHUNKS_DIFFER } chunks;
    bool is_unloading; /* during this look-up */
    atomic_int waiting_count;
    /* For each group of addresses. One more group is for the last windows. */
    atomic_bool may_have_waiting[OLDER_ADDRESS_COUNT / OLDER_GROUP_SIZE + 1];
    _Atomic uint64_t addresses[OLDER_ADDRESS_COUNT + OLDER_GROUP_SIZE];
};

enum { TOLD_IMAGE_COUNT = 1024 };

/* See places.c. It is used under the profiler's unload lock. */
struct places {
    /* The modules that were looked at, by a hash of their id. */
    struct told_image {
        _Atomic uintptr_t module;
        bool has_id, has_pdb;
    } images[TOLD_IMAGE_COUNT];
    /* The runtime's COR_DEBUG_IL_TO_NATIVE_MAP. */
    struct il_range {
        int32_t il_offset;
        uint32_t native_start, native_end;
    } map[WIRE_MAX_IL_OFFSETS];
    struct profile_place place;
    /* Room for a WIRE_NATIVE_CODE. */
    uint8_t code_message[WIRE_MAX_NATIVE_SIZE * 2 + WIRE_MAX_IL_OFFSETS * 10 + 128];
};

struct tracing {
    struct profiler *profiler;
    struct session *session;
    struct profile *profile;

    /* Code */
    uint64_t code_session;
    atomic_bool is_process_ending;
    /* A ring of the precompiled methods that wait for their size. */
    struct entry entries[ENTRY_CAPACITY];
    _Atomic uint64_t entries_added, entries_taken;
    /* An IL map names only its method. It follows the load of its code... */
    struct recent_load recent_loads[RECENT_LOAD_COUNT];
    /* ...but in a rundown it comes first. */
    uintptr_t early_map_method;
    size_t early_map_count;
    struct il_offset early_map[PROFILE_MAX_IL_OFFSETS];
    struct older_code older;
    struct places places;

    /* Allocations */
    struct stack_walker *walker;
    struct followed *followed; /* or NULL */
    uint64_t sample_session;
    atomic_bool is_sampling;
    bool uses_ticks;
    _Atomic uint64_t tick_bytes[2]; /* running means, for small and for pinned objects */
    uint32_t large_size;            /* from which an object goes on the large-object heap */
    _Atomic uint32_t gc_number;
    _Atomic uint64_t last_events[1 << THREAD_SLOT_BITS]; /* hashes, by a hash of the thread */
};

static inline bool tracing_has_rundown(const struct tracing *tracing)
{
    return tracing->session->follow_flags & (FOLLOW_RUNDOWN_START | FOLLOW_RUNDOWN_END);
}

/* In origin.c */

struct code_origin {
    uintptr_t method, module;
    uint32_t token;
    bool is_dynamic, is_helper, may_be_generic;
    /* The rest is filled in by one of the next two functions. */
    bool is_collectible;
    uintptr_t argument_owner; /* the collectible module of a type argument, or 0 */
    char module_name[sizeof((struct module *)0)->name];
};

/* While the method cannot be unloaded. */
void code_origin_ask(struct tracing *tracing, struct code_origin *origin);
/* When it may be gone by now, so that the runtime must not be asked. False if its module is. */
bool code_origin_recall(struct tracing *tracing, struct code_origin *origin);
/* As `profile_add_method`. */
uint64_t code_origin_add_method(struct tracing *tracing, const struct code_origin *origin,
                                const char *name, const char *signature);

enum { CODE_PART_COUNT = 2 }; /* hot and cold */
struct code_part {
    uintptr_t start, size;
};
/* Of the code that starts there. Returns how many there are. */
uint32_t code_parts_of(struct tracing *tracing, uintptr_t start,
                       struct code_part parts[CODE_PART_COUNT]);

/* In older.c */

/* On the thread whose stack the frames are on. */
void tracing_older_note(struct tracing *tracing, const uint64_t *frames, size_t count);
/* Before a dynamic method is unloaded. */
void tracing_older_forget(struct tracing *tracing, uintptr_t start, size_t size);
/* Before a module is unloaded, and at the end. Takes the profiler's unload lock. */
void tracing_older_look_up(struct tracing *tracing, bool is_unloading);
/* The same from time to time, on the session's thread, unless that lock is taken. */
void tracing_older_tick(struct tracing *tracing);

/* In places.c */

/* `start` is that of the code, or 0 to say that the address has no line. False if the message was
 * dropped. Needs the profiler's unload lock. */
bool tracing_place_tell(struct tracing *tracing, const struct clr *clr,
                        const struct code_origin *origin, uintptr_t start, uintptr_t address);
/* When the module is unloaded. */
void tracing_place_forget(struct tracing *tracing, uintptr_t module);

/* In code.c. The first three run on the session's thread. */
bool tracing_code_start(struct tracing *tracing);
void tracing_code_tick(struct tracing *tracing);
void tracing_code_stop(struct tracing *tracing);
/* Whether precompiled code that starts there was loaded, and the next tick will tell of it. */
bool tracing_code_is_pending(struct tracing *tracing, uintptr_t start);
void tracing_code_on_event(struct tracing *tracing, const struct event *event);
void tracing_code_on_rundown_event(struct tracing *tracing, const struct event *event);

/* In rundown.c: gives each event of a rundown to the function above, on the session's
 * thread, some time after it was raised. It is cut off when the recorder is too slow. */
enum rundown_result { RUNDOWN_WHOLE, RUNDOWN_CUT_OFF, RUNDOWN_FAILED };
enum rundown_result tracing_rundown(struct tracing *tracing);

/* In allocations.c */
void tracing_allocations_install(com_method methods[CALLBACK_SLOT_COUNT]);
void tracing_allocations_prepare(struct profiler *profiler);
bool tracing_allocations_open(struct tracing *tracing);
bool tracing_allocations_start(struct tracing *tracing);
void tracing_allocations_stop(struct tracing *tracing);
void tracing_allocations_on_event(struct tracing *tracing, const struct event *event);

/* In survivors.c */
bool tracing_survivors_open(struct tracing *tracing);
void tracing_survivors_add(struct tracing *tracing, const struct followed_sample *sample);
void tracing_survivors_close(struct tracing *tracing);

/* In names.c */

/* The offset after the UTF-16 string at `offset`, which is added to `text` unless that is NULL. */
size_t event_string(const struct event *event, size_t offset, struct text *text);
/* Adds a type name from an event ("List`1[System.Int32]") as SOS spells it ("List<System.Int32>").
 */
void type_respell(const char *name, struct text *text);

#endif
