/* Where the runtime keeps a class's statics. The API refuses a class whose constructor has not
 * finished, takes a generic class for its definition, and would allocate for a field that hot
 * reload added. */
#ifndef HEAPDB_CLR_STATICS_H
#define HEAPDB_CLR_STATICS_H

#include "clr/field_record.h"
#include "clr/thread_statics.h"

struct storage_reader {
    const struct clr *clr;
    size_t module_data_offset; /* up to .NET 8: where in a module its statics hang; else 0 */
};

/* Fills in `module_data_offset`, given String.Empty and the API's address for it. Without one, that
 * is 0, and the field's value shows the place. */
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
bool class_storage_find_field(const struct clr *clr, uintptr_t class,
                              const struct class_storage *storage, uint32_t token,
                              struct field_record *field);

/* Where the reference of a static that hot reload added lies; 0 until the field is first used.
 * False if the structures are not as we know them. */
bool added_static_find(const struct clr *clr, uintptr_t record_address, uintptr_t *slot);

#endif
