/* Describing a session's classes to the recorder: after the pause, but before they are unloaded.
 * Nothing here may run while the world is stopped. */
#ifndef HEAPDB_AGENT_NAMING_H
#define HEAPDB_AGENT_NAMING_H

#include "agent/class_table.h"
#include "agent/message.h"
#include "base/bounded_text.h"

/* For a class that dies with any of several owners, and to forget the classes of all owners. */
#define ANY_OWNER UINTPTR_MAX

/* See WIRE_CLASS. */
struct class_description {
    struct text name, module, load_context;
    uint64_t variant;
    uintptr_t owner; /* what takes the class along when it is unloaded, such as a module; or 0 */
};

/* Never called by two threads at once for one session. */
struct class_describer {
    void (*describe)(void *context, uintptr_t key, struct class_description *description);
    /* Adds all of WIRE_LAYOUT after the class number. False if there is none. */
    bool (*describe_layout)(void *context, uintptr_t key, struct message *layout);
    /* The same for WIRE_VALUE_LAYOUT. */
    bool (*describe_values)(void *context, uintptr_t key, struct message *layout);
};

struct naming {
    pthread_mutex_t lock; /* held while a class is looked at, so holding it holds unloading off */
    struct class_table *classes;
    const struct class_describer *describer;
    void *context;
    struct naming_memory *memory;
    size_t outbox_size;
    bool wants_layouts, wants_values, is_behind;
};

bool naming_open(struct naming *naming, struct class_table *classes,
                 const struct class_describer *describer, void *context);
void naming_close(struct naming *naming);

/* From now on, layouts are described too, also those of classes that already have a name. */
void naming_want_layouts(struct naming *naming);
/* After that: the same for value layouts. Each call has them all described anew, as the type of an
 * embedded struct that was not found for one snapshot may be for the next. */
void naming_want_values(struct naming *naming);

/* Describes new classes, to be sent later, and then forgets those of `owner`, unless that is 0. */
void naming_update(struct naming *naming, uintptr_t owner);

/* Describes new classes and moves frames out; call it until it returns 0. */
enum { NAMING_BATCH_SIZE = 1 << 20 };
size_t naming_take(struct naming *naming, uint8_t frames[NAMING_BATCH_SIZE]);

#endif
