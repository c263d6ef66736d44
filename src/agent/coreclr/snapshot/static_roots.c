/* Turns the listed statics into roots. All of this runs while the world is stopped. */
#include <string.h>

#include "agent/coreclr/host/own_objects.h"
#include "agent/coreclr/host/profiler.h"
#include "agent/coreclr/snapshot/statics.h"
#include "agent/coreclr/snapshot/statics_state.h"

struct rooting {
    struct statics *statics;
    struct profiler *profiler;
    struct walk *walk;
    struct thread_storage storage;
    bool has_tried_storage;
    bool is_storage_proved; /* then the API is not asked for what we can read */
};

/* What shows that a thread's storage was found. */
struct landmark {
    const struct thread_storage *storage;
    const struct static_field *fields;
    size_t count;
    uintptr_t slot; /* of the first field, as the API gave it */
};

static bool agrees_with_api(const void *context)
{
    const struct landmark *landmark = context;
    const struct static_field *field = landmark->fields;
    return thread_storage_slot(landmark->storage, field->per_thread, field->offset) ==
           landmark->slot;
}

static bool has_any_field(const void *context)
{
    const struct landmark *landmark = context;
    return static_fields_are_in(landmark->storage, landmark->fields, landmark->count);
}

static void add_root(const struct rooting *rooting, const struct static_field *field,
                     uintptr_t object)
{
    if (object)
        walk_add_root(rooting->walk, field->is_per_thread ? ROOT_THREAD_STATIC : ROOT_STATIC,
                      object, rooting->statics->list.names + field->name);
}

/* For a struct, the API gives an address inside its box. */
static void add_root_from_api(const struct rooting *rooting, const struct static_field *field,
                              uintptr_t address)
{
    add_root(rooting, field, address && !field->is_struct ? word_at(address) : address);
}

static void add_shared_root(const struct rooting *rooting, const struct static_field *field)
{
    uintptr_t address = 0;
    if (field->slot && !rooting->statics->list.is_misread)
        add_root(rooting, field, word_at(field->slot));
    else if (field->api_knows &&
             COM_CALL(rooting->profiler->info, INFO_GET_APP_DOMAIN_STATIC_ADDRESS, field->class,
                      field->token, rooting->statics->domain, &address) >= 0)
        add_root_from_api(rooting, field, address);
}

/* False if the API refuses the class. Its first answer shows where threads keep their storage. */
static bool ask_for_thread_roots(struct rooting *rooting, const struct static_field *field)
{
    const struct threads *threads = &rooting->profiler->threads;
    for (size_t i = 0; i < threads->count; i++) {
        uintptr_t address = 0;
        hresult result =
            COM_CALL(rooting->profiler->info, INFO_GET_THREAD_STATIC_ADDRESS2, field->class,
                     field->token, rooting->statics->domain, threads->ids[i], &address);
        if (result == COM_DATA_INCOMPLETE)
            return false;
        if (result < 0)
            continue;
        add_root_from_api(rooting, field, address);
        if (!rooting->has_tried_storage && address && !field->is_struct &&
            field->per_thread.is_given) {
            struct landmark landmark = {
                .storage = &rooting->storage, .fields = field, .count = 1, .slot = address};
            thread_storage_calibrate(&rooting->storage, threads->ids[i], agrees_with_api,
                                     &landmark);
            rooting->has_tried_storage = true;
        }
    }
    return true;
}

/* For a program so small that the API knows no thread static in it. Returns true if no thread has
 * any of these fields either. */
static bool search_threads(struct rooting *rooting, const struct static_field *fields, size_t count)
{
    enum { MAX_SEARCHED_THREADS = 32 };
    const struct threads *threads = &rooting->profiler->threads;
    struct landmark landmark = {.storage = &rooting->storage, .fields = fields, .count = count};
    for (size_t i = 0; i < threads->count; i++)
        if (i == MAX_SEARCHED_THREADS ||
            thread_storage_calibrate(&rooting->storage, threads->ids[i], has_any_field, &landmark))
            return false;
    return true;
}

/* With hundreds of threads, asking the API for each field of each would be most of the pause. So
 * it is asked about the first few, and must agree with our own reading wherever it answers. */
