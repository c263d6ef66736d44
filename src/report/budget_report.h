#ifndef HEAPDB_REPORT_BUDGET_REPORT_H
#define HEAPDB_REPORT_BUDGET_REPORT_H

#include "analysis/budget.h"
#include "report/table.h"

/* "max-count" */
const char *budget_option_name(enum budget_kind kind);

/* Each judged budget, and under a breach the paths that explain it. */
bool budgets_print(FILE *out, const struct budget *budgets, size_t count, enum table_format format,
                   bool is_full, struct error *error);

#endif
