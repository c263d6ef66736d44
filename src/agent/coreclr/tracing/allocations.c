/* Where allocations come from, and how many objects each report stands for. */
#include "agent/coreclr/tracing/tracing.h"

#define MONITOR_OBJECT_ALLOCATED UINT64_C(0x100)
#define ENABLE_OBJECT_ALLOCATED UINT64_C(0x800000)
#define ENABLE_STACK_SNAPSHOT UINT64_C(0x10000000)
#define MONITOR_LARGE_OBJECT_ALLOCATED (UINT64_C(0x40) << 32)
#define EVENT_KEYWORD_ALLOCATION_SAMPLING UINT64_C(0x80000000000)

enum { CALLBACK_OBJECT_ALLOCATED = 50 };
enum { INFO_GET_LARGE_OBJECT_THRESHOLD = 95 };
enum { EVENT_ALLOCATION_TICK = 10, EVENT_ALLOCATION_SAMPLED = 303 };
enum { HEAP_SMALL, HEAP_LARGE, HEAP_PINNED };
enum { SAMPLE_BYTES = 100 << 10, TICKS_AVERAGED = 32 };

struct report {
    uintptr_t object, class;
    uint64_t size;
    double bytes;          /* what it stands for among all allocations */
    double followed_bytes; /* and among those that are still there later */
};

static void add_allocation(struct tracing *tracing, struct report report)
{
    if (!report.size)
        return;
    uint64_t frames[WIRE_MAX_FRAMES];
    bool is_new = false;
    size_t count = stack_walk(tracing->walker, profile_epoch(tracing->profile), frames, &is_new);
    if (is_new)
        tracing_older_note(tracing, frames, count);
    const struct profile_allocation allocation = {.class_key = report.class,
                                                  .size = report.size,
                                                  .weight = report.bytes / (double)report.size,
                                                  .frames = frames,
                                                  .frame_count = count};
    profile_add_allocation(tracing->profile, &allocation);
    tracing_survivors_add(tracing, &(struct followed_sample){report.object, report.size,
                                                             report.followed_bytes, frames, count});
}

/* Every object when counting exactly, and beside ticks each large one. The others come too while
 * another profiler asks for them. */
static bool is_counted_singly(const struct tracing *tracing, uint64_t size)
{
    return tracing->session->follow_flags & FOLLOW_ALLOC_EXACT ||
           (tracing->uses_ticks && size + sizeof(uintptr_t) > tracing->large_size);
}

static hresult object_allocated(struct profiler *profiler, uintptr_t object, uintptr_t class)
{
    struct tracing *tracing = follower_enter(profiler, &tracing_follower);
    if (!tracing)
        return COM_OK;
    uint64_t size = 0;
    if (atomic_load(&tracing->is_sampling) &&
        COM_CALL(profiler->info, INFO_GET_OBJECT_SIZE2, object, &size) >= 0 &&
        is_counted_singly(tracing, size))
        add_allocation(tracing, (struct report){object, class, size, (double)size, (double)size});
    follower_leave(profiler, &tracing_follower);
    return COM_OK;
}

/* That any of so many bytes is picked. */
static double chance_of_sample(uint64_t size)
{
    double none = 1;
    for (double factor = 1 - 1.0 / SAMPLE_BYTES; size; size /= 2) {
        none *= size % 2 ? factor : 1;
        factor *= factor;
    }
    return 1 - none;
}

/* The runtime picks each byte with the same small chance, and reports an object's first pick. That
 * byte stands for the mean distance, and the object's bytes after it for themselves. A
 * followed object goes by its chance instead, so that it never stands for less than itself. */
static void on_sample(struct tracing *tracing, const struct event *event)
{
    enum { TYPE_AT = 6, NAME_AT = 14 };
    size_t size_at = event_string(event, NAME_AT, NULL) + sizeof(uintptr_t);
    uint64_t size = event_u64(event, size_at), offset = event_u64(event, size_at + 8);
    add_allocation(
        tracing,
        (struct report){.object = event_u64(event, size_at - sizeof(uintptr_t)),
                        .class = event_u64(event, TYPE_AT),
                        .size = size,
                        .bytes = (double)(SAMPLE_BYTES + (offset < size ? size - offset : 0)),
                        .followed_bytes = size ? (double)size / chance_of_sample(size) : 0});
}

/* A tick names the object that takes a count of bytes past 100 KiB, which picks objects in
 * proportion to their size. But it is also the larger objects that overshoot, so the count that it
 * reports would favour them twice. Every tick gets the recent mean of the counts instead. */
