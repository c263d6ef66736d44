/* `paths` for people: groups that read alike are one. */
#ifndef HEAPDB_REPORT_PATH_SUMMARY_H
#define HEAPDB_REPORT_PATH_SUMMARY_H

#include "report/path_report.h"

/* Groups beyond --top may merge into those that are shown, so more are looked at. */
enum { PATH_SPARE_HOPS = 500000 };

/* Leaves those with a root first, then the largest. */
bool path_groups_merge_alike(struct path_groups *groups, struct error *error);
/* Prints nothing if the snapshot followed no allocations. */
bool path_group_print_birthplace(FILE *out, struct birthplaces *birthplaces,
                                 const struct path_group *group, struct error *error);
/* What to know about the roots of the first `shown` groups, if anything. */
void path_groups_explain(FILE *out, const struct heap *heap, const struct path_groups *groups,
                         size_t shown);

bool path_summary_print(FILE *out, const struct heap *heap, const uint64_t *targets,
                        const struct paths_options *options, struct error *error);

#endif
