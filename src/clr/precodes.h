/* A method's entry point is mostly a precode: a few instructions that jump to its current code, and
 * can load its MethodDesc for the compiler. The API knows no method at such an address. */
#ifndef HEAPDB_CLR_PRECODES_H
#define HEAPDB_CLR_PRECODES_H

#include "clr/layout.h"

/* The word that the precode at `address` loads, or 0 if there is none. Stubs of other kinds have
 * the same instructions, so the caller must still prove it to be a method. */
uintptr_t clr_precode_method(const struct clr *clr, bool is_arm64, uintptr_t address);

#endif
