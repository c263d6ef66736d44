/* A full snapshot, ready for questions. Paths and dominators are worked out once for a snapshot
 * and then come from the cache. Everything here is read-only. */
#ifndef HEAPDB_ANALYSIS_HEAP_H
#define HEAPDB_ANALYSIS_HEAP_H

#include "analysis/class_kinds.h"
#include "analysis/dominator_tree.h"
#include "analysis/memory.h"
#include "analysis/path_tree.h"
#include "analysis/shelf.h"
#include "base/map.h"
#include "store/calls.h"
#include "store/classes.h"

/* What to have besides the roots, the class catalog and `paths`. */
enum heap_extras { HEAP_OBJECTS = 1, HEAP_DOMINATORS = 2, HEAP_ALL = 3 };

struct heap_totals {
    uint64_t reached_count, reached_bytes;
    uint64_t conservative_count, conservative_bytes; /* of those, by conservative roots alone */
    uint64_t unreached_count, unreached_bytes;       /* frozen objects left out */
    uint32_t class_limit;                            /* above every object's class id */
    bool has_generation_1; /* Mono has none, so there nothing stays young after a collection */
};

/* Where an array's elements lie, in slots. */
struct element_slots {
    int32_t first, stride; /* both 0 unless it is an array */
    bool has_layout;
};

struct heap {
    struct store *store;
    struct snapshot snapshot;
    uint32_t object_count; /* ids run from 1 to this */
    struct class_catalog *catalog;
    uint64_t *namesakes;            /* by class id: the bit for `has_namesake` in `class_traits` */
    struct element_slots *elements; /* by class id */
    struct map *item_counts; /* by object id: what `references_count_items` has counted so far */
    struct object_reader *reader;
    struct snapshot_calls *calls; /* empty until `heap_load_calls` */
    struct root *roots;
    size_t root_count;
    struct path_tree paths;

    /* With HEAP_OBJECTS. The arrays are indexed by object id. */
    uint32_t *class_ids;
    struct object_sizes sizes;
    uint64_t *frozen; /* a bit each: it needs no root, as it is never collected */
    uint64_t *young;  /* a bit each: it is in generation 0 or 1 */
    struct heap_totals *totals;

    struct dominator_tree tree; /* with HEAP_DOMINATORS */

    struct shelf *shelf; /* has those of the arrays that are in the cache */
};

/* Refuses, naming the amount, when neither memory nor the disk has room. The store outlives the
 * heap. */
bool heap_open(struct store *store, const struct snapshot *snapshot, enum heap_extras parts,
               struct heap **heap, struct error *error);
/* The same in two steps, for who may need no paths. A bare heap has the roots, the classes and the
 * reader. Close it also when the second step fails. */
bool heap_open_bare(struct store *store, const struct snapshot *snapshot, struct heap **heap,
                    struct error *error);
/* Once for a heap. */
bool heap_analyse(struct heap *heap, enum heap_extras parts, struct error *error);
/* Takes NULL. */
void heap_close(struct heap *heap);

static inline uint64_t heap_size_of(const struct heap *heap, uint32_t id)
{
    return object_size(&heap->sizes, id);
}

static inline uint64_t heap_retained(const struct heap *heap, uint32_t id)
{
    return tree_retained(&heap->tree, id);
}

static inline bool heap_is_reached(const struct heap *heap, uint32_t id)
{
    return bits_get(heap->paths.reached, id);
}

/* Do only conservative roots reach it? Then it may be garbage all the same. */
static inline bool heap_is_only_conservative(const struct heap *heap, uint32_t id)
{
    return heap_is_reached(heap, id) && !bits_get(heap->paths.precise, id);
}

/* Is it known to be no garbage? A root reaches it, or it has just survived a full collection. */
bool heap_is_alive(const struct heap *heap, uint32_t id);
/* Does a root reach it, or might one that the snapshot lacks? */
bool heap_may_be_held(const struct heap *heap, uint32_t id);

/* The name of a class, and of an object's class. Never NULL. */
const char *heap_class_name(const struct heap *heap, uint32_t class_id);
const char *heap_class_of(const struct heap *heap, uint32_t id);

/* The root at the start of the object's path, or NULL. Takes as long as the path is. */
const struct root *heap_root_of(const struct heap *heap, uint32_t id);

/* A bit for each `wanted` object and each one on its path. NULL without memory. */
uint64_t *heap_with_their_paths(const struct heap *heap, const uint64_t *wanted);
/* Likewise for each object whose path starts at that kind of root. */
uint64_t *heap_charged_to(const struct heap *heap, enum root_kind kind);

/* The object that the user means by an address in it, or by "id:NUMBER". */
bool heap_find_object(const struct heap *heap, const char *text, uint32_t *id, struct error *error);
/* `string->text` is NULL when the object has no stored value, and holds until the next call. */
bool heap_string_of(const struct heap *heap, uint32_t id, struct string_value *string,
                    struct error *error);

bool heap_load_calls(const struct heap *heap, struct error *error);
/* What a delegate calls, as "Namespace.Class.Method". NULL for any other object, and when that is
 * not known. Needs HEAP_OBJECTS. */
bool heap_method_of(const struct heap *heap, uint32_t id, const char **method, struct error *error);

/* Returned by value. Longer names are cut. */
struct label {
    char text[1024];
};

struct label label_of(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* "static Shop.Cache.Entries", "pinned handle", "stack thread 42 (conservative)". */
struct label root_label(const struct root *root);
/* What to call objects that no root reaches: "garbage" only when the snapshot has all roots. */
const char *unreached_label(const struct snapshot *snapshot);
/* One of those two for the start of the object's path, or "frozen segment". */
struct label heap_holder_label(const struct heap *heap, uint32_t id);
/* That for every object at once: gives, by object id, the index of its label among the keys of
 * `labels`, where new ones are added. The caller frees the array. */
bool heap_number_holders(const struct heap *heap, struct map *labels, uint32_t **holder_ids,
                         struct error *error);
/* The index of one label among those keys. */
bool heap_number_label(struct map *labels, const char *label, uint32_t *number,
                       struct error *error);
/* The field of `from_id` at that slot; empty when it is not known. */
struct label heap_field_label(const struct heap *heap, uint32_t from_id, int64_t slot,
                              enum field_style style);

/* Is it one of the runtime's own arrays of static values? They only repeat the named roots. */
bool heap_is_statics_table(const struct heap *heap, uint32_t id);

/* A slot that has the same FIELD_ANY_INDEX name, and is the same for all elements of an array. */
static inline int32_t heap_slot_in_any_element(const struct heap *heap, uint32_t from_id,
                                               int32_t slot)
{
    if (slot <= 0)
        return slot;
    const struct element_slots *slots = &heap->elements[heap->class_ids[from_id]];
    if (!slots->has_layout)
        return SLOT_UNKNOWN;
    return slots->stride && slot >= slots->first
               ? slots->first + (slot - slots->first) % slots->stride
               : slot;
}

#endif
