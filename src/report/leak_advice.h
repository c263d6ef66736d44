/* What to do about a leak, where its holder is of a well-known kind. */
#ifndef HEAPDB_REPORT_LEAK_ADVICE_H
#define HEAPDB_REPORT_LEAK_ADVICE_H

#include "analysis/leaks.h"

/* Empty when there is none to give. */
struct label leak_advice(const struct leak_report *report, const struct leak_suspect *suspect);

#endif
