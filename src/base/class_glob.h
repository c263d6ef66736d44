/* The classes that --class or a budget means. cli/class_choice.h works them out. */
#ifndef HEAPDB_BASE_CLASS_GLOB_H
#define HEAPDB_BASE_CLASS_GLOB_H

#include "base/map.h"

struct class_glob {
    const char *typed;
    struct map names; /* the full names that it is short for; if none, it is a plain pattern */
    bool is_known;    /* it means at least one class of the files */
    char advice[600]; /* what to try when it selects nothing */
};

/* NULL matches every class. */
bool class_glob_matches(const struct class_glob *glob, const char *class_name);
void class_glob_free(struct class_glob *glob);

#endif