static bool prove_storage(struct rooting *rooting)
{
    enum { COMPARED_THREADS = 3 };
    const struct threads *threads = &rooting->profiler->threads;
    const struct statics *statics = rooting->statics;
    struct thread_storage *storage = &rooting->storage;
    for (size_t i = 0; i < threads->count && i < COMPARED_THREADS; i++) {
        if (storage->thread_offset)
            thread_storage_select(storage, threads->ids[i]);
        for (size_t at = 0; at < statics->list.count; at++) {
            const struct static_field *field = &statics->list.fields[at];
            struct landmark landmark = {.storage = storage, .fields = field, .count = 1};
            if (!field->per_thread.is_given || !field->api_knows || field->is_struct ||
                COM_CALL(rooting->profiler->info, INFO_GET_THREAD_STATIC_ADDRESS2, field->class,
                         field->token, statics->domain, threads->ids[i], &landmark.slot) < 0 ||
                !landmark.slot)
                continue;
            if (storage->thread_offset ? !agrees_with_api(&landmark)
                                       : !thread_storage_calibrate(storage, threads->ids[i],
                                                                   agrees_with_api, &landmark))
                return false;
        }
    }
    return storage->thread_offset != 0;
}

/* Once the storage is proved, this follows just the pointers that the API would. */
static bool read_plainly(const struct clr *clr, uintptr_t address, void *bytes, size_t size)
{
    (void)clr;
    /* A member of what lies at 0 */
    if (address <= UINT16_MAX)
        return false;
    if (size == sizeof(uintptr_t))
        memcpy(bytes, pointer_to(address), sizeof(uintptr_t));
    else
        memcpy(bytes, pointer_to(address), size);
    return true;
}

static void read_thread_roots(struct rooting *rooting, const struct static_field *fields,
                              size_t count)
{
    const struct threads *threads = &rooting->profiler->threads;
    if (!rooting->has_tried_storage && search_threads(rooting, fields, count))
        return;
    if (!rooting->storage.thread_offset || rooting->statics->list.is_misread) {
        rooting->statics->list.note = STATICS_MISSING_NOTE;
        return;
    }
    struct thread_storage storage = rooting->storage;
    struct clr memory = *storage.clr;
    memory.read = read_plainly;
    storage.clr = rooting->is_storage_proved ? &memory : storage.clr;
    for (size_t thread = 0; thread < threads->count && walk_tick(rooting->walk); thread++) {
        thread_storage_select(&storage, threads->ids[thread]);
        for (const struct static_field *field = fields; field < fields + count; field++) {
            uintptr_t slot = thread_storage_slot(&storage, field->per_thread, field->offset);
            add_root(rooting, field, slot ? clr_word(storage.clr, slot) : 0);
        }
        walk_skip_ahead(rooting->walk, (uint32_t)count);
    }
}

/* False if we have to read it ourselves. */
static bool leave_to_api(struct rooting *rooting, const struct static_field *field)
{
    return !(rooting->is_storage_proved && field->per_thread.is_given) && field->api_knows &&
           ask_for_thread_roots(rooting, field);
}

void statics_add_roots(struct statics *statics, struct profiler *profiler, struct walk *walk)
{
    struct rooting rooting = {.statics = statics,
                              .profiler = profiler,
                              .walk = walk,
                              .storage = {.clr = &statics->memory.clr}};
    /* The thread statics that we read ourselves are moved to the front of the list. */
    size_t own_count = 0;
    pthread_mutex_lock(&profiler->threads.lock);
    rooting.has_tried_storage = rooting.is_storage_proved =
        clr_knows(&profiler->layout, PART_ROOTS) && !statics->list.is_misread &&
        prove_storage(&rooting);
    for (size_t i = 0; i < statics->list.count; i++) {
        struct static_field field = statics->list.fields[i];
        if (!field.is_per_thread) {
            add_shared_root(&rooting, &field);
        } else if (!leave_to_api(&rooting, &field) && field.per_thread.is_given) {
            statics->list.fields[i] = statics->list.fields[own_count];
            statics->list.fields[own_count++] = field;
        }
    }
    if (own_count)
        read_thread_roots(&rooting, statics->list.fields, own_count);
    if (!profiler->threads.is_whole && !statics->list.note)
        statics->list.note = STATICS_MISSING_NOTE;
    pthread_mutex_unlock(&profiler->threads.lock);
}
