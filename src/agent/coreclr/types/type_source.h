/* What names and layouts are made from. A live process answers through the profiling API
 * (host/api_types.c), and a dump through the runtime's private structures (dump/types_source.c).
 * Nothing in this folder knows which, so both give the same names. Not while the world is stopped.
 *
 * A dump's source answers only for what proves to be a class, whose chain of parents ends. Type
 * arguments and elements may still form a cycle, so bound what follows them. */
#ifndef HEAPDB_CORECLR_TYPE_SOURCE_H
#define HEAPDB_CORECLR_TYPE_SOURCE_H

#include "clr/metadata.h"
#include "clr/object.h"
#include "clr/type_tables.h"

enum { MAX_TYPE_ARGUMENTS = 64, MAX_NAME_UNITS = 1024, MAX_MODULES = 1 << 15 };

struct module {
    uintptr_t id, domain;
    char name[256]; /* the file's name, or the assembly's for an emitted one */
    uint32_t copy;  /* how many lasting modules of that name came before it */
    bool is_collectible, is_dynamic, is_flat;
    uintptr_t image;
};

/* Of a class that is no array. */
struct class_info {
    uintptr_t module, parent;
    uint32_t token, argument_count;
    uintptr_t arguments[MAX_TYPE_ARGUMENTS];
};

/* The offset counts from an object's address, and in a struct from its first field. */
struct field_place {
    uint32_t token, offset;
};

typedef void module_visitor(void *context, const struct module *module);

/* The functions below describe the members. */
struct type_source {
    const struct clr_layout *layout;
    const struct type_queries *queries;
};

struct type_queries {
    const struct method_table *(*table)(struct type_source *source, uintptr_t class);
    bool (*read_class)(struct type_source *source, uintptr_t class, struct class_info *info);
    uint32_t (*read_array)(struct type_source *source, uintptr_t class, uintptr_t *element);
    uint8_t (*read_composite)(struct type_source *source, uintptr_t type, uintptr_t *target);
    bool (*read_fields)(struct type_source *source, uintptr_t class, struct field_place *places,
                        uint32_t capacity, uint32_t *count);
    uint32_t (*struct_size)(struct type_source *source, uintptr_t class);
    uintptr_t (*find_landmarks)(struct type_source *source, struct clr_landmarks *landmarks);
    const struct module *(*module)(struct type_source *source, uintptr_t id);
    const struct metadata *(*metadata)(struct type_source *source, uintptr_t id, uint32_t token);
    void (*visit_modules)(struct type_source *source, module_visitor *visit, void *context);
    uint64_t (*unload_count)(struct type_source *source);
};

/* With the GC's description before it, for object.h. Needs the layout's PART_OBJECTS. In a dump it
 * is all zeros for a word that is no class. */
static inline const struct method_table *class_table_of(struct type_source *source, uintptr_t class)
{
    return source->queries->table(source, class);
}

/* False for an array, a pointer or the like, and a continuation. Arguments past the most are left
 * out. */
static inline bool class_info_read(struct type_source *source, uintptr_t class,
                                   struct class_info *info)
{
    info->module = info->parent = 0;
    info->token = info->argument_count = 0;
    return source->queries->read_class(source, class, info);
}

/* Returns the rank, or 0, leaving `element` alone, if it is no array. */
static inline uint32_t class_read_array(struct type_source *source, uintptr_t class,
                                        uintptr_t *element)
{
    return source->queries->read_array(source, class, element);
}

/* As `clr_type_read_composite`. */
static inline uint8_t type_read_composite(struct type_source *source, uintptr_t type,
                                          uintptr_t *target)
{
    return source->queries->read_composite(source, type, target);
}

/* The instance fields that the class itself declares. False for an array and a string, and unless
 * there are fewer than `capacity`. */
static inline bool class_read_fields(struct type_source *source, uintptr_t class,
                                     struct field_place *places, uint32_t capacity, uint32_t *count)
{
    *count = 0;
    return source->queries->read_fields(source, class, places, capacity, count);
}

/* The bytes that a struct takes in another, or 0. */
static inline uint32_t class_struct_size(struct type_source *source, uintptr_t class)
{
    return source->queries->struct_size(source, class);
}

/* Returns System.ValueType. Where the core library is not found, the landmarks stay as they were.
 * It needs what `source_visit_modules` does. */
static inline uintptr_t source_find_landmarks(struct type_source *source,
                                              struct clr_landmarks *landmarks)
{
    return source->queries->find_landmarks(source, landmarks);
}

/* NULL for a module that is not fully loaded. Holds until it is unloaded. */
static inline const struct module *source_module(struct type_source *source, uintptr_t id)
{
    return source->queries->module(source, id);
}

/* The metadata of the module that knows `token`, which may be 0; or NULL. */
static inline const struct metadata *source_metadata(struct type_source *source, uintptr_t module,
                                                     uint32_t token)
{
    return source->queries->metadata(source, module, token);
}

/* In the order of their loading. In the agent it needs the profiler's unload lock. */
static inline void source_visit_modules(struct type_source *source, module_visitor *visit,
                                        void *context)
{
    source->queries->visit_modules(source, visit, context);
}

/* It changes when a module is unloaded, whose classes' addresses may then be used again. */
static inline uint64_t source_unload_count(struct type_source *source)
{
    return source->queries->unload_count(source);
}

#endif
