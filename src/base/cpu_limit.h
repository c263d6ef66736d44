/* What a control group (v1 or v2) leaves of the machine's cores and of its own threads. */
#ifndef HEAPDB_BASE_CPU_LIMIT_H
#define HEAPDB_BASE_CPU_LIMIT_H

#include "base/memory_limit.h"

/* Each is the lowest of the group and its parents, and INT64_MAX where none has a limit. */

/* For a group of the controller "cpu": its quota in whole cores, rounded down. */
int64_t cpu_group_cores(const struct memory_group *group);
/* For one of "pids": how many more threads it may start. */
int64_t pids_group_room(const struct memory_group *group);

#endif
