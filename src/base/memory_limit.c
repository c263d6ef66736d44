#include "base/memory_limit.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/proc_files.h"

/* Version 1 spells "no limit" as a huge number. */
#define NO_LIMIT_FROM (INT64_C(1) << 60)

enum { FORK_MARGIN = 32 << 20 };

static int64_t kilobytes_in(const char *path, const char *key)
{
    int64_t kilobytes = proc_file_number(path, key);
    return kilobytes < 0 ? -1 : kilobytes * 1024;
}

int64_t memory_status(pid_t pid, const char *key)
{
    return kilobytes_in(proc_path(pid, "status").text, key);
}

int64_t memory_resident(pid_t pid)
{
    return memory_status(pid, "VmRSS:");
}

int64_t memory_of_machine(void)
{
    return kilobytes_in("/proc/meminfo", "MemTotal:");
}

static bool lists(const char *list, const char *controller)
{
    for (const char *at = list; (at = strstr(at, controller)); at++)
        if ((at == list || at[-1] == ',') && strchr(",", at[strlen(controller)]))
            return true;
    return false;
}

/* Lines read "ID:CONTROLLERS:PATH". A controller is in version 2 unless 1 has it. */
static const char *find_group_path(const char *controller, char *groups, bool *is_v2)
{
    const char *path = NULL;
    for (char *line; (line = strsep(&groups, "\n"));) {
        strsep(&line, ":");
        const char *controllers = strsep(&line, ":");
        if (line && (!controllers[0] || lists(controllers, controller))) {
            path = line;
            *is_v2 = !controllers[0];
            if (!*is_v2)
                break;
        }
    }
    return path;
}

/* A line reads "ID PARENT DEVICE ROOT MOUNT_POINT ... - TYPE SOURCE OPTIONS". */
static bool place_in_mount(const char *controller, char *line, const char *path,
                           struct memory_group *group)
{
    const char *type = strstr(line, " - ");
    if (!type ||
        !(group->is_v2 ? strstr(type, " cgroup2 ") != NULL
                       : strstr(type, " cgroup ") && lists(strrchr(type, ' ') + 1, controller)))
        return false;
    for (int i = 0; i < 3; i++)
        strsep(&line, " ");
    const char *root = strsep(&line, " "), *mount_point = strsep(&line, " ");
    if (!root || !mount_point)
        return false;
    size_t root_size = strcmp(root, "/") == 0 ? 0 : strlen(root);
    if (strncmp(path, root, root_size) != 0 || !strchr("/", path[root_size]) ||
        strstr(path + root_size, "/.."))
        return false;
    const char *below = strcmp(path + root_size, "/") == 0 ? "" : path + root_size;
    snprintf(group->folder, sizeof group->folder, "%s%s", mount_point, below);
    group->mount_size = strlen(mount_point);
    return true;
}

void control_group_parse(const char *controller, char *groups, char *mounts,
                         struct memory_group *group)
{
    *group = (struct memory_group){0};
    const char *path = find_group_path(controller, groups, &group->is_v2);
    for (char *line; path && (line = strsep(&mounts, "\n"));)
        if (place_in_mount(controller, line, path, group))
            return;
}

void memory_group_parse(char *groups, char *mounts, struct memory_group *group)
{
    control_group_parse("memory", groups, mounts, group);
}

void control_group_of(const char *controller, pid_t pid, struct memory_group *group)
{
    char *groups = proc_read(proc_path(pid, "cgroup").text, NULL);
    char *mounts = proc_read("/proc/self/mountinfo", NULL);
    control_group_parse(controller, groups, mounts, group);
    free(groups);
    free(mounts);
    if (group->folder[0])
        return;
    /* From a sidecar the group is out of sight, but its container has it mounted. */
    bool is_v2 = group->is_v2;
    snprintf(group->folder, sizeof group->folder, "%s%s%s",
             proc_path(pid, "root/sys/fs/cgroup").text, is_v2 ? "" : "/", is_v2 ? "" : controller);
    group->mount_size = strlen(group->folder);
}

void memory_group_of(pid_t pid, struct memory_group *group)
{
    control_group_of("memory", pid, group);
}

char *control_group_read(const char *folder, size_t folder_size, const char *name)
{
    char path[PATH_MAX + 32];
    snprintf(path, sizeof path, "%.*s/%s", (int)folder_size, folder, name);
    return proc_read(path, NULL);
}

int64_t control_group_number(const char *folder, size_t folder_size, const char *name)
{
    char *text = control_group_read(folder, folder_size, name);
    int64_t number = proc_number(text, "");
    free(text);
    return number;
}

bool control_group_is_level(const struct memory_group *group, size_t size)
{
    return size >= group->mount_size && strchr("/", group->folder[size]);
}

static int64_t limit_set_on(const struct memory_group *group, size_t size)
{
    return control_group_number(group->folder, size,
                                group->is_v2 ? "memory.max" : "memory.limit_in_bytes");
}

int64_t memory_group_own_limit(const struct memory_group *group)
{
    int64_t limit = limit_set_on(group, strlen(group->folder));
    return limit > 0 && limit < NO_LIMIT_FROM ? limit : -1;
}

