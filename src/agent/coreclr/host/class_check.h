/* The two guards on what names and statics read from the runtime's private structures: the version
 * must be one that the tests run, and a word must prove to be a class before anything follows it.
 */
#ifndef HEAPDB_CORECLR_CLASS_CHECK_H
#define HEAPDB_CORECLR_CLASS_CHECK_H

#include "agent/peek.h"

/* Set in a type's id when it is a pointer or the like, which has no MethodTable. */
enum { TYPE_DESC_TAG = 2 };

static inline bool class_layout_is_known(unsigned major_version)
{
    enum { FIRST_KNOWN = 6, LAST_KNOWN = 11 };
    return major_version >= FIRST_KNOWN && major_version <= LAST_KNOWN;
}

/* The EEClass, which holds what the instances of one generic class share. Returns 0 unless it
 * points back, that is unless `class` is a MethodTable. */
uintptr_t class_shared_part(struct peeker *peeker, uintptr_t class);

#endif
