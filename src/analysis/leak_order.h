/* The managed suspects and the other findings as one list, for people. */
#ifndef HEAPDB_ANALYSIS_LEAK_ORDER_H
#define HEAPDB_ANALYSIS_LEAK_ORDER_H

#include "analysis/process_findings.h"

/* Wrappers under a holder have both. */
struct leak_entry {
    const struct leak_suspect *suspect;
    const struct process_finding *finding;
};

/* Set `report`, and zero the rest. */
struct leak_cursor {
    const struct leak_report *report;
    size_t suspect_at, finding_at;
    size_t number; /* of the latest entry, from 1 */
};

/* The most bytes first, but conservative suspects last. False after the report's `top` entries. */
bool leak_next_entry(struct leak_cursor *cursor, struct leak_entry *entry);

/* Of objects and native memory together. */
static inline int64_t leak_entry_growth(struct leak_entry entry)
{
    return entry.finding ? process_finding_weight(entry.finding) : entry.suspect->growth_bytes;
}

/* An entry's bytes in each snapshot, or its counts if it has no bytes. */
struct leak_figures {
    int64_t values[LEAKS_MAX_SNAPSHOTS];
    size_t count;
    bool are_bytes;
    int64_t bytes_per_hour; /* or UNMEASURED */
};

struct leak_figures leak_entry_figures(const struct leak_report *report, struct leak_entry entry);

/* With those beyond `top`. */
size_t leak_entry_count(const struct leak_report *report);

static inline size_t leak_entries_left_out(const struct leak_report *report)
{
    size_t count = leak_entry_count(report);
    return count > report->top ? count - report->top : 0;
}

#endif
