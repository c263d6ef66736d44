/* The CoreCLR agent without the repair of guest_count.h, as on a runtime that has changed. It knows
 * of that if the target has COUNT_IS_MISSING in its environment. */
#include <stdlib.h>

#include "agent/coreclr/host/guest_count.h"

/* The linker calls this in place of the real one. */
bool skip_repair(struct profiler *profiler) __asm__("__wrap_guest_count_raise");

bool skip_repair(struct profiler *profiler)
{
    (void)profiler;
    return !getenv("COUNT_IS_MISSING");
}
