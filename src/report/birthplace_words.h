/* Where objects were allocated, in words. */
#ifndef HEAPDB_REPORT_BIRTHPLACE_WORDS_H
#define HEAPDB_REPORT_BIRTHPLACE_WORDS_H

#include "analysis/birthplaces.h"
#include "report/table.h"

/* Without its folders. The path is the compiler's, which may have run on Windows. */
const char *source_file_name(const char *path);

/* For people: "allocated at Shop.Checkout.Place (Checkout.cs:41), 97%". Empty past the last site.
 */
struct label birthplace_line(const struct birthplace *birthplace, size_t index);

/* For CSV and JSON: the largest site, with full names. Nulls where there is none. */
// clang-format off
#define BIRTHPLACE_COLUMNS                                                                             \
    {"allocated_at", NULL, COLUMN_TEXT}, {"allocated_percent", NULL, COLUMN_PERCENT},              \
    {"sample_count", NULL, COLUMN_COUNT}
// clang-format on
void birthplace_cells(struct table *table, const struct birthplace *birthplace);

#endif
