/* Growth that is not objects. doc/internals/leaks.md gives the rules. */
#ifndef HEAPDB_ANALYSIS_PROCESS_FINDINGS_H
#define HEAPDB_ANALYSIS_PROCESS_FINDINGS_H

#include "analysis/process_series.h"

/* A wrapper is an object that leads to malloc's chunks. Those up to CAUSE_MALLOC_USED are all of
 * chunks in use, and the next two are of malloc's too. */
enum growth_cause {
    CAUSE_HELD_WRAPPERS,
    CAUSE_DROPPED_WRAPPERS,
    CAUSE_WRAPPERS, /* with no one holder that gains them, or with no roots to tell by */
    CAUSE_UNOWNED,
    CAUSE_MALLOC_USED, /* no owners were looked for */
    CAUSE_MALLOC,      /* its heap was not walked */
    CAUSE_MALLOC_FREE,
    CAUSE_GC_FREE,
    CAUSE_ASSEMBLIES,
    CAUSE_CODE,
    CAUSE_THREADS,
    CAUSE_HANDLES,
    CAUSE_FILES,
    CAUSE_OTHER,
};

struct process_finding {
    enum growth_cause cause;
    /* In each snapshot of the series. Either is all 0 where the cause has no such figure. */
    int64_t bytes[LEAKS_MAX_SNAPSHOTS], counts[LEAKS_MAX_SNAPSHOTS];
    int64_t growth_bytes, growth_count, bytes_per_hour;
    bool has_stopped;     /* it grew by much, but does not keep growing */
    int64_t malloc_bytes; /* of the growth of assemblies, code or threads, what is malloc's */

    struct label class;          /* of the wrappers; of several, the one that gained most */
    struct leak_suspect *holder; /* with CAUSE_HELD_WRAPPERS; it may be among the suspects too */
};

struct process_findings {
    struct process_series series;
    struct process_finding *items; /* the largest first, once they are judged */
    size_t count, capacity;
};

/* NULL on failure. It holds until the next is added. */
struct process_finding *process_findings_add(struct process_findings *findings,
                                             enum growth_cause cause, const int64_t *bytes,
                                             const int64_t *counts, struct error *error);

/* Whether wrappers' chunks grow by enough. Less will do under a holder that is a suspect anyway. */
bool process_wrappers_grow(const struct process_series *series, const int64_t *bytes,
                           bool is_under_suspect, int64_t min_growth);
/* Whether the class stands for something of the runtime's, whose memory no Dispose frees. */
bool process_owner_is_runtimes(const char *class);

/* Adds all but the held and the dropped wrappers, which come from the graph and are there already.
 */
bool process_findings_judge(struct process_findings *findings, const struct leak_list *suspects,
                            int64_t min_growth, struct error *error);

/* How fast they fill the process's memory together. */
double process_findings_rate(const struct process_findings *findings);

/* Whether the findings account for a fair share of what that part gained. */
bool process_findings_cover(const struct process_findings *findings, enum memory_part part,
                            int64_t gain);

/* All of its growth, with that of the objects under its holder. */
static inline int64_t process_finding_weight(const struct process_finding *finding)
{
    return finding->growth_bytes + (finding->holder ? finding->holder->growth_bytes : 0);
}

#endif
