/* What grows from snapshot to snapshot of one process, and what holds it. */
#ifndef HEAPDB_ANALYSIS_LEAKS_H
#define HEAPDB_ANALYSIS_LEAKS_H

#include "analysis/async_stacks.h"
#include "analysis/birthplaces.h"
#include "analysis/holder_name.h"
#include "analysis/path.h"
#include "analysis/table_keys.h"
#include "store/process_memory.h"

enum {
    LEAKS_MAX_SNAPSHOTS = 16,         /* of more, so many are compared, evenly spaced */
    LEAKS_DEFAULT_MIN_GROWTH = 16384, /* bytes; a runtime's own caches drift by less */
};

struct leak_input {
    struct store *store;
    const struct snapshot *snapshot;
    int64_t unix_ns; /* only rates need it */
};

/* What the suspects rest on. */
enum leak_evidence {
    EVIDENCE_NONE,    /* no two snapshots tell live objects from garbage */
    EVIDENCE_CLASSES, /* censuses after full collections: classes, but no holders */
    EVIDENCE_PATHS,   /* full snapshots */
};

/* What a holder's growth is. */
enum leak_finding {
    FINDING_NONE,
    FINDING_LEAK,
    FINDING_LEVELLED,
    FINDING_ONCE,        /* it rose only into the last snapshot */
    FINDING_PASSING,     /* it comes and goes, like requests in flight */
    FINDING_SMALL,       /* too little or too rare to tell from a warm-up */
    FINDING_SIDE_EFFECT, /* the runtime's bookkeeping for a suspect */
    FINDING_OUR_GC,      /* what our forced collection had just put in the finalizer queue */
};

enum { LEAK_MAX_CALLEES = 3 };

/* The code that a suspect's objects will run, in the last snapshot. */
struct leak_calls {
    struct leak_callee {
        const char *noun; /* "timer"; NULL ends the list */
        struct label method;
        uint32_t count;
    } callees[LEAK_MAX_CALLEES];
    struct async_stack stack; /* the commonest of its pending async calls; or zeroed */
};

struct leak_suspect {
    enum leak_finding finding;
    char *class;                         /* what piles up */
    int64_t bytes[LEAKS_MAX_SNAPSHOTS];  /* all that the holder keeps, in each compared snapshot */
    int64_t counts[LEAKS_MAX_SNAPSHOTS]; /* instances of `class` there */
    int64_t growth_bytes, growth_count;  /* from the first to the last */
    int64_t bytes_per_hour;              /* or UNMEASURED */

    /* The rest is zeroed with EVIDENCE_CLASSES. */
    uint32_t holder_id; /* tells it from the others of its report */
    struct holder_name holder;
    struct holder_name via;  /* the user's field that leads to a library's */
    struct holder_name also; /* another holder of the same objects */
    struct path path;        /* from a root, through the holder, to one of `class` */
    struct path trunk;       /* from the holder to one step past where the growth fans out */
    bool has_more_entries;   /* that last step multiplies, so the trunk's collection gets longer */
    bool are_longer; /* the growth is in the size of each of `class`, although a few were added */
    bool is_conservative; /* what grows is reached only by conservative roots, and may be dead */
    bool holds_load_contexts, is_finalizer_queue, is_async_local, is_under_handles;
    bool is_chain;                /* each of `class` holds the next... */
    struct label chain_field;     /* ...through this field, if it is known */
    struct birthplace birthplace; /* of those of `class` that were made during the growth */
    char *birthplace_class; /* if none was sampled, another that multiplies there, and stands in; or
                               NULL */
    struct table_keys keys; /* of the trunk's dictionary, in a snapshot with values */
    struct leak_calls calls;
};

/* The largest growth first, but conservative suspects after all others. */
struct leak_list {
    struct leak_suspect *items;
    size_t count, capacity;
    size_t left_out;
    int64_t growth_bytes;      /* of those left out too */
    double bytes_per_hour;     /* likewise: the sum of their rates */
    size_t conservative_count; /* likewise; 0 among mentions */
};

/* How the process changed from the first compared snapshot to the last. */
struct memory_change {
    int64_t before, after; /* both UNMEASURED unless both are known */
};

/* When all suspects and other findings, listed or not, going on as they are, fill the process's
 * memory. */
struct leak_forecast {
    int64_t limit_bytes; /* UNMEASURED when there is no forecast */
    bool is_gc_limit;    /* or else the control group's */
    int64_t left_ns;
};

struct leak_report {
    enum leak_evidence evidence;
    size_t compared[LEAKS_MAX_SNAPSHOTS]; /* indexes of the inputs */
    size_t compared_count; /* with two, a suspect "grew"; with more it "keeps growing" */
    bool omits_exit;       /* the snapshot at exit would only hide the suspects */
    int64_t span_ns;
    size_t top; /* as asked for */
    struct leak_list suspects;
    struct process_findings *findings; /* growth that is not objects; analysis/process_findings.h */
    struct leak_list mentions;         /* what grew, and is no suspect */
    struct leak_forecast forecast;
    struct label finalizing; /* the finalizer that runs in the last two snapshots; or empty */

    struct memory_change process, objects, gc_free, native;
    bool has_parts;                                /* the first and the last snapshot both do */
    struct memory_change parts[MEMORY_PART_COUNT]; /* malloc either whole, or as used and free */
    bool is_mostly_native; /* the managed heap does not explain the process's growth */
    struct memory_change reachable;
    bool always_rose; /* the reachable bytes, in every snapshot */
    /* Objects that could not be judged, because some snapshot lacks some roots. */
    bool lacks_roots;
    struct memory_change undecided;
};

/* Takes two or more snapshots, oldest first, and compares those that make the best evidence. */
bool leaks_find(const struct leak_input *inputs, size_t input_count, int64_t min_growth, size_t top,
                struct leak_report *report, struct error *error);
void leak_report_free(struct leak_report *report);
/* Leaves only the suspects that precise roots prove. The list's sums stay as they were. */
void leak_report_drop_conservative(struct leak_report *report);

/* Bytes an hour; UNMEASURED unless they rose. */
int64_t leak_rate(const struct leak_input *compared, size_t count, const int64_t *bytes);

/* Adds one that grew to the list's sums, whether or not it will be listed. */
void leak_list_count(struct leak_list *list, const struct leak_input *compared, size_t count,
                     const int64_t *bytes);

/* "grew" or "keeps growing". */
const char *leak_verdict(const struct leak_report *report);

#endif
