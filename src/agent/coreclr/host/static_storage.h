/* Where the runtime keeps a class's statics, read from its private structures. The API refuses a
 * class whose constructor has not finished, takes a generic class for its definition, and would
 * allocate for a field that hot reload added. Every read is a peek. */
#ifndef HEAPDB_CORECLR_STATIC_STORAGE_H
#define HEAPDB_CORECLR_STATIC_STORAGE_H

#include "agent/coreclr/host/field_record.h"
#include "agent/coreclr/host/thread_storage.h"

struct storage_reader {
    struct peeker *peeker;
    unsigned major_version;
    size_t module_data_offset; /* up to .NET 8: where in a module its statics hang; else 0 */
};

/* Fills in `module_data_offset`, given a static of the core library and the API's address for it.
 */
void storage_reader_calibrate(struct storage_reader *reader, const struct field_record *field,
                              uintptr_t slot);

struct class_storage {
    uintptr_t fields; /* of a generic class: the records of its statics */
    uintptr_t
        references; /* what a field's offset counts from; it never moves. 0 until it is made */
    struct thread_storage_key per_thread;
};

/* For a class that has statics. False if the structures are not as we know them. */
bool class_storage_find(const struct storage_reader *reader, uintptr_t class, bool is_generic,
                        struct class_storage *storage);

/* Finds one of a generic class's statics. */
bool class_storage_find_field(const struct storage_reader *reader, uintptr_t class,
                              const struct class_storage *storage, uint32_t token,
                              struct field_record *field);

/* Where the reference of a static that hot reload added lies; 0 until the field is first used.
 * False if the structures are not as we know them. */
bool added_static_find(struct peeker *peeker, uintptr_t record_address, uintptr_t *slot);

#endif
