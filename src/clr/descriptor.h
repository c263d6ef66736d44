/* The contract descriptor: JSON in which .NET 9 and later give their own offsets. Its format is in
 * docs/design/datacontracts of dotnet/runtime. */
#ifndef HEAPDB_CLR_DESCRIPTOR_H
#define HEAPDB_CLR_DESCRIPTOR_H

#include "clr/memory.h"

/* The keys:  Type.Member  its offset
 *            Type.!       the type's size
 *            $Global      its value, or a variable's address
 *            @Contract    its version, which names the algorithm that goes with the offsets */
typedef void clr_descriptor_visitor(void *context, const char *key, uint64_t value);

/* Visits each entry that is a number, those of the GC's own descriptor too once the GC has started.
 * False, perhaps after some visits, for anything that is not a whole descriptor of a known format.
 */
bool clr_descriptor_read(const struct clr *clr, uintptr_t address, clr_descriptor_visitor *visit,
                         void *context);

#endif
