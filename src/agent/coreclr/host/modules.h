/* The runtime's modules and their metadata. Any thread may ask, but not while the world is stopped,
 * and only about a module that cannot be unloaded meanwhile. */
#ifndef HEAPDB_CORECLR_MODULES_H
#define HEAPDB_CORECLR_MODULES_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

#include "agent/coreclr/host/com.h"

struct module {
    uintptr_t id, domain;
    char name[256]; /* the file's name, or the assembly's for an emitted one */
    uint32_t copy;  /* how many lasting modules of that name came before it */
    bool is_collectible, is_dynamic, is_flat;
    uintptr_t image;
    struct com_object *own_import, *runtime_import;
};

enum { MAX_MODULES = 1 << 15 };

struct modules {
    struct com_object *info;
    pthread_mutex_t lock;
    struct com_object *dispenser;
    bool has_sought_dispenser;
    size_t count;
    uintptr_t ids[MAX_MODULES]; /* those of `entries`, packed for searching; 0 when free */
    struct module entries[MAX_MODULES];
};

/* Returns NULL for a module that is not fully loaded. Holds until it is unloaded. */
const struct module *modules_get(struct modules *modules, uintptr_t id);

/* An IMetaDataImport of the module that knows `token`, or NULL. The caller does not release it. */
struct com_object *modules_import(struct modules *modules, uintptr_t id, uint32_t token);

/* Calls `visit`, which may be NULL, for each loaded module, in the order of their loading. Needs
 * the profiler's unload lock. */
void modules_visit(struct modules *modules, void (*visit)(void *context, const struct module *),
                   void *context);

void modules_forget(struct modules *modules, uintptr_t id);
/* Forgets all; the set can be used again. */
void modules_close(struct modules *modules);

#endif
