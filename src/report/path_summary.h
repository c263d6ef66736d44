/* `paths` for people: groups that read alike are one. */
#ifndef HEAPDB_REPORT_PATH_SUMMARY_H
#define HEAPDB_REPORT_PATH_SUMMARY_H

#include "report/path_report.h"

bool path_summary_print(FILE *out, const struct heap *heap, const uint64_t *targets,
                        const struct paths_options *options, struct error *error);

#endif
