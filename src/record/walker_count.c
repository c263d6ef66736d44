#include "record/walker_count.h"

#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/console.h"
#include "base/cpu_limit.h"
#include "wire/wire.h"

enum {
    BYTES_PER_WALKER = 48 << 20, /* less is walked in a few milliseconds anyway */
    LEAST_FREE_BYTES = 64 << 20,
    /* A .NET program dies when it cannot start a thread, so the last ones are left to it. */
    RESERVED_THREADS = 64,
};

static int64_t lesser(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

uint64_t walker_count_within(struct walker_limits limits, bool is_full)
{
    int64_t count = lesser(limits.anonymous_bytes / BYTES_PER_WALKER, WIRE_MAX_WALKERS);
    count = lesser(count, limits.affinity_cores);
    /* A group that uses up its quota is stopped whole. The recorder may be in it too, and needs a
     * core to receive a full snapshot. */
    count = lesser(count, limits.quota_cores - is_full);
    count = lesser(count, limits.free_threads - RESERVED_THREADS);
    return count > 1 && limits.free_bytes >= LEAST_FREE_BYTES ? (uint64_t)count : 1;
}

/* 0 if none is set. */
static uint64_t count_from_variable(void)
{
    static bool has_warned;
    const char *text = getenv("HEAPDB_WALKERS");
    if (!text || !*text)
        return 0;
    char *end;
    long count = strtol(text, &end, 10);
    if (!*end && count >= 1)
        return (uint64_t)lesser(count, WIRE_MAX_WALKERS);
    if (!has_warned)
        console_warn("HEAPDB_WALKERS is ignored; set it to a number from 1 to %d",
                     WIRE_MAX_WALKERS);
    has_warned = true;
    return 0;
}

static int64_t count_cores(pid_t pid)
{
    cpu_set_t cores[8]; /* as many as Linux can have */
    if (sched_getaffinity(pid, sizeof cores, cores) != 0)
        return 1;
    return CPU_COUNT_S(sizeof cores, cores);
}

uint64_t walker_count_for(pid_t pid, const struct memory_group *group, bool is_full)
{
    uint64_t chosen = count_from_variable();
    if (chosen)
        return chosen;
    int64_t anonymous_bytes = memory_status(pid, "RssAnon:");
    if (anonymous_bytes / BYTES_PER_WALKER < 2)
        return 1;
    struct memory_group cpu, pids;
    control_group_of("cpu", pid, &cpu);
    control_group_of("pids", pid, &pids);
    /* A quota that cannot be seen may be a small one. */
    if (access(cpu.folder, X_OK) != 0)
        return 1;
    return walker_count_within((struct walker_limits){.anonymous_bytes = anonymous_bytes,
                                                      .free_bytes = memory_room(group),
                                                      .affinity_cores = count_cores(pid),
                                                      .quota_cores = cpu_group_cores(&cpu),
                                                      .free_threads = pids_group_room(&pids)},
                               is_full);
}
