/* Who allocated what, as `allocs` prints it. */
#ifndef HEAPDB_REPORT_ALLOCATIONS_H
#define HEAPDB_REPORT_ALLOCATIONS_H

#include "analysis/heap.h"
#include "base/class_glob.h"
#include "report/table.h"
#include "store/snapshot.h"

enum allocations_grouping { BY_CLASS, BY_METHOD, BY_STACK, BY_CLASS_AND_METHOD };

struct allocations_options {
    enum table_format format;
    size_t top;
    enum allocations_grouping by;
    bool show_wrappers;
    const struct class_glob *class_glob; /* or NULL */
    const char *method_glob;             /* or NULL; the method may be anywhere on the stack */
    int64_t recording_id;                /* 0: the latest that followed allocations */
};

bool allocations_print(FILE *out, struct store *store, const struct allocations_options *options,
                       struct error *error);
/* The same for what a snapshot with live samples still holds; in live_allocations.c. */
bool live_allocations_print(FILE *out, struct store *store, const struct snapshot *snapshot,
                            const struct allocations_options *options, struct error *error);

/* A line for each of `allocs`'s warnings of what the recording lacks; and its last sentence. */
bool allocations_print_losses(FILE *out, struct store *store, int64_t recording_id, bool is_exact,
                              const char **how_accurate, struct error *error);

/* A row of those two. Text that is not known or not asked for is NULL. */
struct allocation_row {
    const char *class, *method, *file;
    int64_t count, bytes;
    int64_t line, samples, age_ns; /* of live ones; or UNMEASURED */
};
typedef void allocation_visitor(void *context, const struct allocation_row *row);

/* All rows, the largest first. */
bool allocations_visit(struct store *store, int64_t recording_id, enum allocations_grouping by,
                       allocation_visitor *visit, void *context, struct error *error);
/* Needs HEAP_OBJECTS, and a snapshot with live samples. */
bool live_allocations_visit(struct heap *heap, enum allocations_grouping by,
                            allocation_visitor *visit, void *context, struct error *error);

#endif
