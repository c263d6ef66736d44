/* Where and when a snapshot was taken, in words. */
#ifndef HEAPDB_REPORT_PROVENANCE_H
#define HEAPDB_REPORT_PROVENANCE_H

#include <stdio.h>

#include "store/snapshot.h"

enum { PROVENANCE_TEXT_CAPACITY = 256 };

/* What a recording says of its process. Text that it lacks is empty. */
struct provenance {
    int64_t recording_id;
    int64_t pid; /* or UNMEASURED */
    int64_t started_unix_ns;
    char process_key[PROVENANCE_TEXT_CAPACITY], command_line[PROVENANCE_TEXT_CAPACITY];
    char name[PROVENANCE_TEXT_CAPACITY];
    char flavor[PROVENANCE_TEXT_CAPACITY], version[PROVENANCE_TEXT_CAPACITY];
    char os[PROVENANCE_TEXT_CAPACITY], arch[PROVENANCE_TEXT_CAPACITY];
};

bool provenance_load(struct store *store, int64_t recording_id, struct provenance *provenance,
                     struct error *error);

/* Loads only when `provenance`, zeroed at first, is of another recording. */
bool provenance_follow(struct store *store, int64_t recording_id, struct provenance *provenance,
                       struct error *error);

/* False only when the two are known to be of different processes. */
bool provenance_may_be_same_process(const struct provenance *a, const struct provenance *b);

int64_t provenance_unix_ns(const struct provenance *provenance, int64_t time_ns);

struct provenance_text {
    char text[1200];
};
struct provenance_text
provenance_process(const struct provenance *provenance); /* Shop.dll (pid 4211) */
struct provenance_text
provenance_platform(const struct provenance *provenance); /* coreclr 10.0.1 on Linux x64 */
/* The collection that a snapshot follows: "full GC", "gen 0 GC", "bg GC", or empty. */
struct provenance_text provenance_collection(const struct snapshot *snapshot);

/* How to get figures without garbage from the snapshot's process. */
const char *provenance_garbage_cure(const struct provenance *provenance,
                                    const struct snapshot *snapshot);

/* All in UTC. */
enum time_style {
    TIME_ISO,            /* 2026-03-01T09:30:00.250Z */
    TIME_DATE_AND_CLOCK, /* 2026-03-01 09:30:00 */
    TIME_DAY_AND_CLOCK,  /* 03-01 09:30:00 */
    TIME_CLOCK,          /* 09:30:00.250 */
};
struct provenance_text provenance_time(int64_t unix_ns, enum time_style style);

/* shop.heapdb@3 (warm): Shop.dll (pid 4211), 2026-03-01 09:30:00 UTC */
void provenance_print_title(FILE *out, const char *lead, const struct store *store,
                            const struct snapshot *snapshot, const struct provenance *provenance);

/* Warns, naming both sides, when their runtimes, versions, systems or architectures differ. */
void provenance_warn_of_platforms(const struct provenance *before, const struct provenance *after);

#endif
