/* Root paths, and what the reports on a full snapshot share. */
#ifndef HEAPDB_REPORT_PATH_REPORT_H
#define HEAPDB_REPORT_PATH_REPORT_H

#include "analysis/paths.h"
#include "base/units.h"
#include "report/path_lines.h"
#include "report/table.h"

/* For people: each group's figures and path. */
void path_groups_print(FILE *out, const struct path_groups *groups, int indent, bool is_full);

/* A footnote for people. */
void explain_conservative_roots(FILE *out);

/* "shop.heapdb@3" */
struct label snapshot_label(const struct heap *heap);

/* For CSV and JSON. A NULL or zeroed path gives nulls. */
// clang-format off
#define PATH_COLUMNS                                                                               \
    {"holder", NULL, COLUMN_TEXT}, {"root_kind", NULL, COLUMN_TEXT},                               \
    {"root_name", NULL, COLUMN_TEXT}, {"path", NULL, COLUMN_TEXT}
// clang-format on
bool path_cells(struct table *table, const struct path *path, struct error *error);

/* An object's id and address, and for people whichever of them `show` takes. */
// clang-format off
#define OBJECT_COLUMNS OBJECT_COLUMNS_HEADED("Object")
#define OBJECT_COLUMNS_HEADED(heading)                                                             \
    {"object_id", NULL, COLUMN_INTEGER}, {"address", NULL, COLUMN_ADDRESS},                        \
    {NULL, heading, COLUMN_TEXT}
// clang-format on
bool object_cells(struct table *table, const struct heap *heap, uint32_t id, struct error *error);
struct units_text object_handle(uint32_t id, const struct object *object);

/* "1 object", "1,200 objects" */
struct label counted(uint64_t count, const char *noun);

/* Ends the table if `ok`, and abandons it otherwise. */
bool table_finish(struct table *table, bool ok, struct error *error);

/* Warns on stderr when the snapshot's objects are only a sample. */
void warn_if_sampled(const struct snapshot *snapshot);

struct paths_options {
    enum table_format format;
    size_t top, further_top;
    bool is_full; /* as in `path_print` */
};

bool paths_print(FILE *out, const struct heap *heap, const uint64_t *targets,
                 const struct paths_options *options, struct error *error);

#endif
