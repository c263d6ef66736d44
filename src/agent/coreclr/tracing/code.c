/* The code map, from the runtime's method events. */
#include <string.h>

#include "agent/coreclr/tracing/tracing.h"

#define EVENT_KEYWORD_JIT UINT64_C(0x10)
/* Of the methods of a collectible assembly, and at shutdown of all that were compiled. The runtime
 * finds them as it does for a rundown, with the same danger... */
#define EVENT_KEYWORD_UNLOADS UINT64_C(0x80)
/* ...and with this, of the precompiled ones too. */
#define EVENT_KEYWORD_NATIVE_IMAGES UINT64_C(0x20)
#define EVENT_KEYWORD_IL_MAPS UINT64_C(0x20000)
#define EVENT_KEYWORD_PRECOMPILED UINT64_C(0x2000000000)

enum {
    EVENT_METHOD_LOAD = 143,
    EVENT_METHOD_UNLOAD = 144,
    EVENT_PRECOMPILED_ENTRY = 159,
    EVENT_IL_MAP = 190,
    RUNDOWN_METHOD = 144,
    RUNDOWN_IL_MAP = 150,
};
enum { IS_DYNAMIC = 0x1, IS_GENERIC = 0x2, IS_JITTED = 0x8, IS_HELPER = 0x10 };

struct method_event {
    const struct event *event;
    struct code_origin origin;
    uintptr_t start;
    uint32_t size, flags;
    size_t names_at; /* of its class's name, its own and its signature */
};

static struct method_event read_method_event(const struct event *event)
{
    uint32_t flags = event_u32(event, 32);
    return (struct method_event){.event = event,
                                 .origin = {.method = event_u64(event, 0),
                                            .module = event_u64(event, 8),
                                            .token = event_u32(event, 28),
                                            .is_dynamic = flags & IS_DYNAMIC,
                                            .is_helper = flags & IS_HELPER,
                                            .may_be_generic = flags & IS_GENERIC},
                                 .start = event_u64(event, 16),
                                 .size = event_u32(event, 24),
                                 .flags = flags,
                                 .names_at = 36};
}

static size_t skip_names(const struct method_event *method)
{
    size_t offset = method->names_at;
    for (int i = 0; i < 3; i++)
        offset = event_string(method->event, offset, NULL);
    return offset;
}

static uint64_t add_method(struct tracing *tracing, const struct method_event *method)
{
    char name_memory[2048], part_memory[2048];
    struct text name = text_begin(name_memory, sizeof name_memory);
    struct text part = text_begin(part_memory, sizeof part_memory);
    size_t offset = event_string(method->event, method->names_at, &part);
    /* A dynamic method belongs to no class: the event makes one up. */
    if (!(method->flags & IS_DYNAMIC) && part.size) {
        type_respell(part.chars, &name);
        text_add(&name, ".");
    }
    offset = event_string(method->event, offset, &name);
    text_cut(&part, 0);
    event_string(method->event, offset, &part);
    char *gap = strstr(part.chars, "  (");
    if (gap)
        memmove(gap, gap + 1, strlen(gap));
    return code_origin_add_method(tracing, &method->origin, name.chars, part.chars);
}

static uint64_t number_of(struct tracing *tracing, const struct method_event *method,
                          bool is_listed)
{
    /* Older code can be named after its unload, and so leave its key behind. Methods that can be
     * unloaded are compiled only once. */
    const struct code_origin *origin = &method->origin;
    bool is_new =
        (origin->is_dynamic || origin->is_collectible || origin->argument_owner) && !is_listed;
    uint64_t number = is_new ? 0 : profile_find_method(tracing->profile, origin->method);
    return number ? number : add_method(tracing, method);
}

static void add_code(struct tracing *tracing, const struct method_event *method, bool is_listed)
{
    /* An instance can go with its type arguments, which no event names. An owner marks it so. */
    bool may_unload = method->flags & IS_GENERIC && method->flags & IS_JITTED;
    const struct profile_code code = {.method_number = number_of(tracing, method, is_listed),
                                      .owner = may_unload ? method->origin.method : 0,
                                      .start = method->start,
                                      .size = method->size,
                                      .kind = method->flags & IS_HELPER   ? CODE_STUB
                                              : method->flags & IS_JITTED ? CODE_JIT
                                                                          : CODE_PRECOMPILED,
                                      .is_listed = is_listed};
    profile_add_code(tracing->profile, &code);
}

/* Tells apart the tiers of one method. */
static uintptr_t version_of(uintptr_t method, uint64_t code_version)
{
    return method ^ code_version << 48;
}

