/* What each holder keeps, in each of several snapshots of one process.
 *
 * A root path is no identity: it changes as timers are requeued and requests come and go. So each
 * object is charged to the nearest field of an *owner*, an instance of a class whose count does not
 * rise, or else to the nearest root. Classes and holders go by name, so they are the same in every
 * snapshot, also of different files. doc/internals/leaks.md gives the rules. */
#ifndef HEAPDB_ANALYSIS_HOLDERS_GROWTH_H
#define HEAPDB_ANALYSIS_HOLDERS_GROWTH_H

#include "analysis/holders/charges.h"
#include "analysis/holders/finalizers.h"
#include "analysis/holders/standing.h"
#include "analysis/leaks.h"

/* Classes, holders, tallies and texts are numbered from 1, and 0 is none. */

struct growth_class {
    enum class_kind kind;
    uint32_t counts[LEAKS_MAX_SNAPSHOTS];         /* of those that are alive */
    uint32_t precise_counts[LEAKS_MAX_SNAPSHOTS]; /* of those that a precise root reaches */
    bool must_be_precise;                         /* its other instances are no owners */
    bool is_owner, is_single; /* an owner may be the only instance of its class */
    bool extends_library;     /* it seems to derive from a library's class */
    bool is_delegate;
    bool is_list_node; /* it points at its neighbours and at its list's head */
    bool is_waiter;    /* a node in a semaphore's list */
};

/* Those below ROOT_KIND_COUNT are an `enum root_kind`. */
enum holder_kind {
    HOLDER_FIELD = ROOT_KIND_COUNT,
    HOLDER_UNNAMED_FIELD, /* in an imported dump; it goes by the class that it points at */
    HOLDER_INSTANCES,     /* the owners of a class themselves */
    HOLDER_UNREACHED,     /* garbage, or what a missing root holds */
};

struct holder_key {
    uint32_t kind;
    uint32_t class; /* that has the field, or that a handle points at */
    uint32_t name;  /* a text: of the field, or of the static */
    uint32_t via;   /* the holder that tells this instance from a few others of its class */
    uint32_t is_conservative; /* only conservative roots reach it; see `keeps_conservative_apart` */
};

struct holder {
    struct holder_key key;
    uint8_t rank;            /* of two that are as near to an object, the lower gets it */
    bool is_awaiter;         /* the field in which the compiler keeps what an async method awaits */
    bool is_local;           /* a variable of an async method or an iterator */
    uint32_t root_counts[2]; /* of a static's name, in the first and the last snapshot */
    uint32_t first_tally;
    uint32_t merged_into; /* or 0; its tallies are then that holder's */
    uint32_t also;        /* the largest that was merged into this one, or 0 */
    int64_t bytes[LEAKS_MAX_SNAPSHOTS], counts[LEAKS_MAX_SNAPSHOTS];
    int64_t conservative_bytes[LEAKS_MAX_SNAPSHOTS]; /* of `bytes` */
    int64_t ambient_bytes[LEAKS_MAX_SNAPSHOTS]; /* likewise, before merging; see `struct scene` */
};

/* One class under one holder. */
struct tally {
    uint32_t class, next;
    /* In the last snapshot: */
    uint32_t first_place;   /* in the search's order, so lower is nearer to the holder */
    uint32_t ambient_count; /* see `struct scene` */
    uint32_t young_count;   /* of those that have not survived two collections */
    int64_t bytes_below;    /* the sum, over its instances, of all that was found through each */
    /* In each: */
    int64_t bytes[LEAKS_MAX_SNAPSHOTS], counts[LEAKS_MAX_SNAPSHOTS];
    int64_t heaviest[LEAKS_MAX_SNAPSHOTS]; /* the most that was found through one instance */
};

/* The one snapshot that is open. */
struct scene {
    struct heap *heap; /* bare, until a path is asked for; see `places_open_paths` */
    struct columns columns;
    uint32_t *classes; /* by the heap's class id */
    struct standing standing;
    bool has_conservative_roots;
    struct charges charges;
    uint64_t *ambient; /* a bit each: it is an execution context, or was found through one */
};

struct growth {
    size_t snapshot_count;
    /* Snapshots with and without all roots agree only on statics. What no root reaches is alive
     * when a full collection has just spared it, and this is ROOT_KIND_COUNT then. */
    enum root_kind last_judged_kind;
    bool is_complete; /* what is not alive is garbage */
    bool has_ages;    /* whatever was alive in the snapshot before is old in the last */
    /* What only conservative roots reach has holders of its own, so that a stale word cannot blur
     * another holder's figures. Not so if some snapshot has no such roots: the same local variable
     * is a precise root there, and its holder must stay the same. */
    bool keeps_conservative_apart;
    char *program; /* its name, or NULL */
    struct finalizers finalizers;

    struct map class_names, texts, holder_keys, tally_keys, list_heads;
    struct growth_class *classes;
    struct holder *holders;
    struct tally *tallies;
    size_t class_capacity, holder_capacity, tally_capacity;

    struct scene scene; /* the last, in the end */
};

/* Takes up to LEAKS_MAX_SNAPSHOTS full snapshots. Call `growth_free` also after a failure. */
bool growth_measure(const struct leak_input *inputs, size_t input_count, struct growth *growth,
                    struct error *error);
void growth_free(struct growth *growth);
/* Gives back the memory of the last snapshot's arrays, of which each later step reads only some.
 * See `memory_set_aside`. */
void growth_set_aside(struct growth *growth);

/* These find or add, and give 0 on failure. */
uint32_t growth_text_id(struct growth *growth, const char *text, struct error *error);
uint32_t growth_holder_id(struct growth *growth, struct holder_key key, struct error *error);
uint32_t growth_root_holder(struct growth *growth, const struct root *root, struct error *error);
uint32_t growth_tally_id(struct growth *growth, uint32_t holder, uint32_t class,
                         struct error *error);
/* Or 0. */
uint32_t growth_class_named(const struct growth *growth, const char *name);
/* Or NULL. */
const struct tally *growth_tally(const struct growth *growth, uint32_t holder, uint32_t class);

static inline const char *growth_text(const struct growth *growth, uint32_t text)
{
    return text ? map_key(&growth->texts, text - 1) : "";
}

static inline const char *growth_class_name(const struct growth *growth, uint32_t class)
{
    return class ? map_key(&growth->class_names, class - 1) : "";
}

static inline uint32_t growth_holder_count(const struct growth *growth)
{
    return (uint32_t)growth->holder_keys.count;
}

/* Of an object in the open snapshot. */
static inline uint32_t growth_class_id(const struct growth *growth, uint32_t object)
{
    return growth->scene.classes[columns_class_id(&growth->scene.columns, object)];
}

static inline const struct growth_class *growth_class_of(const struct growth *growth,
                                                         uint32_t object)
{
    return &growth->classes[growth_class_id(growth, object)];
}

/* The field of an object in the open snapshot; empty when it is not known. */
struct label growth_field_label(const struct growth *growth, uint32_t object, int64_t slot,
                                enum field_style style);

/* From the first snapshot to the last. */
static inline int64_t growth_in(const struct growth *growth, const int64_t *series)
{
    return series[growth->snapshot_count - 1] - series[0];
}

/* Whether it is a field or a static of code outside the framework. */
bool holder_is_users(const struct growth *growth, uint32_t holder);
/* The runtime's nameless root for all of a thread's statics; each field is a root as well. */
bool holder_is_table_of_thread_statics(const struct growth *growth, uint32_t holder);

#endif
