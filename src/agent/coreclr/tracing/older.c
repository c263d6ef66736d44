/* Names code from before the recording when it first shows on a stack. The runtime's own list, the
 * rundown, can crash a program that unloads code meanwhile. Each address of a stack, in code of
 * any age, also goes to places.c from here.
 *
 * An address is put down while its frame is on a stack, so its code is alive then, and is looked up
 * later. The unload of a module first has all addresses looked up, and that of a dynamic method
 * takes its own away. So the runtime is never asked about code that is gone. */
#include "agent/coreclr/host/api_types.h"
#include "agent/coreclr/host/own_memory.h"
#include "agent/coreclr/tracing/tracing.h"
#include "clr/types.h"

/* Set in an address of the table until it has been looked up. */
#define IS_WAITING (UINT64_C(1) << 63)

enum {
    INFO_GET_CODE_INFO2 = 42,
    INFO_GET_FUNCTION_FROM_IP3 = 88,
    INFO_GET_DYNAMIC_FUNCTION_INFO = 89,
    INFO_GET_NATIVE_CODE_START_ADDRESSES = 90,
};
/* Addresses within this many bytes share a window of the table, so a range is quick to search. */
enum { LINE_SIZE = 32 };

/* --- The addresses --- */

static _Atomic uint64_t *window_of(struct older_code *older, uint64_t address)
{
    return &older->addresses[profile_mix(0, address / LINE_SIZE) % OLDER_ADDRESS_COUNT];
}

static void put_down(struct older_code *older, uint64_t address)
{
    _Atomic uint64_t *window = window_of(older, address), *spare = NULL;
    uint64_t in_spare = 0;
    for (_Atomic uint64_t *slot = window; slot < window + OLDER_ADDRESS_WINDOW; slot++) {
        uint64_t held = atomic_load(slot);
        if ((held & ~IS_WAITING) == address)
            return;
        /* An address that was looked up may be pushed out: it is then only looked up again. */
        if (!(held & IS_WAITING) && (!spare || (in_spare && !held))) {
            spare = slot;
            in_spare = held;
        }
    }
    if (!spare)
        return;
    atomic_fetch_add(&older->waiting_count, 1);
    if (atomic_compare_exchange_strong(spare, &in_spare, address | IS_WAITING)) {
        atomic_store(&older->may_have_waiting[(spare - older->addresses) / OLDER_GROUP_SIZE], true);
        return;
    }
    atomic_fetch_sub(&older->waiting_count, 1);
    put_down(older, address);
}

/* Needs the lock. */
static void end_waiting(struct older_code *older, _Atomic uint64_t *slot)
{
    atomic_fetch_and(slot, ~IS_WAITING);
    atomic_fetch_sub(&older->waiting_count, 1);
}

void tracing_older_note(struct tracing *tracing, const uint64_t *frames, size_t count)
{
    /* The table is seldom in the cache, and this way its misses overlap. */
    for (size_t i = 0; i < count; i++)
        __builtin_prefetch(window_of(&tracing->older, address_of_frame(frames[i])));
    for (size_t i = 0; i < count; i++)
        put_down(&tracing->older, address_of_frame(frames[i]));
}

void tracing_older_forget(struct tracing *tracing, uintptr_t start, size_t size)
{
    struct older_code *older = &tracing->older;
    pthread_mutex_lock(&older->lock);
    for (uintptr_t line = start - start % LINE_SIZE; line < start + size; line += LINE_SIZE) {
        _Atomic uint64_t *window = window_of(older, line);
        for (_Atomic uint64_t *slot = window; slot < window + OLDER_ADDRESS_WINDOW; slot++)
            if ((atomic_load(slot) ^ IS_WAITING) - start < size)
                end_waiting(older, slot);
    }
    pthread_mutex_unlock(&older->lock);
}

/* --- Looking them up --- */

struct found_code {
    struct code_origin origin;
    uintptr_t address;
    struct code_part part; /* that holds the address; its size is 0 until it is found */
    uintptr_t il_start;    /* of the code, if its map can tell the address's IL offset; else 0 */
    uintptr_t class;       /* 0 for code that instances of a generic class share */
    struct text name;
    char name_memory[2048];
};

