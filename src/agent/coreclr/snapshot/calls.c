#include "agent/coreclr/snapshot/calls.h"

#include "agent/coreclr/host/api_types.h"
#include "agent/coreclr/host/own_objects.h"
#include "agent/coreclr/host/profiler.h"
#include "agent/coreclr/snapshot/known_classes.h"
#include "agent/coreclr/snapshot/object_values.h"
#include "clr/precodes.h"
#include "clr/types.h"

#ifdef __x86_64__
#define IS_ARM64 false
#else
#define IS_ARM64 true
#endif

enum { INFO_GET_FUNCTION_FROM_IP3 = 88, USUAL_CLASSES = 8192 };
/* So many bytes of objects are written and then noted, while the next ones are being fetched. */
enum { STRETCH_SIZE = 2048 };

struct calls *calls_create(struct profiler *profiler, struct walk *walk)
{
    struct calls *calls = agent_map(sizeof *calls);
    if (!calls)
        return NULL;
    calls->profiler = profiler;
    calls->lead = calls;
    calls->facts = agent_map_shared(sizeof *calls->facts);
    if (!call_notes_open(&calls->notes, walk) || !calls->facts) {
        calls_destroy(calls);
        return NULL;
    }
    agent_prefault(calls->facts, sizeof *calls->facts);
    agent_prefault(calls->claims, USUAL_CLASSES * sizeof *calls->claims);
    agent_prefault(&calls->classes, sizeof calls->classes);
    return calls;
}

struct calls *calls_create_helper(struct calls *lead, struct walk *walk)
{
    struct calls *calls = agent_map(sizeof *calls);
    if (!calls)
        return NULL;
    calls->profiler = lead->profiler;
    calls->lead = lead;
    calls->notes = (struct call_notes){
        .walk = walk, .methods = lead->notes.methods, .slots = lead->notes.slots};
    calls->facts = lead->facts;
    agent_prefault(calls->claims, USUAL_CLASSES * sizeof *calls->claims);
    return calls;
}

void calls_destroy(struct calls *calls)
{
    if (!calls)
        return;
    if (calls->lead == calls) {
        call_notes_close(&calls->notes);
        agent_unmap(calls->facts, sizeof *calls->facts);
    }
    agent_unmap(calls, sizeof *calls);
}

static const struct clr *checked_memory(struct calls *calls)
{
    if (!calls->has_memory)
        own_memory_open(&calls->memory, &calls->profiler->layout);
    calls->has_memory = true;
    return &calls->memory.clr;
}

static void close_memory(struct calls *calls)
{
    if (calls->has_memory)
        own_memory_close(&calls->memory);
    calls->has_memory = false;
}

/* --- In the pause --- */

static bool needs_notes(struct calls *calls, uintptr_t class, uint32_t number)
{
    struct call_reader *reader = &calls->claims[number].reader;
    if (unlikely(reader->kind == READ_UNKNOWN))
        *reader = call_classes_reader(&calls->lead->classes, &calls->profiler->types, class);
    return reader->kind != READ_NOTHING;
}

void calls_claim_class(struct calls *calls, uintptr_t class, uint32_t number,
                       struct usual_form *form)
{
    if (!needs_notes(calls, class, number))
        return;
    calls->claims[number].form = *form;
    *form = (struct usual_form){0};
}

static bool may_be_dynamic(struct calls *calls, uintptr_t object)
{
    const struct core_classes *core = &calls->lead->classes.core;
    uintptr_t keeper = word_at(object + core->keeper);
    return keeper && call_keeper_may_be_dynamic(core, checked_memory(calls), keeper);
}

static __attribute__((noinline)) uint16_t number_method(struct calls *calls, uintptr_t object,
                                                        uintptr_t key)
{
    uint32_t known_count = calls->notes.methods->count;
    calls->last_key = key;
    calls->last_method = key ? call_notes_number(&calls->notes, key) : 0;
    if (calls->last_method > known_count && !(key & KEY_IS_RESUME_INFO) &&
        may_be_dynamic(calls, object))
        calls->facts->may_be_dynamic[calls->last_method] = true;
    return calls->last_method;
}

