/* Listing the static and thread-static fields that hold references, by name. It loads no class and
 * runs no constructor. */
#ifndef HEAPDB_CORECLR_STATIC_LIST_H
#define HEAPDB_CORECLR_STATIC_LIST_H

#include "agent/coreclr/types/loaded_types.h"
#include "clr/statics.h"

enum { MAX_STATICS = 1 << 16, STATIC_NAMES_CAPACITY = 4 << 20 };

#define STATICS_MISSING_NOTE "some statics were not found, so what they hold may have no root"

struct static_field {
    uintptr_t class;
    uint32_t token, name;
    bool is_per_thread, is_struct;
    bool api_knows; /* it answers for this field, once the class's constructor has finished */
    /* What we read ourselves, for when it does not */
    uintptr_t slot; /* where the reference lies for good, or 0 */
    struct thread_storage_key per_thread;
    uint32_t offset;
};

/* Zero-initialise. */
struct static_list {
    const char *note;
    bool is_misread; /* the API contradicted a `slot`, so none can be trusted */
    size_t count, names_size;
    struct static_field fields[MAX_STATICS];
    char names[STATIC_NAMES_CAPACITY];
};

struct static_search {
    struct type_source *source;
    const struct loaded_types *types;
    struct static_list *list;
    /* The API's address for a static, or 0. NULL where there is no API. */
    uintptr_t (*ask_for_slot)(void *context, uintptr_t class, uint32_t token);
    void *context;
    struct storage_reader reader; /* give it its `clr` */
    bool is_calibrated;
};

/* For each class that `loaded_types_visit` gives. Returns whether it is one of the program's own,
 * which a snapshot names even with no instance left: `check` tells those from a mistyped name. */
bool static_search_add(struct static_search *search, const struct module *module, uintptr_t class);

/* Whether the selected thread has storage for one of the fields. */
bool static_fields_are_in(const struct thread_storage *storage, const struct static_field *fields,
                          size_t count);

#endif
