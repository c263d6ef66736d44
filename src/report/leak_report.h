/* Where a process's growth went, and the leak suspects. */
#ifndef HEAPDB_REPORT_LEAK_REPORT_H
#define HEAPDB_REPORT_LEAK_REPORT_H

#include "analysis/leak_order.h"
#include "report/table.h"

struct leak_report_options {
    enum table_format format;
    bool has_full_paths;
    const char *range; /* "from shop.heapdb@1 to @4" */
};

/* CSV and JSON have a row for each suspect, and what else there is to say goes to stderr. */
bool leak_report_print(FILE *out, const struct leak_report *report,
                       const struct leak_report_options *options, struct error *error);

/* For people: the suspects and the other findings, in one order. */
void leak_entries_print(FILE *out, const struct leak_report *report, bool has_full_paths,
                        bool shows_keys);
void leak_entry_print(FILE *out, const struct leak_report *report, struct leak_entry entry,
                      size_t number, bool has_full_paths, bool shows_keys);
/* All that `leaks` says to people besides its table and its entries. */
void leak_remarks_print(FILE *out, const struct leak_report *report);
/* A line for each part of the process that grew by much, and is no finding. */
void leak_part_mentions_print(FILE *out, const struct leak_report *report);

/* For people: the managed suspects alone. The keys of their dictionaries may be secret. */
void leak_suspects_print(FILE *out, const struct leak_report *report, int indent,
                         bool has_full_paths, bool shows_keys);

#endif
