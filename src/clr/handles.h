/* The GC's handles that keep an object alive. Outside a collection no call of the API lists them.
 */
#ifndef HEAPDB_CLR_HANDLES_H
#define HEAPDB_CLR_HANDLES_H

#include "clr/layout.h"

enum handle_kind {
    HANDLE_STRONG,
    HANDLE_PINNED,
    HANDLE_COUNTED,   /* strong while native code has a COM reference, which we cannot tell */
    HANDLE_DEPENDENT, /* keeps its value for as long as something else keeps its target */
};

/* Only a dependent handle has a `value`. Returns false to end the visit. */
typedef bool clr_handle_visitor(void *context, enum handle_kind kind, uintptr_t target,
                                uintptr_t value);

/* While the world is stopped and no collection runs, as one frees parts of the tables. False,
 * perhaps after some visits, unless all tables look right and were visited to their end. */
bool clr_handles_visit(const struct clr *clr, clr_handle_visitor *visit, void *context);

#endif
