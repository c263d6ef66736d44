/* The sentences about leaks that the terminal and the page share. */
#ifndef HEAPDB_REPORT_LEAK_WORDS_H
#define HEAPDB_REPORT_LEAK_WORDS_H

#include "analysis/leaks.h"

/* For people: "Shop.Order", "List<int>". */
struct label leak_class_text(const char *class);
/* Likewise "Shop.History.Orders", "static Shop.Cache.Entries". */
struct label plain_holder(const struct holder_name *name);
/* The holder, and the user's field that leads to it; from censuses, the class. */
struct label leak_headline(const struct leak_suspect *suspect);
/* Why a holder that grew is no suspect. */
const char *leak_mention_reason(const struct leak_suspect *mention);
/* When the suspects will reach the memory limit; empty when that is not known. */
struct label leak_forecast_text(const struct leak_report *report);

/* Where it was allocated, a line at a time; empty past the last. */
struct label leak_birthplace_line(const struct leak_suspect *suspect, size_t index);

#endif
