#include "base/cpu_limit.h"

#include <stdlib.h>
#include <string.h>

static int64_t lowest_of_levels(const struct memory_group *group,
                                int64_t (*read)(const struct memory_group *group, size_t size))
{
    int64_t lowest = INT64_MAX;
    for (size_t size = strlen(group->folder); size > 0; size--) {
        int64_t figure = control_group_is_level(group, size) ? read(group, size) : INT64_MAX;
        lowest = figure < lowest ? figure : lowest;
    }
    return lowest;
}

/* How many whole cores' time that level of the group may use; INT64_MAX if it has no quota. */
static int64_t cores_of_quota(const struct memory_group *group, size_t size)
{
    int64_t quota, period;
    if (group->is_v2) {
        char *text = control_group_read(group->folder, size, "cpu.max"), *rest = text;
        quota = text ? strtoll(text, &rest, 10) : -1;
        period = text ? strtoll(rest, NULL, 10) : -1;
        free(text);
    } else {
        quota = control_group_number(group->folder, size, "cpu.cfs_quota_us");
        period = control_group_number(group->folder, size, "cpu.cfs_period_us");
    }
    return quota > 0 && period > 0 ? quota / period : INT64_MAX;
}

int64_t cpu_group_cores(const struct memory_group *group)
{
    return lowest_of_levels(group, cores_of_quota);
}

static int64_t room_for_threads(const struct memory_group *group, size_t size)
{
    int64_t limit = control_group_number(group->folder, size, "pids.max");
    return limit > 0 ? limit - control_group_number(group->folder, size, "pids.current")
                     : INT64_MAX;
}

int64_t pids_group_room(const struct memory_group *group)
{
    return lowest_of_levels(group, room_for_threads);
}
