/* A toy heap that is drawn anew for each snapshot of a series, and the leaks in it. */
#ifndef HEAPDB_TESTS_TOY_SERIES_H
#define HEAPDB_TESTS_TOY_SERIES_H

#include "analysis/leaks.h"
#include "toy_heap.h"

enum { ROUNDS = 4, STEP = 50, ITEM_SIZE = 1000, ADDED = (ROUNDS - 1) * STEP };

#define HOUR_NS (INT64_C(3600) * 1000000000)

struct toy_series {
    struct toy toy;
    struct snapshot snapshots[ROUNDS];
    struct leak_input inputs[ROUNDS];
    struct leak_report report;
};

/* `draw` gets how many items there are by then. The snapshots are an hour apart. */
void draw_series(struct toy_series *series, void (*draw)(struct toy *toy, int count));
/* Fills in the report. */
const struct leak_list *find_suspects(struct toy_series *series);
void end_series(struct toy_series *series);

/* Whether ADDED more of the class are in that field. */
bool is_leak(const struct leak_suspect *suspect, const char *field, const char *class);

uint32_t add_singleton(struct toy *toy, const char *class);
uint32_t add_array(struct toy *toy, uint32_t owner, int64_t slot);
void fill_array(struct toy *toy, uint32_t array, const char *class, int count);

#endif
