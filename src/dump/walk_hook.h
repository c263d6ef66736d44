/* What a full walk asks of the reader of calls and values. Any function may be NULL. */
#ifndef HEAPDB_DUMP_WALK_HOOK_H
#define HEAPDB_DUMP_WALK_HOOK_H

#include "agent/message.h"
#include "agent/walk_values.h"
#include "clr/object.h"

struct dump_class {
    uintptr_t address; /* proved to be a class */
    uint32_t number;
    /* A copy, with the GC's description before it; all references in that lie inside the object. */
    const struct method_table *record;
};

struct walk_hook {
    void *context;

    /* These run while the process stands still. */

    /* Before a class's first object. Returns whether `note_object` wants its objects. */
    bool (*meet_class)(void *context, const struct dump_class *class);
    /* Before the object is written. `words` has the object from its address to its base size. */
    void (*note_object)(void *context, const struct dump_class *class, uintptr_t address,
                        const uint64_t *words);
    /* Under TAKE_VALUES, once for a class of arrays without references: how many of an array's
     * elements are kept. See `value_span_of_array`. */
    uint32_t (*most_elements)(void *context, const struct dump_class *class);
    void (*end_walk)(void *context);

    /* These run afterwards, unless what they name may be unloaded by then. */

    /* Adds further parts to the walk's stream, such as the names of methods. */
    void (*add_parts)(void *context);
    /* As in `struct class_describer`. */
    bool (*describe_values)(void *context, uintptr_t class, struct message *layout);

    /* Each attempt has a `struct walk` and a hook of its own. */
    void (*close)(void *context);
};

#endif