static inline __attribute__((always_inline)) struct call_note
read_note(struct calls *calls, uintptr_t object, struct call_reader reader)
{
    uintptr_t key = 0;
    struct call_note note =
        call_read_note(&calls->lead->classes.core, reader, pointer_to(object), &key);
    if (note.parts & CALL_HAS_METHOD)
        note.method =
            key == calls->last_key ? calls->last_method : number_method(calls, object, key);
    return note;
}

void calls_note(struct calls *calls, uintptr_t object, uint32_t number)
{
    if (needs_notes(calls, (uintptr_t)object_class(object), number))
        call_notes_add(&calls->notes, object,
                       read_note(calls, object, calls->claims[number].reader));
}

static inline bool agree_in_32_bits(uintptr_t one, uintptr_t other, uint32_t offset)
{
    return *(const uint32_t *)pointer_to(one + offset) ==
           *(const uint32_t *)pointer_to(other + offset);
}

static inline bool agree_in_word(uintptr_t one, uintptr_t other, uint32_t offset)
{
    return word_at(one + offset) == word_at(other + offset);
}

/* Whether two objects of one class agree in all that `read_note` looks at. */
static inline bool have_one_note(const struct core_classes *core, struct call_reader reader,
                                 uintptr_t one, uintptr_t other)
{
    if (reader.kind == READ_DELEGATE)
        return agree_in_word(one, other, core->code) &&
               agree_in_word(one, other, core->other_code) &&
               agree_in_word(one, other, core->extra);
    return (reader.kind != READ_TASK || agree_in_32_bits(one, other, core->task_flags)) &&
           (reader.kind != READ_RESUME || agree_in_word(one, other, core->resume_info)) &&
           (!reader.state || agree_in_32_bits(one, other, reader.state));
}

/* Of objects of one class and size. */
static __attribute__((noinline)) void note_each(struct calls *calls, struct call_reader reader,
                                                struct span span, uint32_t size)
{
    _Static_assert(STRETCH_SIZE / MIN_OBJECT_SIZE <= CALL_MAX_REPEATS, "a stretch fits in a run");
    for (uintptr_t object = span.start; object < span.end;) {
        uintptr_t first = object;
        uint32_t repeats = 0;
        for (object += size;
             object < span.end && have_one_note(&calls->lead->classes.core, reader, first, object);
             object += size)
            repeats++;
        struct call_note note = read_note(calls, first, reader);
        if (repeats)
            call_notes_add_run(&calls->notes,
                               (struct call_run){note, repeats, object - size, size});
        else
            call_notes_add(&calls->notes, first, note);
    }
}

/* As the walk's loop would, had the class kept its form. */
static inline __attribute__((always_inline)) uintptr_t
write_claimed(struct walk *walk, struct known_class *entry, struct usual_form form,
              struct span span, bool has_values)
{
    uintptr_t object = span.start, end = span.end;
    uint8_t *at = walk_room_for_usual(walk, object);
    const uint8_t *limit = walk_usual_limit(walk);
    entry->form = form;
    object = has_values ? known_class_write_shaped_with_values(entry, object, end, &at, limit)
                        : known_class_write(entry, object, end, &at, limit);
    entry->form = (struct usual_form){0};
    walk_end_usual(walk, at, object);
    return object;
}

static __attribute__((noinline)) uintptr_t write_claimed_objects(struct walk *walk,
                                                                 struct known_class *entry,
                                                                 struct usual_form form,
                                                                 struct span span)
{
    return write_claimed(walk, entry, form, span, false);
}

static __attribute__((noinline)) uintptr_t write_claimed_values(struct walk *walk,
                                                                struct known_class *entry,
                                                                struct usual_form form,
                                                                struct span span)
{
    return write_claimed(walk, entry, form, span, true);
}

