/* Where a thread keeps its copy of a class's thread statics, for the classes that the API refuses;
 * see statics.h. Only while the world is stopped, as the storage is an object that a collection can
 * move. */
#ifndef HEAPDB_CLR_THREAD_STATICS_H
#define HEAPDB_CLR_THREAD_STATICS_H

#include "clr/layout.h"

/* Up to .NET 8, a module has a table with a row for each class that is not in its one block. */
enum { STORAGE_ROW_WORDS = 2 };
#define NO_STORAGE_ROW UINT32_MAX

/* Leads to a class's storage in any thread. */
struct thread_storage_key {
    bool is_given;  /* false while no thread can have any */
    uint32_t index; /* of the class, or up to .NET 8 of its module */
    uint32_t row;   /* up to .NET 8: in the module's table, or NO_STORAGE_ROW for its block */
};

struct thread_storage {
    const struct clr *clr;
    size_t thread_offset; /* where in a thread its storage hangs; 0 until calibrated */
    /* Of the selected thread */
    uintptr_t table, count, unfinished;
};

/* Finds `thread_offset`, by selecting `thread` with each one that the layout allows until it
 * `fits`. */
bool thread_storage_calibrate(struct thread_storage *storage, uintptr_t thread,
                              bool (*fits)(const void *context), const void *context);

void thread_storage_select(struct thread_storage *storage, uintptr_t thread);

/* Whether the key leads to an array of references in the selected thread, as it must. */
bool thread_storage_has_array(const struct thread_storage *storage, struct thread_storage_key key);

/* Where the field's reference lies in the selected thread, or 0. */
uintptr_t thread_storage_slot(const struct thread_storage *storage, struct thread_storage_key key,
                              uint32_t field_offset);

#endif
