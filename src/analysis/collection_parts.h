/* Telling the insides of a collection or a delegate, which people do not think of, from what was
 * put in it. A `field` is NULL or empty where it is not known. */
#ifndef HEAPDB_ANALYSIS_COLLECTION_PARTS_H
#define HEAPDB_ANALYSIS_COLLECTION_PARTS_H

#include <stdbool.h>

/* "key", "value" or "item" if the field holds what was put in a collection; otherwise NULL. */
const char *collection_role_of(const char *field);

/* Is `class` one of the collection's own arrays, nodes or tables? `holder` refers to it through
 * `field`, and is the collection or a part of it. All three are of the kind CLASS_CONTAINER. */
bool collection_has_part(const char *collection, const char *holder, const char *field,
                         const char *class);

/* Is `class` the array of a delegate's handlers? `delegate` is of the kind CLASS_PLUMBING, unless
 * the field is not known. */
bool delegate_has_list(const char *delegate, const char *field, const char *class);

#endif
