#include "dump/calls.h"

#include <stdlib.h>

#include "agent/call_notes.h"
#include "agent/coreclr/types/call_classes.h"
#include "agent/coreclr/types/value_fields.h"
#include "dump/methods.h"
#include "store/value_layout.h"

struct dump_calls {
    const struct clr *clr;
    struct type_source *source;
    const struct struct_index *structs;
    struct code_ranges ranges;
    struct call_notes notes;
    bool lacks_names, lacks_values;
    struct call_classes classes;
    struct call_reader readers[WIRE_MAX_CLASSES]; /* by class number */
    struct dump_method methods[UINT16_MAX + 1];   /* by method number */
};

void dump_calls_meet_loaded(const struct walk_hook *hook, uintptr_t class)
{
    struct dump_calls *calls = hook->context;
    call_classes_meet(&calls->classes, calls->source, calls->clr, &calls->structs->types, class);
}

/* --- While the process stands still --- */

static bool meet_class(void *context, const struct dump_class *class)
{
    struct dump_calls *calls = context;
    calls->readers[class->number] =
        call_classes_reader(&calls->classes, calls->source, class->address);
    return calls->readers[class->number].kind != READ_NOTHING;
}

/* A new method is found at once, as its code may be unloaded once the process runs again. */
static uint16_t number_method(struct dump_calls *calls, const uint8_t *object, bool is_delegate,
                              uintptr_t key)
{
    const struct core_classes *core = &calls->classes.core;
    uint32_t known_count = calls->notes.methods->count;
    uint16_t number = call_notes_number(&calls->notes, key);
    if (number <= known_count)
        return number;
    uintptr_t keeper = is_delegate ? call_word(object, core->keeper) : 0;
    if (!keeper || !call_keeper_may_be_dynamic(core, calls->clr, keeper))
        calls->methods[number] = dump_method_find(&calls->ranges, key);
    return number;
}

static void note_object(void *context, const struct dump_class *class, uintptr_t address,
                        const uint64_t *words)
{
    struct dump_calls *calls = context;
    const uint8_t *object = (const uint8_t *)words;
    uintptr_t key = 0;
    struct call_note note =
        call_read_note(&calls->classes.core, calls->readers[class->number], object, &key);
    note.method = key ? number_method(calls, object, note.parts & CALL_IS_DELEGATE, key) : 0;
    call_notes_add(&calls->notes, address, note);
}

static uint32_t most_elements(void *context, const struct dump_class *class)
{
    struct dump_calls *calls = context;
    enum element_values kind =
        value_fields_of_elements(calls->source, &calls->structs->types, class->address);
    return kind == ELEMENTS_ARE_STRUCTS      ? ALL_ELEMENTS
           : kind == ELEMENTS_ARE_PRIMITIVES ? VALUE_KEPT_PRIMITIVES
                                             : 0;
}

static void end_walk(void *context)
{
    struct dump_calls *calls = context;
    call_notes_flush(&calls->notes);
}

/* --- Afterwards --- */

static void add_name(void *context, uint16_t number, struct text *name)
{
    struct dump_calls *calls = context;
    calls->lacks_names |= !dump_method_add_name(calls->source, calls->methods[number], name);
}

static void add_parts(void *context)
{
    struct dump_calls *calls = context;
    const struct core_classes *core = &calls->classes.core;
    call_notes_name_methods(&calls->notes, add_name, calls);
    /* Every process has loaded the class of delegates. */
    if (!core->delegate)
        walk_add_note(calls->notes.walk,
                      "the states of tasks and the methods of delegates were not found");
    else if (calls->lacks_names)
        walk_add_note(calls->notes.walk, "some methods of delegates or async calls have no name, "
                                         "as their code or metadata is missing");
}

/* Damage can put a field outside its array's element. Such a layout would fail the whole snapshot.
 */
static bool is_sound(const uint8_t *bytes, size_t size)
{
    struct value_layout *layout = NULL;
    bool is_read = value_layout_read(bytes, size, &layout, &(struct error){0}) && layout;
    free(layout);
    return is_read;
}

static bool describe_values(void *context, uintptr_t class, struct message *layout)
{
    struct dump_calls *calls = context;
    const uint8_t *start = layout->at;
    if (!value_fields_describe(calls->source, calls->structs, class, layout))
        return false;
    if (is_sound(start, (size_t)(layout->at - start)))
        return true;
    if (!calls->lacks_values)
        walk_add_note(calls->notes.walk,
                      "some classes have no values, as the records of their fields are damaged");
    calls->lacks_values = true;
    return false;
}

static void close_calls(void *context)
{
    struct dump_calls *calls = context;
    call_notes_close(&calls->notes);
    free(calls);
}

bool dump_calls_open(struct walk_hook *hook, const struct dump_runtime *runtime,
                     struct dump_types *types, struct walk *walk, struct error *error)
{
    struct dump_calls *calls = calloc(1, sizeof *calls);
    if (!calls)
        return error_no_memory(error);
    if (!call_notes_open(&calls->notes, walk)) {
        close_calls(calls);
        return error_no_memory(error);
    }
    calls->clr = runtime->clr;
    calls->source = dump_types_source(types);
    calls->structs = dump_types_structs(types);
    calls->ranges.runtime = runtime;
    *hook = (struct walk_hook){.context = calls,
                               .meet_class = meet_class,
                               .note_object = note_object,
                               .most_elements = most_elements,
                               .end_walk = end_walk,
                               .add_parts = add_parts,
                               .describe_values = describe_values,
                               .close = close_calls};
    return true;
}
