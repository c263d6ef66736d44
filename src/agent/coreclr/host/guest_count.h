/* A repair for a fault in .NET 6 to 11. The runtime counts its notification-only profilers, and
 * passes over all of them while the count is not positive and no main one is there. But it also
 * counts down when a *main* profiler detaches. Left alone, each `collect` would make such profilers
 * deaf: other people's, and our own guests, whose guard against background collections depends on
 * hearing.
 *
 * It has no upper bound: the count is only taken for found after 33 records that number themselves,
 * and a count that is too high costs a runtime without the fault nothing but a look at empty slots.
 */
#ifndef HEAPDB_CORECLR_GUEST_COUNT_H
#define HEAPDB_CORECLR_GUEST_COUNT_H

#include <stdbool.h>
#include <stdint.h>

struct profiler;

/* Before all else: keeps the count positive for as long as this profiler is there. False if the
 * count was not found. */
bool guest_count_raise(struct profiler *profiler);
/* Just before the runtime counts this profiler out: leaves the count as it was before it came. */
void guest_count_restore(struct profiler *profiler);

/* Between those two: what all profilers together have asked for, which the runtime keeps behind the
 * count. 0 where we do not know how far. */
uint64_t guest_count_all_masks(const struct profiler *profiler);

#endif