static bool read_level(const struct memory_group *group, size_t size, struct memory_limit *limit)
{
    bool is_v2 = group->is_v2;
    int64_t own = limit_set_on(group, size);
    /* Only version 1 tells of the limits of parents that are out of sight, as in a container. */
    bool may_inherit = !is_v2 && size == group->mount_size;
    if (own <= 0 || (own >= NO_LIMIT_FROM && !may_inherit))
        return false;
    char *figures = control_group_read(group->folder, size, "memory.stat");
    int64_t inherited = may_inherit ? proc_number(figures, "hierarchical_memory_limit ") : -1;
    int64_t active = proc_number(figures, is_v2 ? "active_file " : "total_active_file ");
    int64_t inactive = proc_number(figures, is_v2 ? "inactive_file " : "total_inactive_file ");
    free(figures);
    int64_t used = control_group_number(group->folder, size,
                                        is_v2 ? "memory.current" : "memory.usage_in_bytes");
    int64_t cache = active >= 0 && inactive >= 0 ? active + inactive : 0;
    limit->limit_bytes = inherited > 0 && inherited < own ? inherited : own;
    limit->used_bytes = used > cache ? used - cache : 0;
    return used >= 0 && limit->limit_bytes < NO_LIMIT_FROM;
}

bool memory_group_limit(const struct memory_group *group, struct memory_limit *limit)
{
    bool has_limit = false;
    for (size_t size = strlen(group->folder); size > 0; size--) {
        struct memory_limit level;
        if (!control_group_is_level(group, size) || !read_level(group, size, &level))
            continue;
        if (!has_limit ||
            level.limit_bytes - level.used_bytes < limit->limit_bytes - limit->used_bytes)
            *limit = level;
        has_limit = true;
    }
    return has_limit;
}

int64_t memory_group_lowest_limit(const struct memory_group *group)
{
    int64_t lowest = -1;
    for (size_t size = strlen(group->folder); size > 0; size--) {
        struct memory_limit level;
        if (control_group_is_level(group, size) && read_level(group, size, &level) &&
            (lowest < 0 || level.limit_bytes < lowest))
            lowest = level.limit_bytes;
    }
    return lowest;
}

bool memory_group_dies_as_one(const struct memory_group *group)
{
    for (size_t size = strlen(group->folder); size > 0; size--)
        if (control_group_is_level(group, size) &&
            control_group_number(group->folder, size, "memory.oom.group") == 1)
            return true;
    return false;
}

/* In version 2 the root has no count at all. In version 1 it alone has this file. */
static bool is_root_of_v1(const struct memory_group *group)
{
    char *text = control_group_read(group->folder, strlen(group->folder), "cgroup.sane_behavior");
    bool is_root = text != NULL;
    free(text);
    return is_root;
}

bool memory_group_charge(const struct memory_group *group, struct memory_charge *charge)
{
    size_t size = strlen(group->folder);
    bool is_v2 = group->is_v2;
    if (!size || (!is_v2 && is_root_of_v1(group)))
        return false;
    char *figures = control_group_read(group->folder, size, "memory.stat");
    int64_t cache = proc_number(figures, is_v2 ? "file " : "total_cache ");
    *charge = (struct memory_charge){
        .bytes = control_group_number(group->folder, size,
                                      is_v2 ? "memory.current" : "memory.usage_in_bytes"),
        .anonymous_bytes = proc_number(figures, is_v2 ? "anon " : "total_rss "),
        .shared_bytes = proc_number(figures, is_v2 ? "shmem " : "total_shmem ")};
    free(figures);
    /* The kernel counts shared memory among the files. */
    bool has_both = charge->shared_bytes >= 0 && cache >= charge->shared_bytes;
    charge->file_bytes = has_both ? cache - charge->shared_bytes : -1;
    return charge->bytes >= 0;
}

int64_t memory_room(const struct memory_group *group)
{
    int64_t machine = kilobytes_in("/proc/meminfo", "MemAvailable:");
    struct memory_limit limit;
    if (!memory_group_limit(group, &limit))
        return machine;
    int64_t room = limit.limit_bytes > limit.used_bytes ? limit.limit_bytes - limit.used_bytes : 0;
    return machine < 0 || room < machine ? room : machine;
}

struct fork_room memory_room_to_fork(pid_t pid, const struct memory_group *group,
                                     int64_t child_bytes)
{
    struct fork_room room = {.dies_as_one = memory_group_dies_as_one(group),
                             .free_bytes = memory_room(group)};
    int64_t anonymous = memory_status(pid, "RssAnon:"), copies = room.dies_as_one ? 2 : 1;
    room.needed_bytes =
        copies * anonymous + memory_status(pid, "VmPTE:") + child_bytes + FORK_MARGIN;
    /* Each byte that the process gains before the fork is taken from the room, and needs its
     * copies. */
    if (room.free_bytes < 0)
        room.most_anonymous_bytes = INT64_MAX;
    else if (room.needed_bytes <= room.free_bytes)
        room.most_anonymous_bytes =
            anonymous + (room.free_bytes - room.needed_bytes) / (1 + copies + (child_bytes > 0));
    return room;
}
