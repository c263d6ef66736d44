/* What a class says about where to look for a leak: the program's own tell most. */
#ifndef HEAPDB_ANALYSIS_CLASS_KINDS_H
#define HEAPDB_ANALYSIS_CLASS_KINDS_H

#include "store/classes.h"

/* From the least telling to the most. */
enum class_kind {
    CLASS_CONTAINER,   /* arrays, System.Collections.*, and libraries' generic collections */
    CLASS_PLUMBING,    /* System.Threading.*, the core library, delegates, libraries' closures */
    CLASS_FRAMEWORK,   /* the rest of System.*, Microsoft.* and Mono.* */
    CLASS_GENERATED,   /* the compiler made it for code outside the framework */
    CLASS_THIRD_PARTY, /* of any other module */
    CLASS_OWN,         /* its module's name starts with the same word as the program's */
};

/* `layout` may be NULL. Without the `program`'s name, all that is not the framework's is its own.
 */
enum class_kind class_kind_of(const struct class_name *class, const struct class_layout *layout,
                              const char *program);

/* For a method: CLASS_FRAMEWORK, CLASS_THIRD_PARTY or CLASS_OWN. `module` may be NULL too. */
enum class_kind code_kind_of(const char *method, const char *module, const char *program);

static inline bool class_kind_is_user(enum class_kind kind)
{
    return kind >= CLASS_GENERATED;
}

/* By the name alone, of a class or of a static or method in it. */
bool name_is_framework(const char *name);

bool class_is_array(const char *class);
/* Takes NULL. */
bool class_is_delegate(const struct class_layout *layout);

#endif
