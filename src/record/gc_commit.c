#include "record/gc_commit.h"

#include <stdlib.h>
#include <string.h>

#include "base/proc_files.h"

enum { LARGEST_GUARD = 64 << 10 };

struct mapping {
    struct address_range range;
    bool is_committed, is_reserved; /* anonymous, and writable or without access */
};

static bool parse_mapping(const char *line, struct mapping *mapping)
{
    char *rest;
    uint64_t start = strtoull(line, &rest, 16);
    if (rest == line || *rest != '-')
        return false;
    mapping->range = (struct address_range){start, strtoull(rest + 1, &rest, 16)};
    mapping->is_committed = strcmp(rest, " rw-p 00000000 00:00 0 ") == 0;
    mapping->is_reserved = strcmp(rest, " ---p 00000000 00:00 0 ") == 0;
    return true;
}

/* Ends a run of mappings. Smaller ones hold the GC's tables, or the runtime's types. */
static void keep_if_large(struct address_range *run, int64_t limit_bytes,
                          struct gc_reservations *reservations)
{
    if (run->end >= run->start + (uint64_t)limit_bytes && reservations->count < MAX_GC_RESERVATIONS)
        reservations->ranges[reservations->count++] = *run;
    *run = (struct address_range){0};
}

/* The runtime keeps what it has reserved and not committed out of core dumps ("dd"), which malloc
 * does not. So a reservation is a gapless run of such mappings and committed ones. It is taken to
 * end with its last uncommitted part, as it is at least twice as large as the limit.
 * What lies just below it is left out if it is a stack, which follows a guard, or was mapped with
 * no claim on swap ("nr"), as the agent's memory and malloc's arenas are. */
void gc_commit_find(pid_t pid, int64_t limit_bytes, struct gc_reservations *reservations)
{
    *reservations = (struct gc_reservations){0};
    char *text = proc_read(proc_path(pid, "smaps").text, NULL), *rest = text;
    struct mapping mapping = {0};
    struct address_range run = {0};
    uint64_t reached = 0;
    bool follows_guard = false;
    for (const char *line; (line = strsep(&rest, "\n"));) {
        if (parse_mapping(line, &mapping) || !proc_field(line, "VmFlags:"))
            continue;
        bool is_uncommitted = mapping.is_reserved && strstr(line, " dd");
        bool is_adjacent = mapping.range.start == reached;
        bool may_be_gcs = is_uncommitted || (mapping.is_committed && !strstr(line, " nr") &&
                                             !(is_adjacent && follows_guard));
        if (!is_adjacent || !may_be_gcs)
            keep_if_large(&run, limit_bytes, reservations);
        if (!run.start && may_be_gcs)
            run.start = mapping.range.start;
        if (is_uncommitted)
            run.end = mapping.range.end;
        reached = mapping.range.end;
        follows_guard = mapping.is_reserved && !is_uncommitted &&
                        mapping.range.end - mapping.range.start <= LARGEST_GUARD;
    }
    keep_if_large(&run, limit_bytes, reservations);
    free(text);
}

static uint64_t overlap(struct address_range a, struct address_range b)
{
    uint64_t start = a.start > b.start ? a.start : b.start, end = a.end < b.end ? a.end : b.end;
    return end > start ? end - start : 0;
}

int64_t gc_commit_bytes(pid_t pid, const struct gc_reservations *reservations)
{
    char *text = reservations->count ? proc_read(proc_path(pid, "maps").text, NULL) : NULL;
    if (!text)
        return -1;
    uint64_t bytes = 0;
    char *rest = text;
    for (const char *line; (line = strsep(&rest, "\n"));) {
        struct mapping mapping;
        if (!parse_mapping(line, &mapping) || !mapping.is_committed)
            continue;
        for (size_t i = 0; i < reservations->count; i++)
            bytes += overlap(mapping.range, reservations->ranges[i]);
    }
    free(text);
    return (int64_t)bytes;
}