uintptr_t calls_write_run(struct calls *calls, struct known_classes *known, uintptr_t object,
                          uintptr_t end)
{
    while (object < end) {
        uintptr_t class = word_at(object);
        struct known_class *entry = known_class_entry(known, class);
        if (!known_class_serves(entry, class))
            break;
        const struct claimed_class *claim = &calls->claims[census_number(&known->census, entry)];
        if (!claim->form.head)
            break;
        uintptr_t first = object;
        struct span stretch = {first, end - first > STRETCH_SIZE ? first + STRETCH_SIZE : end};
        object = (known->walk->request.flags & TAKE_VALUES
                      ? write_claimed_values
                      : write_claimed_objects)(known->walk, entry, claim->form, stretch);
        note_each(calls, claim->reader, (struct span){first, object}, entry->base_size);
    }
    return object;
}

void calls_end_walk(struct calls *calls)
{
    if (calls->lead == calls)
        calls->facts->unload_count = atomic_load(&calls->profiler->unload_count);
    call_notes_flush(&calls->notes);
    close_memory(calls);
}

/* --- After it --- */

/* The API takes any address, as long as no code that lies there is being freed. */
static uintptr_t method_of_code(struct calls *calls, uintptr_t address)
{
    uintptr_t method = 0;
    return address && COM_CALL(calls->profiler->info, INFO_GET_FUNCTION_FROM_IP3, address,
                               &method) >= 0
               ? method
               : 0;
}

static uintptr_t find_method(struct calls *calls, uint16_t number)
{
    const struct clr *clr = checked_memory(calls);
    uintptr_t key = calls->notes.methods->keys[number];
    if (calls->facts->may_be_dynamic[number])
        return 0;
    if (key & KEY_IS_METHOD)
        return key ^ KEY_IS_METHOD;
    if (key & KEY_IS_RESUME_INFO)
        return method_of_code(calls, clr_member(clr, key ^ KEY_IS_RESUME_INFO, CLR_RESUME_ADDRESS));
    uintptr_t method = clr_precode_method(clr, IS_ARM64, key);
    return method ? method : method_of_code(calls, key);
}

static bool is_declared_by(struct profiler *profiler, uintptr_t method, uintptr_t class)
{
    uintptr_t exact_class = 0, module = 0;
    uint32_t token = 0;
    return COM_CALL(profiler->info, INFO_GET_FUNCTION_INFO, method, &exact_class, &module,
                    &token) >= 0 &&
           class_declares_method(&profiler->types, class, token);
}

/* Needs the unload lock. The API follows whatever it is given, so a method must prove to be one. */
static void add_proven_name(struct calls *calls, uint16_t number, struct text *name)
{
    struct profiler *profiler = calls->profiler;
    uintptr_t method = find_method(calls, number);
    uintptr_t class = may_be_address(method) ? clr_method_class(checked_memory(calls), method) : 0;
    int32_t is_dynamic = true;
    if (class && COM_CALL(profiler->info, INFO_IS_FUNCTION_DYNAMIC, method, &is_dynamic) >= 0 &&
        !is_dynamic && is_declared_by(profiler, method, class) &&
        !method_add_name_in(profiler, method, class, name))
        text_cut(name, 0);
}

static void add_name(void *context, uint16_t number, struct text *name)
{
    struct calls *calls = context;
    pthread_mutex_lock(&calls->profiler->unload_lock);
    /* After an unload, an address may be another method's. */
    if (atomic_load(&calls->profiler->unload_count) == calls->facts->unload_count)
        add_proven_name(calls, number, name);
    pthread_mutex_unlock(&calls->profiler->unload_lock);
}

void calls_name_methods(struct calls *calls)
{
    call_notes_name_methods(&calls->notes, add_name, calls);
    close_memory(calls);
}
