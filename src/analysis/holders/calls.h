/* The code that a holder's timers, registrations, handlers and async calls will run. */
#ifndef HEAPDB_ANALYSIS_HOLDERS_CALLS_H
#define HEAPDB_ANALYSIS_HOLDERS_CALLS_H

#include "analysis/holders/growth.h"

/* Only of those that pile up. `calls` starts zeroed, and the caller frees its stack. */
bool holder_find_calls(const struct growth *growth, uint32_t holder, struct leak_calls *calls,
                       struct error *error);

#endif
