/* Where the objects are that own malloc's chunks. A snapshot has the chunks' bytes only by class,
 * so each instance is taken to own as much as any other. */
#ifndef HEAPDB_ANALYSIS_HOLDERS_WRAPPERS_H
#define HEAPDB_ANALYSIS_HOLDERS_WRAPPERS_H

#include "analysis/holders/growth.h"
#include "analysis/process_findings.h"

/* Adds a finding for each holder whose wrappers own ever more, and for each class whose dropped
 * ones do. `verdicts` is by holder. Of a finding's `holder`, only `holder_id` is filled in. */
bool wrappers_find(const struct growth *growth, const enum leak_finding *verdicts,
                   int64_t min_growth, struct process_findings *findings, struct error *error);

#endif