static size_t recent_index(uintptr_t version)
{
    return (version * UINT64_C(0x9e3779b97f4a7c15) >> 32) % RECENT_LOAD_COUNT;
}

static void on_load(struct tracing *tracing, const struct event *event)
{
    struct method_event method = read_method_event(event);
    code_origin_ask(tracing, &method.origin);
    add_code(tracing, &method, false);
    uintptr_t version =
        version_of(method.origin.method, event_u64(event, skip_names(&method) + sizeof(uint16_t)));
    struct recent_load *recent = &tracing->recent_loads[recent_index(version)];
    if (atomic_exchange(&recent->version, UINTPTR_MAX) == UINTPTR_MAX)
        return;
    atomic_store(&recent->start, method.start);
    atomic_store(&recent->version, version);
}

static size_t read_il_map(const struct event *event, struct il_offset *offsets)
{
    enum { COUNT_AT = 17, OFFSETS_AT = 19 };
    size_t count = event_u32(event, COUNT_AT) & UINT16_MAX, kept = 0;
    for (; kept < count && kept < PROFILE_MAX_IL_OFFSETS; kept++)
        offsets[kept] = (struct il_offset){
            .il_offset = (int32_t)event_u32(event, OFFSETS_AT + sizeof(uint32_t) * kept),
            .native_offset = event_u32(event, OFFSETS_AT + sizeof(uint32_t) * (count + kept))};
    return kept;
}

static void on_il_map(struct tracing *tracing, const struct event *event)
{
    uintptr_t version = version_of(event_u64(event, 0), event_u64(event, 8));
    struct recent_load *recent = &tracing->recent_loads[recent_index(version)];
    uintptr_t start = atomic_load(&recent->start);
    if (atomic_load(&recent->version) != version || atomic_load(&recent->start) != start)
        return;
    struct il_offset offsets[PROFILE_MAX_IL_OFFSETS];
    profile_add_il_map(tracing->profile, start, offsets, read_il_map(event, offsets));
}

/* This event gives no size, and before .NET 10 the runtime does not tell it within the callback.
 * Precompiled code is never unloaded, so the session's thread can ask later. */
static void on_precompiled_entry(struct tracing *tracing, const struct event *event)
{
    struct method_event method = {
        .event = event, .origin.method = event_u64(event, 0), .names_at = 8};
    uintptr_t start = event_u64(event, skip_names(&method)), class = 0;
    if (!start)
        return;
    COM_CALL(tracing->profiler->info, INFO_GET_FUNCTION_INFO, method.origin.method, &class,
             &method.origin.module, &method.origin.token);
    code_origin_ask(tracing, &method.origin);
    uint64_t number = number_of(tracing, &method, false);
    uint64_t place = atomic_load(&tracing->entries_added);
    do {
        if (place >= atomic_load(&tracing->entries_taken) + ENTRY_CAPACITY) {
            profile_lose_code(tracing->profile);
            return;
        }
    } while (!atomic_compare_exchange_weak(&tracing->entries_added, &place, place + 1));
    struct entry *entry = &tracing->entries[place % ENTRY_CAPACITY];
    entry->time_ns = agent_now();
    entry->method_number = number;
    atomic_store(&entry->start, start);
}

void tracing_code_tick(struct tracing *tracing)
{
    for (;; atomic_fetch_add(&tracing->entries_taken, 1)) {
        struct entry *entry = &tracing->entries[tracing->entries_taken % ENTRY_CAPACITY];
        uintptr_t start = atomic_exchange(&entry->start, 0);
        if (!start)
            return;
        struct code_part parts[CODE_PART_COUNT];
        for (uint32_t i = 0, count = code_parts_of(tracing, start, parts); i < count; i++) {
            const struct profile_code code = {.time_ns = entry->time_ns,
                                              .method_number = entry->method_number,
                                              .start = parts[i].start,
                                              .size = parts[i].size,
                                              .kind = CODE_PRECOMPILED};
            profile_add_code(tracing->profile, &code);
        }
    }
}

bool tracing_code_is_pending(struct tracing *tracing, uintptr_t start)
{
    uint64_t end = atomic_load(&tracing->entries_added);
    for (uint64_t place = atomic_load(&tracing->entries_taken); place < end; place++)
        if (atomic_load(&tracing->entries[place % ENTRY_CAPACITY].start) == start)
            return true;
    return false;
}

static bool lists_at_end(const struct tracing *tracing)
{
    return tracing->session->follow_flags & FOLLOW_RUNDOWN_END;
}