/* Needs the lock, which keeps a dynamic method alive. Its unload waits for the lock where it holds
 * up every collection, so these calls must be ones that never wait for another thread. */
static bool find_code(struct tracing *tracing, uintptr_t address, struct found_code *code)
{
    struct com_object *info = tracing->profiler->info;
    struct code_origin *origin = &code->origin;
    int32_t is_dynamic = false;
    *origin = (struct code_origin){0};
    code->address = address;
    code->part = (struct code_part){0};
    code->class = code->il_start = 0;
    code->name = text_begin(code->name_memory, sizeof code->name_memory);
    if (COM_CALL(info, INFO_GET_FUNCTION_FROM_IP3, address, &origin->method) < 0 ||
        COM_CALL(info, INFO_IS_FUNCTION_DYNAMIC, origin->method, &is_dynamic) < 0)
        return false;
    origin->is_dynamic = is_dynamic;
    origin->may_be_generic = !is_dynamic;
    if (!is_dynamic)
        return COM_CALL(info, INFO_GET_FUNCTION_INFO, origin->method, &code->class, &origin->module,
                        &origin->token) >= 0;
    uint16_t units[MAX_NAME_UNITS] = {0};
    uint32_t length = 0, part_count = 0;
    COM_CALL(info, INFO_GET_CODE_INFO2, origin->method, 1, &part_count, &code->part);
    hresult result = COM_CALL(info, INFO_GET_DYNAMIC_FUNCTION_INFO, origin->method, &origin->module,
                              NULL, NULL, MAX_NAME_UNITS, &length, units);
    text_add_utf16(&code->name, units, MAX_NAME_UNITS);
    return result >= 0;
}

/* Tries `clr_method_class` on the methods whose class the API does tell. */
static void check_chunks(struct tracing *tracing, const struct clr *clr, struct found_code *code)
{
    struct older_code *older = &tracing->older;
    if (code->class && older->chunks != CHUNKS_DIFFER)
        older->chunks =
            code->class == clr_method_class(clr, code->origin.method) ? CHUNKS_FIT : CHUNKS_DIFFER;
}

static uint64_t add_method(struct tracing *tracing, const struct clr *clr, struct found_code *code)
{
    struct code_origin *origin = &code->origin;
    if (!origin->is_dynamic) {
        if (!code->class && tracing->older.chunks == CHUNKS_FIT)
            code->class = clr_method_class(clr, origin->method);
        if (!method_add_name_in(tracing->profiler, origin->method, code->class, &code->name))
            return 0;
    }
    code_origin_ask(tracing, origin);
    return code_origin_add_method(tracing, origin, code->name.chars, NULL);
}

static bool holds_address(const struct found_code *code)
{
    return code->address - code->part.start < code->part.size;
}

/* A method has code for each tier, and again for each time that a profiler rewrote it. */
static void find_part(struct tracing *tracing, struct found_code *code)
{
    enum { MAX_TIERS = 64 };
    struct com_object *info = tracing->profiler->info;
    uintptr_t method = 0, rewrite = 0, starts[MAX_TIERS] = {0};
    uint32_t count = 0;
    COM_CALL(info, INFO_GET_FUNCTION_FROM_IP3, code->address, &method, &rewrite);
    COM_CALL(info, INFO_GET_NATIVE_CODE_START_ADDRESSES, method, rewrite, MAX_TIERS, &count,
             starts);
    for (size_t i = 0; i < MAX_TIERS && starts[i] && !holds_address(code); i++) {
        struct code_part parts[CODE_PART_COUNT];
        for (uint32_t left = code_parts_of(tracing, starts[i], parts);
             left && !holds_address(code);)
            code->part = parts[--left];
        if (holds_address(code) && code->part.start == starts[i] && !rewrite)
            code->il_start = starts[i];
    }
}

static void add_code(struct tracing *tracing, const struct clr *clr, struct found_code *code)
{
    /* Listed first, new code would pass for older and lose the time of its load. */
    if (!holds_address(code) || tracing_code_is_pending(tracing, code->part.start))
        return;
    uint64_t number = profile_find_method(tracing->profile, code->origin.method);
    const struct profile_code listed = {.method_number =
                                            number ? number : add_method(tracing, clr, code),
                                        .start = code->part.start,
                                        .size = code->part.size,
                                        .is_listed = true};
    profile_add_code(tracing->profile, &listed);
}