static void on_tick(struct tracing *tracing, const struct event *event)
{
    enum { HEAP_AT = 4, AMOUNT_AT = 10, TYPE_AT = 18, NAME_AT = 26 };
    uint32_t heap = event_u32(event, HEAP_AT);
    if (heap == HEAP_LARGE)
        return;
    size_t size_at = event_string(event, NAME_AT, NULL) + sizeof(uint32_t) + sizeof(uintptr_t);
    uint64_t size = event_u64(event, size_at), bytes = size;
    if (size < SAMPLE_BYTES) {
        _Atomic uint64_t *mean = &tracing->tick_bytes[heap == HEAP_PINNED];
        bytes = atomic_load_explicit(mean, memory_order_relaxed);
        bytes = (bytes * (TICKS_AVERAGED - 1) + event_u64(event, AMOUNT_AT)) / TICKS_AVERAGED;
        atomic_store_explicit(mean, bytes, memory_order_relaxed);
    }
    add_allocation(tracing,
                   (struct report){event_u64(event, size_at - sizeof(uintptr_t)),
                                   event_u64(event, TYPE_AT), size, (double)bytes, (double)bytes});
}

/* An event comes once for each profiler's session that asks for it, whoever owns that session. Its
 * payload has the object's address, which no other object can have before the next collection. */
static bool is_copy(struct tracing *tracing, const struct event *event)
{
    uint64_t hash = profile_mix(0, (uintptr_t)pthread_self());
    _Atomic uint64_t *last = &tracing->last_events[hash >> (64 - THREAD_SLOT_BITS)];
    hash = profile_mix(hash, atomic_load(&tracing->gc_number));
    for (size_t at = 0; at < event->size; at += sizeof(uint32_t))
        hash = profile_mix(hash, event_u32(event, at));
    return atomic_exchange_explicit(last, hash, memory_order_relaxed) == hash;
}

void tracing_allocations_on_event(struct tracing *tracing, const struct event *event)
{
    if (event->id == EVENT_GC_START)
        atomic_store(&tracing->gc_number, event_u32(event, 0));
    if (event->id != (tracing->uses_ticks ? EVENT_ALLOCATION_TICK : EVENT_ALLOCATION_SAMPLED) ||
        !atomic_load(&tracing->is_sampling) || !tracing->sample_session || is_copy(tracing, event))
        return;
    (tracing->uses_ticks ? on_tick : on_sample)(tracing, event);
}

void tracing_allocations_install(com_method methods[CALLBACK_SLOT_COUNT])
{
    methods[CALLBACK_OBJECT_ALLOCATED] = (com_method)object_allocated;
}

/* This takes the fast path out of every allocation, for the life of the process. */
void tracing_allocations_prepare(struct profiler *profiler)
{
    static const char mask_user;
    if (profiler->options.alloc_exact)
        masks_set(profiler, &mask_user, ENABLE_OBJECT_ALLOCATED);
}

bool tracing_allocations_open(struct tracing *tracing)
{
    const struct profiler *profiler = tracing->profiler;
    uint32_t flags = tracing->session->follow_flags;
    if (!(flags & FOLLOW_ALLOC))
        return true;
    if (flags & FOLLOW_ALLOC_EXACT && !profiler->options.alloc_exact)
        return session_fail(tracing->session, FAILURE_UNSUPPORTED,
                            "a program can be counted exactly only from its start; launch it with "
                            "`heapdb record --alloc=exact -- COMMAND`, or sample it with --alloc");
    tracing->uses_ticks =
        !(flags & FOLLOW_ALLOC_EXACT) && !clr_is(&profiler->layout, CLR_SAMPLES_ALLOCATIONS);
    tracing->tick_bytes[0] = tracing->tick_bytes[1] = SAMPLE_BYTES;
    COM_CALL(profiler->info, INFO_GET_LARGE_OBJECT_THRESHOLD, &tracing->large_size);
    tracing->walker = stack_walker_create(profiler->info, profiler->layout.is_tried);
    if (!profiler->layout.is_tried)
        session_notice(tracing->session,
                       "heapdb has not been tried on this version of .NET, so what a dynamic "
                       "method allocates is charged to its caller, and frames get no lines");
    return tracing->walker || session_fail_for_memory(tracing->session);
}

bool tracing_allocations_start(struct tracing *tracing)
{
    struct profiler *profiler = tracing->profiler;
    if (!tracing->walker)
        return true;
    bool is_exact = tracing->session->follow_flags & FOLLOW_ALLOC_EXACT;
    uint64_t mask = ENABLE_STACK_SNAPSHOT | (is_exact ? MONITOR_OBJECT_ALLOCATED : 0) |
                    (tracing->uses_ticks ? MONITOR_LARGE_OBJECT_ALLOCATED : 0);
    if (!masks_set(profiler, &tracing_follower, mask))
        return false;
    if (!is_exact)
        tracing->sample_session =
            tracing->uses_ticks ? events_start(profiler, EVENT_KEYWORD_GC, EVENT_LEVEL_VERBOSE)
                                : events_start(profiler, EVENT_KEYWORD_ALLOCATION_SAMPLING,
                                               EVENT_LEVEL_INFORMATIONAL);
    atomic_store(&tracing->is_sampling, is_exact || tracing->sample_session);
    return atomic_load(&tracing->is_sampling);
}

void tracing_allocations_stop(struct tracing *tracing)
{
    atomic_store(&tracing->is_sampling, false);
    events_stop(tracing->profiler, tracing->sample_session);
    if (tracing->walker && !atomic_load(&tracing->profiler->is_shutting_down))
        masks_set(tracing->profiler, &tracing_follower, 0);
}
