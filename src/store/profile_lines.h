/* The stored frames whose line was not known yet. The list stays out of the file. */
#ifndef HEAPDB_STORE_PROFILE_LINES_H
#define HEAPDB_STORE_PROFILE_LINES_H

#include "store/profile_samples.h"

bool awaited_lines_begin(struct store *store, struct error *error);
bool awaited_lines_add(struct store *store, int64_t stack_id, size_t depth, uint64_t frame,
                       int64_t time_ns, struct error *error);

struct awaited_line {
    uint64_t frame;
    int64_t time_ns, method_id;
};

/* Fills in `found`, which starts as zeros. The frame leaves the list unless it is still awaited. */
typedef bool line_finder(void *context, const struct awaited_line *awaited,
                         struct sample_frame *found, struct error *error);
/* Asks about each one whose method is known. */
bool awaited_lines_settle(struct store *store, line_finder *find, void *context,
                          struct error *error);

#endif
