/* What we know of the runtime at hand. Nothing else compares a runtime's version. */
#ifndef HEAPDB_CLR_LAYOUT_H
#define HEAPDB_CLR_LAYOUT_H

#include "clr/memory.h"

enum clr_item {
#define ITEM(name, ...) CLR_##name,
#include "clr/layout_table.h"
#undef ITEM
    CLR_ITEM_COUNT
};

/* A group of items that is of use only as a whole. Each needs the objects. */
enum clr_part {
    PART_BEHAVIOUR,
    PART_OBJECTS,
    PART_TYPES,
    PART_STATICS,
    PART_NAMES,
    PART_REGIONS,
    PART_ALLOCATION,
    PART_LOADERS,
    PART_ROOTS,
    PART_THREAD_LIST,
    PART_GC_TABLES,
    PART_CALLS,
    PART_CODE
};

/* In place of a value; see layout_table.h. */
enum { CLR_NONE = -1, CLR_SEARCH = -2, CLR_LACKING = -3 };

struct clr_layout {
    bool is_tried; /* the tests run on this version */
    uintptr_t descriptor;
    unsigned known_parts; /* a bit for each */
    int64_t values[CLR_ITEM_COUNT];
    bool is_described[CLR_ITEM_COUNT], is_contradicted[CLR_ITEM_COUNT];
};

/* `descriptor` is the address of the export DotNetRuntimeContractDescriptor, or 0. */
void clr_layout_open(struct clr_layout *layout, const struct clr *clr, unsigned major_version,
                     uintptr_t descriptor);

/* Adds what only a GC that has started can tell. `data` is the runtime's zero-filled memory, in
 * which lies the table for debuggers. */
void clr_layout_add_gc(struct clr_layout *layout, const struct clr *clr, uintptr_t data,
                       size_t data_size);

static inline bool clr_knows(const struct clr_layout *layout, enum clr_part part)
{
    return layout->known_parts >> part & 1;
}

/* For an item that is a yes or a no. */
static inline bool clr_is(const struct clr_layout *layout, enum clr_item item)
{
    return layout->values[item] == 1;
}

static inline bool clr_has(const struct clr *clr, enum clr_item item)
{
    return clr->layout->values[item] >= 0;
}

/* For an item that this runtime has. */
static inline uintptr_t clr_value(const struct clr *clr, enum clr_item item)
{
    return (uintptr_t)clr->layout->values[item];
}

/* The offsets that a member can have: the known one, or else that of each word of a search. */
struct clr_offsets {
    size_t first, end;
};
struct clr_offsets clr_candidates(const struct clr *clr, enum clr_item item, size_t searched_size);

/* A member of the structure at `address`, widened; 0 where there is nothing to read. A global is a
 * member of what lies at 0. */
uintptr_t clr_member(const struct clr *clr, uintptr_t address, enum clr_item item);

/* Several members in one read, into a struct with a uintptr_t for each. */
#define CLR_MEMBERS(clr, address, record, ...)                                                     \
    clr_members(clr, address,                                                                      \
                (const enum clr_item[sizeof *(record) / sizeof(uintptr_t)]){__VA_ARGS__},          \
                sizeof *(record) / sizeof(uintptr_t), record)
bool clr_members(const struct clr *clr, uintptr_t address, const enum clr_item *items, size_t count,
                 void *record);

#endif
