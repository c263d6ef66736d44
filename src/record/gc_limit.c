#include "record/gc_limit.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/proc_files.h"
#include "record/runtime_settings.h"

enum { CONTAINER_PERCENT = 75, SMALLEST_CONTAINER_LIMIT = 20 << 20 };

struct sources {
    const struct process *process;
    char *config;      /* or NULL */
    bool lacks_config; /* a setting was looked for there in vain */
    bool doubts_memory;
};

/* The environment wins over the file. `suffix` follows "HeapHardLimit". 0 when it is not set. */
static uint64_t setting(struct sources *sources, const char *suffix)
{
    char name[48];
    struct runtime_variable variable;
    snprintf(name, sizeof name, "GCHeapHardLimit%s", suffix);
    if (runtime_variable_read(sources->process, name, &variable))
        return variable.number;
    uint64_t number;
    snprintf(name, sizeof name, "System.GC.HeapHardLimit%s", suffix);
    sources->lacks_config |= !runtime_config_number(sources->config, name, &number);
    return number;
}

/* Older runtimes see only the limit of their own group. A self-contained one hides its version. */
static int64_t group_limit(struct sources *sources, const struct memory_group *group)
{
    enum { FIRST_VERSION_TO_SEE_PARENTS = 9 };
    long version = strtol(sources->process->runtime_version, NULL, 10);
    int64_t own = memory_group_own_limit(group), lowest = memory_group_lowest_limit(group);
    sources->doubts_memory = !version && own != lowest;
    return version && version < FIRST_VERSION_TO_SEE_PARENTS ? own : lowest;
}

/* What the GC takes for the machine's memory where something restricts that; else 0. */
static uint64_t restricted_memory(struct sources *sources, const struct memory_group *group)
{
    const struct process *process = sources->process;
    struct runtime_variable variable;
    if (runtime_variable_read(process, "GCTotalPhysicalMemory", &variable) && variable.number)
        return variable.number;
    int64_t limit = group_limit(sources, group), machine = memory_of_machine();
    if (limit < 0)
        return 0;
    int64_t addresses =
        proc_file_number(proc_path(process->pid, "limits").text, "Max address space");
    if (addresses > 0 && addresses < limit)
        limit = addresses;
    return (uint64_t)(machine > 0 && machine < limit ? machine : limit);
}

/* The small, large and pinned heaps may each have a limit, which then add up. */
static uint64_t configured_limit(struct sources *sources, uint64_t memory)
{
    uint64_t bytes = setting(sources, "SOH") + setting(sources, "LOH") + setting(sources, "POH");
    if (!bytes)
        bytes = memory * setting(sources, "SOHPercent") / 100 +
                memory * setting(sources, "LOHPercent") / 100 +
                memory * setting(sources, "POHPercent") / 100;
    if (bytes)
        return bytes;
    /* Those are too rare to doubt a limit from the environment for. */
    sources->lacks_config = false;
    bytes = setting(sources, "");
    if (bytes)
        return bytes;
    uint64_t percent = setting(sources, "Percent");
    return percent < 100 ? memory * percent / 100 : 0;
}

struct gc_limit gc_limit_of(const struct process *process, const struct memory_group *group)
{
    struct sources sources = {.process = process, .config = runtime_config_read(process)};
    uint64_t restricted = restricted_memory(&sources, group);
    uint64_t bytes =
        configured_limit(&sources, restricted ? restricted : (uint64_t)memory_of_machine());
    free(sources.config);
    if (!bytes && restricted) {
        bytes = restricted * CONTAINER_PERCENT / 100;
        bytes = bytes > SMALLEST_CONTAINER_LIMIT ? bytes : SMALLEST_CONTAINER_LIMIT;
    }
    return (struct gc_limit){.bytes = bytes <= INT64_MAX ? (int64_t)bytes : 0,
                             .is_assumed = sources.lacks_config || sources.doubts_memory};
}
