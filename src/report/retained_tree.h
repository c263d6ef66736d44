/* `retained` for people: the dominator tree, with a row for each group of objects. */
#ifndef HEAPDB_REPORT_RETAINED_TREE_H
#define HEAPDB_REPORT_RETAINED_TREE_H

#include "analysis/object_groups.h"
#include "analysis/ranking.h"
#include "report/retained_report.h"

/* People see what lies under a row only if it is at least this part of the rows' total. */
enum { RETAINED_SMALLEST_SHARE = 100, RETAINED_UNREACHED_ROWS = 3 };

/* `starts` are two settled rankings of the objects to start at, one row each: those that a root
 * reaches, and the others. With NULL it starts at the top. */
bool retained_tree_print(FILE *out, const struct heap *heap, const struct retained_options *options,
                         const struct ranking *starts, struct error *error);

/* In percent of all that may be alive. */
double retained_share(const struct heap *heap, uint64_t bytes);
/* Names the snapshot, and says what its roots reach and what they do not. */
void retained_print_summary(FILE *out, const struct heap *heap);

/* What leads to the group from the one above it, of which `above_id` is a member. */
struct label retained_field(const struct heap *heap, const struct object_group *group,
                            uint32_t above_id, bool is_full);

#endif
