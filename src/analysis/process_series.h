/* The parts of a process's memory, its counts and malloc's owners, over a series of snapshots. */
#ifndef HEAPDB_ANALYSIS_PROCESS_SERIES_H
#define HEAPDB_ANALYSIS_PROCESS_SERIES_H

#include "analysis/leaks.h"

enum { SERIES_MAX_SIZES = 3 };

/* One class that leads to malloc's chunks. */
struct owner_row {
    int64_t bytes[LEAKS_MAX_SNAPSHOTS], counts[LEAKS_MAX_SNAPSHOTS];
    int64_t explained[LEAKS_MAX_SNAPSHOTS]; /* of `bytes`, what findings have taken so far */
};

/* `count` more chunks of this size. */
struct size_gain {
    int64_t size, count;
};

/* A figure that any of the snapshots lacks is 0 in all, so it does not grow. */
struct process_series {
    size_t count; /* 0 if fewer than two snapshots have parts */
    struct leak_input inputs[LEAKS_MAX_SNAPSHOTS];
    bool is_compared;                        /* each is also compared for the managed suspects... */
    size_t compared_at[LEAKS_MAX_SNAPSHOTS]; /* ...at this place in their series */
    bool is_walked, has_owners;              /* malloc's heap, in each */
    size_t walked_count;                     /* those with such a walk, also if they are too few */
    struct label malloc_note;                /* why a walk that was asked for was not made */

    int64_t parts[MEMORY_PART_COUNT][LEAKS_MAX_SNAPSHOTS]; /* MEMORY_MALLOC is always the total */
    int64_t threads[LEAKS_MAX_SNAPSHOTS], assemblies[LEAKS_MAX_SNAPSHOTS];
    int64_t dynamic_assemblies[LEAKS_MAX_SNAPSHOTS], dynamic_methods[LEAKS_MAX_SNAPSHOTS];
    int64_t handles[LEAKS_MAX_SNAPSHOTS], files[LEAKS_MAX_SNAPSHOTS];
    int64_t handle_kinds[GC_HANDLE_KIND_COUNT][LEAKS_MAX_SNAPSHOTS];
    int64_t file_kinds[OPEN_FILE_KIND_COUNT][LEAKS_MAX_SNAPSHOTS];
    int64_t weak_references[LEAKS_MAX_SNAPSHOTS]; /* objects, dead or alive; each has a handle */

    /* Without owners, these two are of all chunks in use. */
    int64_t unowned[LEAKS_MAX_SNAPSHOTS];     /* resident bytes */
    struct size_gain sizes[SERIES_MAX_SIZES]; /* the most bytes first; a count of 0 ends them */

    struct map owner_names;
    struct owner_row *owners; /* as many */
    size_t owner_capacity;
};

/* Takes the snapshots that the report compares if they have parts, and else others from among them.
 * Free the series also after a failure. */
bool process_series_load(const struct leak_input *inputs, const struct leak_report *report,
                         struct process_series *series, struct error *error);
void process_series_free(struct process_series *series);

static inline int64_t series_gain(const struct process_series *series, const int64_t *values)
{
    return values[series->count - 1] - values[0];
}

static inline const char *series_owner_name(const struct process_series *series, size_t row)
{
    return map_key(&series->owner_names, row);
}

#endif
