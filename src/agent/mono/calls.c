#include "agent/mono/calls.h"

#include <mono/metadata/appdomain.h>
#include <string.h>

#include "agent/mono/names.h"

enum { USUAL_CLASSES = 8192, MCS_FINISHED = -1 };

enum reading { READ_UNKNOWN, READ_NOTHING, READ_TASK, READ_DELEGATE, READ_STATE, READ_MCS_STATE };

struct reader {
    enum reading kind;
    uint32_t offset; /* of the flags, the state or the method */
};

struct calls {
    struct call_notes notes;
    uint32_t target, handlers, is_virtual; /* a delegate's other fields */
    MonoMethod *last_method;               /* with its number: neighbours often have the same */
    uint16_t last_number;
    struct reader readers[WIRE_MAX_CLASSES]; /* by class number */
};

struct calls *calls_create(struct walk *walk)
{
    struct calls *calls = agent_map(sizeof *calls);
    if (calls && !call_notes_open(&calls->notes, walk)) {
        calls_destroy(calls);
        return NULL;
    }
    if (calls)
        agent_prefault(calls->readers, USUAL_CLASSES * sizeof *calls->readers);
    return calls;
}

void calls_destroy(struct calls *calls)
{
    if (calls)
        call_notes_close(&calls->notes);
    agent_unmap(calls, sizeof *calls);
}

/* A class with an instance has its fields laid out, so this loads nothing and takes no lock. */
static uint32_t offset_of(MonoClass *klass, const char *name)
{
    MonoClassField *field = mono_class_get_field_from_name(klass, name);
    return field ? mono_field_get_offset(field) : 0;
}

static bool is_core_class(MonoClass *klass, const char *space, const char *name)
{
    return mono_class_get_image(klass) == mono_get_corlib() &&
           strcmp(mono_class_get_name(klass), name) == 0 &&
           strcmp(mono_class_get_namespace(klass), space) == 0;
}

static struct reader read_at(enum reading kind, uint32_t offset)
{
    return (struct reader){offset ? kind : READ_NOTHING, offset};
}

static struct reader find_delegate_reader(struct calls *calls, MonoClass *klass)
{
    calls->target = offset_of(klass, "m_target");
    calls->handlers = offset_of(klass, "delegates");
    calls->is_virtual = offset_of(klass, "method_is_virtual");
    bool is_known = calls->target && calls->handlers && calls->is_virtual;
    return read_at(READ_DELEGATE, is_known ? offset_of(klass, "method") : 0);
}

static struct reader find_reader(struct calls *calls, MonoClass *klass)
{
    if (mono_class_get_name(klass)[0] == '<' && !mono_class_get_rank(klass)) {
        if (offset_of(klass, "<>t__builder"))
            return read_at(READ_STATE, offset_of(klass, "<>1__state"));
        if (offset_of(klass, "$builder"))
            return read_at(READ_MCS_STATE, offset_of(klass, "$PC"));
    }
    for (; klass; klass = mono_class_get_parent(klass)) {
        if (is_core_class(klass, "System.Threading.Tasks", "Task"))
            return read_at(READ_TASK, offset_of(klass, "m_stateFlags"));
        if (is_core_class(klass, "System", "MulticastDelegate"))
            return find_delegate_reader(calls, klass);
    }
    return (struct reader){.kind = READ_NOTHING};
}

static MonoClass *class_of(const MonoObject *object)
{
    return mono_vtable_class(*(MonoVTable *const *)object);
}

bool calls_want(struct calls *calls, const MonoObject *object, uint32_t number)
{
    if (unlikely(calls->readers[number].kind == READ_UNKNOWN))
        calls->readers[number] = find_reader(calls, class_of(object));
    return calls->readers[number].kind != READ_NOTHING;
}

static void *pointer_in(const MonoObject *object, uint32_t offset)
{
    return *(void *const *)((const char *)object + offset);
}

static uint16_t delegate_method(struct calls *calls, const MonoObject *object, uint32_t offset)
{
    MonoMethod *method = pointer_in(object, offset);
    if (!method || pointer_in(object, calls->handlers))
        return 0;
    /* Such a delegate names the method as it was declared, which its target may override. */
    const MonoObject *target = pointer_in(object, calls->target);
    if (((const char *)object)[calls->is_virtual] && target &&
        class_of(target) != mono_method_get_class(method))
        return 0;
    if (method != calls->last_method) {
        calls->last_method = method;
        /* Wrappers and dynamic methods have no token, and may be freed before they are named. */
        calls->last_number =
            mono_method_get_token(method) ? call_notes_number(&calls->notes, (uintptr_t)method) : 0;
    }
    return calls->last_number;
}

/* Mono's own compiler counts the awaits from 1. */
static int32_t state_from_mcs(int32_t state)
{
    if (state > 0)
        return state - 1;
    return state == MCS_FINISHED ? CALL_STATE_FINISHED : CALL_STATE_RUNNING;
}

void calls_note(struct calls *calls, const MonoObject *object, uint32_t number)
{
    if (!calls_want(calls, object, number))
        return;
    struct reader reader = calls->readers[number];
    int32_t value = *(const int32_t *)((const char *)object + reader.offset);
    struct call_note note = {.parts = CALL_HAS_STATE, .state = value};
    if (reader.kind == READ_TASK)
        note = (struct call_note){.parts = CALL_HAS_FLAGS, .flags = (uint32_t)value};
    else if (reader.kind == READ_DELEGATE)
        note = (struct call_note){.parts = CALL_IS_DELEGATE | CALL_HAS_METHOD,
                                  .method = delegate_method(calls, object, reader.offset)};
    else if (reader.kind == READ_MCS_STATE)
        note.state = state_from_mcs(value);
    call_notes_add(&calls->notes, (uintptr_t)object, note);
}

void calls_end_walk(struct calls *calls)
{
    call_notes_flush(&calls->notes);
}

static void add_name(void *context, uint16_t number, struct text *name)
{
    const struct calls *calls = context;
    MonoMethod *method = (MonoMethod *)calls->notes.methods->keys[number];
    names_add_class(name, mono_method_get_class(method));
    text_add(name, ".");
    text_add(name, mono_method_get_name(method));
}

void calls_name_methods(struct calls *calls)
{
    call_notes_name_methods(&calls->notes, add_name, calls);
}