/* So that the address is looked up again when it next shows on a new stack. */
static void strike_out(struct older_code *older, uint64_t address)
{
    _Atomic uint64_t *window = window_of(older, address);
    for (_Atomic uint64_t *slot = window; slot < window + OLDER_ADDRESS_WINDOW; slot++)
        atomic_compare_exchange_strong(slot, &(uint64_t){address}, 0);
}

static void tell_of_address(struct tracing *tracing, const struct clr *clr, struct found_code *code)
{
    struct code_origin *origin = &code->origin;
    if (!origin->is_dynamic)
        find_part(tracing, code);
    if (!tracing_has_rundown(tracing))
        add_code(tracing, clr, code);
    if (!origin->is_dynamic)
        code_origin_ask(tracing, origin);
    bool is_mortal = !origin->is_dynamic && (origin->is_collectible || origin->argument_owner);
    /* The debugger's part of the runtime keeps what it is asked about, and may have cleared up. */
    bool is_dying = is_mortal && tracing->older.is_unloading;
    if (is_dying || !tracing_place_tell(tracing, clr, origin, code->il_start, code->address) ||
        is_mortal)
        strike_out(&tracing->older, code->address);
}

typedef void code_visitor(struct tracing *, const struct clr *, struct found_code *);

static void visit_group(struct tracing *tracing, const struct clr *clr, _Atomic uint64_t *group,
                        bool ends_waiting, code_visitor *visit)
{
    struct older_code *older = &tracing->older;
    struct found_code code;
    for (_Atomic uint64_t *slot = group; slot < group + OLDER_GROUP_SIZE; slot++) {
        if (!(atomic_load(slot) & IS_WAITING))
            continue;
        pthread_mutex_lock(&older->lock);
        uint64_t held = atomic_load(slot);
        bool is_found = held & IS_WAITING && find_code(tracing, held ^ IS_WAITING, &code);
        if (held & IS_WAITING && ends_waiting)
            end_waiting(older, slot);
        pthread_mutex_unlock(&older->lock);
        if (is_found)
            visit(tracing, clr, &code);
    }
}

/* A group's flag is set after its address and cleared before the visit, so none is passed over. */
static void visit_waiting(struct tracing *tracing, const struct clr *clr, bool ends_waiting,
                          code_visitor *visit)
{
    struct older_code *older = &tracing->older;
    for (size_t i = 0; i < sizeof older->may_have_waiting / sizeof *older->may_have_waiting; i++) {
        if (!atomic_load(&older->may_have_waiting[i]))
            continue;
        if (ends_waiting)
            atomic_store(&older->may_have_waiting[i], false);
        visit_group(tracing, clr, &older->addresses[i * OLDER_GROUP_SIZE], ends_waiting, visit);
    }
}

/* Needs the profiler's unload lock. */
static void look_up(struct tracing *tracing, bool is_unloading)
{
    tracing->older.is_unloading = is_unloading;
    /* Without file descriptors every read fails, which only costs names their type arguments. */
    struct own_memory memory;
    bool can_read = own_memory_open(&memory, &tracing->profiler->layout);
    profile_set_hurried(tracing->profile, true);
    if (can_read && tracing->older.chunks == CHUNKS_UNCHECKED)
        visit_waiting(tracing, &memory.clr, false, check_chunks);
    visit_waiting(tracing, &memory.clr, true, tell_of_address);
    profile_set_hurried(tracing->profile, false);
    own_memory_close(&memory);
}

void tracing_older_look_up(struct tracing *tracing, bool is_unloading)
{
    if (!atomic_load(&tracing->older.waiting_count))
        return;
    pthread_mutex_lock(&tracing->profiler->unload_lock);
    look_up(tracing, is_unloading);
    pthread_mutex_unlock(&tracing->profiler->unload_lock);
}

void tracing_older_tick(struct tracing *tracing)
{
    /* An unload that holds the lock may be waiting for this thread to make room in the queue. */
    if (!atomic_load(&tracing->older.waiting_count) ||
        !agent_try_lock(&tracing->profiler->unload_lock))
        return;
    look_up(tracing, false);
    pthread_mutex_unlock(&tracing->profiler->unload_lock);
}
