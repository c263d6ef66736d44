/* The sentences about growth that is not objects, which the terminal and the page share. */
#ifndef HEAPDB_REPORT_FINDING_WORDS_H
#define HEAPDB_REPORT_FINDING_WORDS_H

#include "analysis/process_findings.h"

enum { FINDING_MAX_LINES = 5 };

struct finding_text {
    struct label headline;                 /* with no holder; else the holder's own serves */
    struct label lines[FINDING_MAX_LINES]; /* the evidence, then the next step */
    size_t line_count;
};

void finding_text_of(const struct leak_report *report, const struct process_finding *finding,
                     struct finding_text *text);

/* Why a part that grew by much is no finding. NULL for any other. */
const char *part_mention_reason(const struct leak_report *report, enum memory_part part);

/* A part of the process's memory, or several together. */
struct split_row {
    const char *name;
    struct memory_change change;
};

enum { SPLIT_MAX_ROWS = MEMORY_PART_COUNT + 1 };

/* The parts that changed, and then the rest. Gives their number. */
size_t leak_split_rows(const struct leak_report *report, struct split_row rows[SPLIT_MAX_ROWS]);

const char *part_title(enum memory_part part);

#endif
