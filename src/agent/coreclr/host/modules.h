/* The runtime's modules and their metadata. Any thread may ask, but not while the world is stopped,
 * and only about a module that cannot be unloaded meanwhile. */
#ifndef HEAPDB_CORECLR_MODULES_H
#define HEAPDB_CORECLR_MODULES_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

#include "agent/coreclr/host/runtime_metadata.h"
#include "agent/coreclr/types/type_source.h"

struct module_entry {
    struct module module;
    bool has_image_metadata;
    struct image_metadata image_metadata;
    struct runtime_metadata runtime_metadata;
};

struct modules {
    struct com_object *info;
    pthread_mutex_t lock;
    size_t count;
    uintptr_t ids[MAX_MODULES]; /* those of `entries`, packed for searching; 0 when free */
    struct module_entry entries[MAX_MODULES];
};

/* Returns NULL for a module that is not fully loaded. Holds until it is unloaded. */
const struct module *modules_get(struct modules *modules, uintptr_t id);

/* The metadata of the module that knows `token`, or NULL. It is that of the image, unless the token
 * is newer or there is no image. Holds until the module is unloaded. */
const struct metadata *modules_metadata(struct modules *modules, uintptr_t id, uint32_t token);

/* Calls `visit`, which may be NULL, for each loaded module, in the order of their loading. Needs
 * the profiler's unload lock. */
void modules_visit(struct modules *modules, module_visitor *visit, void *context);

void modules_forget(struct modules *modules, uintptr_t id);
/* Forgets all; the set can be used again. */
void modules_close(struct modules *modules);

#endif