static void on_unload(struct tracing *tracing, const struct event *event)
{
    struct method_event method = read_method_event(event);
    if (method.origin.is_dynamic)
        tracing_older_forget(tracing, method.start, method.size);
    code_origin_ask(tracing, &method.origin);
    /* At shutdown the runtime calls every method unloaded, although all of them stay. An instance
     * of a generic method can go with its type arguments, whatever its own module does. */
    if (!(method.flags & (IS_DYNAMIC | IS_GENERIC)) && !method.origin.is_collectible) {
        atomic_store(&tracing->is_process_ending, true);
        profile_set_listing(tracing->profile, true);
    }
    bool is_ending = atomic_load(&tracing->is_process_ending);
    if (is_ending ? lists_at_end(tracing)
                  : !profile_find_method(tracing->profile, method.origin.method))
        add_code(tracing, &method, true);
    if (!is_ending)
        profile_unload_method(tracing->profile, method.origin.method);
}

void tracing_code_on_event(struct tracing *tracing, const struct event *event)
{
    if (event->id == EVENT_METHOD_LOAD)
        on_load(tracing, event);
    else if (event->id == EVENT_IL_MAP)
        on_il_map(tracing, event);
    else if (event->id == EVENT_PRECOMPILED_ENTRY)
        on_precompiled_entry(tracing, event);
    else if (event->id == EVENT_METHOD_UNLOAD)
        on_unload(tracing, event);
}

void tracing_code_on_rundown_event(struct tracing *tracing, const struct event *event)
{
    if (event->id == RUNDOWN_IL_MAP) {
        tracing->early_map_method = event_u64(event, 0);
        tracing->early_map_count = read_il_map(event, tracing->early_map);
    }
    if (event->id != RUNDOWN_METHOD)
        return;
    struct method_event method = read_method_event(event);
    bool has_map = tracing->early_map_method == method.origin.method;
    tracing->early_map_method = 0;
    if (!code_origin_recall(tracing, &method.origin))
        return;
    add_code(tracing, &method, true);
    if (has_map)
        profile_add_il_map(tracing->profile, method.start, tracing->early_map,
                           tracing->early_map_count);
}

static void list_older_code(struct tracing *tracing)
{
    struct profiler *profiler = tracing->profiler;
    pthread_mutex_lock(&profiler->unload_lock);
    modules_visit(&profiler->modules, NULL, NULL);
    pthread_mutex_unlock(&profiler->unload_lock);
    enum rundown_result result = tracing_rundown(tracing);
    if (result == RUNDOWN_CUT_OFF)
        session_notice(
            tracing->session,
            "the list of the program's code is incomplete, as the recorder kept the runtime "
            "waiting for 2 s; methods from before the recording may show as unknown");
    else if (result == RUNDOWN_FAILED && !atomic_load(&tracing->is_process_ending))
        session_notice(tracing->session,
                       "the runtime did not list its code on its diagnostics socket, so methods "
                       "from before the recording may show as unknown");
}

static void warn_of_rundown(struct tracing *tracing)
{
    const struct profiler *profiler = tracing->profiler;
    /* A program that waits for us at its second module has no code to unload yet. */
    bool is_held = profiler->is_resident && atomic_load(&profiler->modules_loaded) <= 2;
    if (lists_at_end(tracing) || !is_held)
        session_notice(tracing->session,
                       "--rundown has the runtime list its code, which can crash a program that "
                       "unloads code meanwhile; --alloc alone is safe");
}

bool tracing_code_start(struct tracing *tracing)
{
    uint64_t keywords =
        EVENT_KEYWORD_JIT | EVENT_KEYWORD_IL_MAPS | EVENT_KEYWORD_PRECOMPILED |
        (lists_at_end(tracing) ? EVENT_KEYWORD_UNLOADS | EVENT_KEYWORD_NATIVE_IMAGES : 0);
    tracing->code_session = events_start(tracing->profiler, keywords, EVENT_LEVEL_VERBOSE);
    if (!tracing->code_session || !tracing_has_rundown(tracing))
        return tracing->code_session;
    warn_of_rundown(tracing);
    if (!lists_at_end(tracing))
        list_older_code(tracing);
    return true;
}

void tracing_code_stop(struct tracing *tracing)
{
    if (tracing->code_session && lists_at_end(tracing) &&
        !atomic_load(&tracing->is_process_ending) &&
        !atomic_load(&tracing->profiler->is_shutting_down))
        list_older_code(tracing);
    tracing_older_look_up(tracing, false);
    events_stop(tracing->profiler, tracing->code_session);
    tracing_code_tick(tracing);
}
