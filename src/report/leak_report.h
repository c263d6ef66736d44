/* Where a process's growth went, and the leak suspects. */
#ifndef HEAPDB_REPORT_LEAK_REPORT_H
#define HEAPDB_REPORT_LEAK_REPORT_H

#include "analysis/leaks.h"
#include "report/table.h"

/* `span_ns` lies between the first and the last compared snapshot. CSV and JSON have a row for each
 * suspect, and what else there is to say goes to stderr. */
bool leak_report_print(FILE *out, const struct leak_report *report, int64_t span_ns,
                       enum table_format format, struct error *error);
/* For people: the suspects alone. */
void leak_suspects_print(FILE *out, const struct leak_report *report, int indent);

#endif
