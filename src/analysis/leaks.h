/* What grows from snapshot to snapshot of one process, and what holds it. */
#ifndef HEAPDB_ANALYSIS_LEAKS_H
#define HEAPDB_ANALYSIS_LEAKS_H

#include "analysis/path.h"

enum {
    LEAKS_MAX_SNAPSHOTS = 16,         /* of more, so many are compared, evenly spaced */
    LEAKS_DEFAULT_MIN_GROWTH = 16384, /* bytes; a runtime's own caches drift by less */
};

struct leak_input {
    struct store *store;
    const struct snapshot *snapshot;
};

/* What the suspects rest on. */
enum leak_evidence {
    EVIDENCE_NONE,    /* no two snapshots tell live objects from garbage */
    EVIDENCE_CLASSES, /* censuses after full collections: classes, but no holders */
    EVIDENCE_PATHS,   /* full snapshots */
};

struct leak_suspect {
    char *class;      /* what piles up */
    struct path path; /* through the holder to what grew; zeroed with EVIDENCE_CLASSES */
    char *field;      /* "Class.field" on that path which tells most, or NULL */
    int64_t bytes[LEAKS_MAX_SNAPSHOTS];  /* with all that it holds, in each compared snapshot */
    int64_t counts[LEAKS_MAX_SNAPSHOTS]; /* instances of `class` there */
    int64_t growth_bytes, growth_count;  /* from the first to the last */
};

/* How the process changed from the first compared snapshot to the last. */
struct memory_change {
    int64_t before, after; /* both UNMEASURED unless both are known */
};

struct leak_report {
    enum leak_evidence evidence;
    size_t compared[LEAKS_MAX_SNAPSHOTS]; /* indexes of the inputs */
    size_t compared_count;         /* with two, a suspect "grew"; with more it "keeps growing" */
    struct leak_suspect *suspects; /* the largest growth first */
    size_t suspect_count, suspect_capacity;
    size_t left_out; /* suspects beyond `top` */

    struct memory_change process, objects, gc_free, native;
    bool is_mostly_native; /* the managed heap does not explain the process's growth */
    /* Objects that could not be judged, because some snapshot lacks some roots. */
    struct memory_change undecided;
};

/* Takes two or more snapshots, oldest first, and compares those that make the best evidence. */
bool leaks_find(const struct leak_input *inputs, size_t input_count, int64_t min_growth, size_t top,
                struct leak_report *report, struct error *error);
void leak_report_free(struct leak_report *report);

/* "grew" or "keeps growing". */
const char *leak_verdict(const struct leak_report *report);

#endif
