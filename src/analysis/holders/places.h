/* Where exactly a holder's cargo hangs, in the last snapshot, and what to call that place. */
#ifndef HEAPDB_ANALYSIS_HOLDERS_PLACES_H
#define HEAPDB_ANALYSIS_HOLDERS_PLACES_H

#include "analysis/holders/cargo.h"
#include "analysis/holders/search.h"

struct place {
    struct cargo cargo;
    uint32_t first;      /* the object right under the field; 0 when the holder has nothing left */
    uint32_t fork;       /* the deepest that has over half of the cargo below it; 0 if none has */
    uint32_t example;    /* the nearest of the cargo's class from `first` on, or else `first` */
    uint32_t stand_in;   /* a holder whose name tells more than this one's, or 0 */
    bool is_async_local; /* that one has the AsyncLocal whose value the cargo is */
    bool is_in_one_method; /* most is on stacks, in the same method as `first` is */
    bool is_deeper;        /* the field is that of an object between the holder and its cargo */
};

struct places {
    struct growth growth;
    struct place *by_holder;
    uint32_t *heaviest;  /* by object: its child with the most cargo */
    struct vias vias[2]; /* from all code outside the framework, and from the program's own */
};

/* Measures a series, and merges and places its holders. Free `places` also after a failure. */
bool places_find(const struct leak_input *inputs, size_t input_count, int64_t min_growth,
                 struct places *places, struct error *error);
void places_free(struct places *places);

/* The one field of the user's that is nearest to an object, or 0. */
static inline uint32_t places_nearest_via(const struct places *places, bool must_be_own,
                                          uint32_t object)
{
    struct via via = vias_find(&places->vias[must_be_own], object);
    return via.is_tied ? 0 : via.holder;
}

/* For `places_find`. */
bool places_find_stand_in(struct places *places, struct place *place, struct error *error);

/* The field, or else the root. */
void places_name(const struct places *places, uint32_t holder, struct holder_name *name);
/* The nearest field of the user's that leads there, where that says more; or none. */
void places_name_via(const struct places *places, uint32_t holder, struct holder_name *name);
/* Whether the place is a field or static of code outside the framework. */
bool places_is_users(const struct places *places, uint32_t holder);

/* Gives the last snapshot's heap its paths and objects. That takes long, so it waits until there is
 * something to describe. */
bool places_open_paths(struct places *places, struct error *error);
/* After that, fills in all that a suspect tells of where it is: its names and its paths. */
bool places_describe(const struct places *places, uint32_t holder, struct leak_suspect *suspect,
                     struct error *error);

#endif
