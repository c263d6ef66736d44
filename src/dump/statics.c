#include "dump/statics.h"

#include "dump/runtime.h"

static const char no_storage_note[] =
    "no thread statics were found, so if any are set, what they hold may have no root";

struct thread_fields {
    struct thread_storage storage;
    const struct static_field *fields;
    size_t count;
};

static bool has_any_field(const void *context)
{
    const struct thread_fields *own = context;
    return static_fields_are_in(&own->storage, own->fields, own->count);
}

/* With no API to ask, a thread's storage shows by the arrays that it leads to. */
static bool find_storage(struct thread_fields *own, const struct dump_runtime *runtime)
{
    for (size_t i = 0; i < runtime->thread_count; i++)
        if (thread_storage_calibrate(&own->storage, runtime->threads[i].address, has_any_field,
                                     own))
            return true;
    return false;
}

/* Moves those that a thread can have to the front. */
static size_t gather_thread_fields(struct static_list *list)
{
    size_t count = 0;
    for (size_t i = 0; i < list->count; i++) {
        struct static_field field = list->fields[i];
        if (field.per_thread.is_given) {
            list->fields[i] = list->fields[count];
            list->fields[count++] = field;
        }
    }
    return count;
}

void dump_statics_visit(const struct dump_runtime *runtime, const struct clr *clr,
                        struct static_list *list, dump_static_visitor *visit, void *context)
{
    for (const struct static_field *field = list->fields; field < list->fields + list->count;
         field++) {
        uintptr_t object = field->slot ? clr_word(clr, field->slot) : 0;
        if (object)
            visit(context, ROOT_STATIC, object, list->names + field->name);
    }
    struct thread_fields own = {
        .storage = {.clr = clr}, .fields = list->fields, .count = gather_thread_fields(list)};
    if (!own.count)
        return;
    if (!find_storage(&own, runtime)) {
        /* On .NET 8 a small program has no storage at all, and handles are the roots of any. */
        if (clr_is(clr->layout, CLR_STATICS_ARE_BY_CLASS))
            list->note = list->note ? STATICS_MISSING_NOTE : no_storage_note;
        return;
    }
    for (size_t i = 0; i < runtime->thread_count; i++) {
        thread_storage_select(&own.storage, runtime->threads[i].address);
        for (const struct static_field *field = own.fields; field < own.fields + own.count;
             field++) {
            uintptr_t slot = thread_storage_slot(&own.storage, field->per_thread, field->offset);
            uintptr_t object = 0;
            if (slot && !clr_read(clr, slot, &object, sizeof object))
                list->note = STATICS_MISSING_NOTE;
            else if (object)
                visit(context, ROOT_THREAD_STATIC, object, list->names + field->name);
        }
    }
}
