/* The loaded structs and enums. It gives the class of an embedded struct from its
 * field's signature, which the API cannot do without loading types. */
#ifndef HEAPDB_CORECLR_STRUCT_INDEX_H
#define HEAPDB_CORECLR_STRUCT_INDEX_H

#include "agent/coreclr/types/loaded_types.h"
#include "agent/coreclr/types/type_names.h"
#include "clr/signature.h"

enum { MAX_INDEXED_STRUCTS = 1 << 17 };

/* One to a session. It is filled under the unload lock, and read under the naming lock. */
struct struct_index {
    struct loaded_types types;
    uint64_t unload_count; /* the source's, when it was filled */
    bool has_all;          /* or only the structs that hold references */
    size_t count;
    struct indexed_struct {
        uint64_t name_hash;
        uintptr_t class;
        bool is_collectible;
    } entries[MAX_INDEXED_STRUCTS];
};

void struct_index_clear(struct struct_index *index, struct type_source *source);
void struct_index_add(struct struct_index *index, struct type_source *source, uintptr_t class,
                      bool is_collectible);

/* A struct with the layout of `type`, the type of a field of `owner`. Returns 0 when that is no
 * struct of the index, or is in doubt. */
uintptr_t struct_index_find(const struct struct_index *index, struct type_source *source,
                            const struct class_info *owner, struct signature type);

#endif
