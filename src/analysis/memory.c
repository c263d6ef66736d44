#include "analysis/memory.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/units.h"

enum { HUGE_PAGE_SIZE = 2 << 20, KIB = 1024 };

struct cgroup_files {
    const char *mount, *limit, *usage;
    const char *page_cache[2]; /* keys of memory.stat */
};

static const struct cgroup_files cgroup_v2 = {
    .mount = "/sys/fs/cgroup",
    .limit = "memory.max",
    .usage = "memory.current",
    .page_cache = {"inactive_file ", "active_file "},
};
static const struct cgroup_files cgroup_v1 = {
    .mount = "/sys/fs/cgroup/memory",
    .limit = "memory.limit_in_bytes",
    .usage = "memory.usage_in_bytes",
    .page_cache = {"total_inactive_file ", "total_active_file "},
};

static FILE *open_in(const char *folder, const char *name)
{
    char path[PATH_MAX];
    int size = snprintf(path, sizeof path, "%s/%s", folder, name);
    return size > 0 && size < PATH_MAX ? fopen(path, "re") : NULL;
}

/* The number after `key` on the first line that has one. */
static uint64_t read_number(const char *folder, const char *name, const char *key,
                            uint64_t fallback)
{
    FILE *file = open_in(folder, name);
    if (!file)
        return fallback;
    char line[256], *end;
    while (fgets(line, sizeof line, file)) {
        if (strncmp(line, key, strlen(key)) != 0)
            continue;
        uint64_t number = strtoull(line + strlen(key), &end, 10);
        if (end != line + strlen(key))
            fallback = number;
        break;
    }
    fclose(file);
    return fallback;
}

static uint64_t least(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static uint64_t room_under(uint64_t limit, uint64_t used)
{
    return limit - least(limit, used);
}

/* Any ancestor's limit counts. Page cache is given back under pressure, so it is not in use. */
static uint64_t cgroup_room(const char *prefix, const struct cgroup_files *files, char *group)
{
    uint64_t room = UINT64_MAX;
    for (;;) {
        char folder[2 * PATH_MAX];
        snprintf(folder, sizeof folder, "%s%s%s", prefix, files->mount, group);
        uint64_t used = read_number(folder, files->usage, "", 0);
        for (size_t i = 0; i < 2; i++)
            used = room_under(used, read_number(folder, "memory.stat", files->page_cache[i], 0));
        room = least(room, room_under(read_number(folder, files->limit, "", UINT64_MAX), used));
        char *slash = strrchr(group, '/');
        if (!slash)
            return room;
        *slash = '\0';
    }
}

static uint64_t cgroups_room(const char *prefix)
{
    uint64_t room = UINT64_MAX;
    FILE *file = open_in(prefix, "proc/self/cgroup");
    if (!file)
        return room;
    char line[PATH_MAX];
    while (fgets(line, sizeof line, file)) {
        line[strcspn(line, "\n")] = '\0';
        char *v1 = strstr(line, ":memory:");
        if (v1)
            room = least(room, cgroup_room(prefix, &cgroup_v1, v1 + strlen(":memory:")));
        else if (strncmp(line, "0::", 3) == 0)
            room = least(room, cgroup_room(prefix, &cgroup_v2, line + 3));
    }
    fclose(file);
    return room;
}

static uint64_t rlimit_room(const char *prefix, struct rlimit limit, const char *status_key)
{
    if (limit.rlim_cur == RLIM_INFINITY)
        return UINT64_MAX;
    return room_under(limit.rlim_cur, read_number(prefix, "proc/self/status", status_key, 0) * KIB);
}

uint64_t memory_available(const char *prefix)
{
    struct rlimit space = {.rlim_cur = RLIM_INFINITY}, data = space;
    getrlimit(RLIMIT_AS, &space);
    getrlimit(RLIMIT_DATA, &data);
    uint64_t room = read_number(prefix, "proc/meminfo", "MemAvailable:", INT64_MAX / KIB) * KIB;
    room = least(room, cgroups_room(prefix));
    room = least(room, rlimit_room(prefix, space, "VmSize:"));
    return least(room, rlimit_room(prefix, data, "VmData:"));
}

bool memory_require(uint64_t bytes, uint64_t object_count, struct error *error)
{
    uint64_t available = memory_available("");
    if (bytes <= available)
        return true;
    return error_set(error,
                     "analysing %s objects needs %s of memory, and only %s is available; "
                     "raise the limit or copy the file to a larger machine",
                     units_count((int64_t)object_count).text, units_size((int64_t)bytes).text,
                     units_size((int64_t)available).text);
}

void *memory_array(size_t count, size_t item_size)
{
    char *array = calloc(count ? count : 1, item_size);
    size_t size = count * item_size;
    if (array && size >= 4 * (size_t)HUGE_PAGE_SIZE) {
        size_t lead = HUGE_PAGE_SIZE - (uintptr_t)array % HUGE_PAGE_SIZE;
        madvise(array + lead, (size - lead) / HUGE_PAGE_SIZE * HUGE_PAGE_SIZE, MADV_HUGEPAGE);
    }
    return array;
}
