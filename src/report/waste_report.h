#ifndef HEAPDB_REPORT_WASTE_REPORT_H
#define HEAPDB_REPORT_WASTE_REPORT_H

#include "analysis/waste.h"
#include "report/table.h"

/* CSV and JSON have a row for each finding; what was not looked for is said on stderr. */
bool waste_report_print(FILE *out, const struct waste_report *report, enum table_format format,
                        bool is_full, struct error *error);

#endif
