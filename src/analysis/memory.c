#include "analysis/memory.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/units.h"

enum { HUGE_PAGE_SIZE = 2 << 20 };

static uint64_t least(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static uint64_t rlimit_room(struct rlimit limit, const char *status_key)
{
    int64_t used = memory_status(getpid(), status_key);
    return limit.rlim_cur - least(limit.rlim_cur, used > 0 ? (uint64_t)used : 0);
}

uint64_t memory_available(const struct memory_group *group)
{
    struct rlimit space = {.rlim_cur = RLIM_INFINITY}, data = space;
    getrlimit(RLIMIT_AS, &space);
    getrlimit(RLIMIT_DATA, &data);
    int64_t room = memory_room(group);
    return least(room < 0 ? INT64_MAX : (uint64_t)room,
                 least(rlimit_room(space, "VmSize:"), rlimit_room(data, "VmData:")));
}

bool memory_require(uint64_t bytes, uint64_t object_count, struct error *error)
{
    struct memory_group group;
    memory_group_of(getpid(), &group);
    uint64_t available = memory_available(&group);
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
