/* Matching classes across snapshots, files and processes, where class ids mean nothing. */
#ifndef HEAPDB_ANALYSIS_CLASS_DIFF_H
#define HEAPDB_ANALYSIS_CLASS_DIFF_H

#include "analysis/reach.h"
#include "base/map.h"
#include "store/classes.h"
#include "store/snapshot.h"

/* Gives one number, counting from 0, to all classes of one name and module. A module's folder and
 * extension do not count, nor does the load context, and the core libraries of all runtimes are
 * one module. Zero-initialise. */
struct class_matcher {
    struct map numbers; /* `numbers.count` have been given out */
    char *key;
    size_t key_capacity;
};

bool class_matcher_number(struct class_matcher *matcher, const struct class_name *class,
                          size_t *number, struct error *error);
/* Holds until the next `class_matcher_number`. */
const char *class_matcher_name(const struct class_matcher *matcher, size_t number);
void class_matcher_free(struct class_matcher *matcher);

enum diff_side { DIFF_BEFORE, DIFF_AFTER };

struct class_change {
    const char *name, *module;       /* the module is NULL when unknown */
    int64_t count[2], bytes[2];      /* by `enum diff_side` */
    struct class_garbage garbage[2]; /* the part of those, if it was asked for */
};

struct class_diff {
    struct class_change *changes; /* each class that is live on either side, in no order */
    size_t count, capacity;
    struct class_catalog *catalogs[2];
};

/* Both snapshots need live figures, and for `finds_garbage`, `reach_can_tell`. Free the result,
 * also on failure. */
bool class_diff_compute(struct store *before_store, const struct snapshot *before,
                        struct store *after_store, const struct snapshot *after, bool finds_garbage,
                        struct class_diff *diff, struct error *error);
void class_diff_free(struct class_diff *diff);

#endif
