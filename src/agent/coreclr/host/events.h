/* The runtime's own events, delivered on the thread that raises them. */
#ifndef HEAPDB_CORECLR_EVENTS_H
#define HEAPDB_CORECLR_EVENTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct profiler;

#define EVENT_KEYWORD_GC UINT64_C(0x1)
#define EVENT_KEYWORD_HEAP_DUMP UINT64_C(0x100000)

enum { EVENT_LEVEL_INFORMATIONAL = 4, EVENT_LEVEL_VERBOSE = 5 };

enum event_id {
    EVENT_GC_START = 1, /* u32 number, depth, reason, `enum gc_type` */
    EVENT_GC_END = 2,   /* u32 number, depth */
    EVENT_BULK_ROOTS = 16,
    EVENT_BULK_DEPENDENTS = 17,
};

enum gc_type { GC_TYPE_BLOCKING, GC_TYPE_BACKGROUND, GC_TYPE_DURING_BACKGROUND };

/* Providers use the same event numbers; EventPipe's own has one that looks like EVENT_GC_START. */
enum event_source { SOURCE_RUNTIME, SOURCE_RUNTIME_PRIVATE, SOURCE_OTHER };
#define RUNTIME_PROVIDER u"Microsoft-Windows-DotNETRuntime"
#define RUNTIME_PRIVATE_PROVIDER u"Microsoft-Windows-DotNETRuntimePrivate"

enum event_source event_source_of(struct profiler *profiler, uintptr_t provider);

struct event {
    uintptr_t provider;
    enum event_source source;
    uint32_t id, version;
    const uint8_t *data;
    size_t size;
};

/* Payloads are packed. These give 0 past the end. */
uint32_t event_u32(const struct event *event, size_t offset);
uint64_t event_u64(const struct event *event, size_t offset);

/* As the runtime takes it. */
struct event_provider {
    const uint16_t *name;
    uint64_t keywords;
    uint32_t level;
    const uint16_t *filter;
};

/* Whether the runtime still calls this profiler: see guest_count.h for one way in which it stops.
 * Sets MONITOR_EVENT_PIPE for good. */
bool events_are_heard(struct profiler *profiler);

/* Both start an EventPipe session, and return 0 on failure. The first leaves MONITOR_EVENT_PIPE to
 * the caller; the second is for the runtime's own provider, and fails unless events are heard. */
uint64_t events_start_providers(struct profiler *profiler, const struct event_provider *providers,
                                uint32_t count);
uint64_t events_start(struct profiler *profiler, uint64_t keywords, uint32_t level);
/* Takes 0. */
void events_stop(struct profiler *profiler, uint64_t session);

/* Runs `work` on a thread of its own, and waits. Calls that can run managed code make their
 * thread a managed one, on which the runtime then refuses much else outside its callbacks. */
bool run_on_spare_thread(void *(*work)(void *), void *argument);

#endif
