/* Rows of figures by class, as `report` and `diff` filter, sort and sum them. */
#ifndef HEAPDB_REPORT_CLASS_ROWS_H
#define HEAPDB_REPORT_CLASS_ROWS_H

#include "base/class_glob.h"
#include "report/table.h"
#include "store/classes.h"

enum { CLASS_FIGURE_LIMIT = 12, SORT_BY_NAME = -1 };

struct class_row {
    struct class_name class;
    uint32_t class_id; /* 0 when the row stands for no one class of a file */
    int64_t figures[CLASS_FIGURE_LIMIT];
    bool shares_name, shares_module, shares_context; /* with another row; each implies the last */
};

struct class_rows {
    struct class_row *items;
    size_t count, capacity;
};

/* Adds the row if its name matches the glob, or there is none. */
bool class_rows_add(struct class_rows *rows, const struct class_row *row,
                    const struct class_glob *glob, struct error *error);

/* `keys` name the figures and end with NULL; "class" gives SORT_BY_NAME. */
bool class_rows_find_figure(const char *const *keys, const char *key, int *figure,
                            struct error *error);
/* Largest first, then by a second figure, then by name. Also finds the rows that share a name. */
void class_rows_sort(struct class_rows *rows, int figure, int second_figure);

/* The sums of rows `first` up to `end`, under a name such as "(3 more classes)". */
struct class_sum {
    struct class_row row;
    char name[80];
};
void class_rows_sum(const struct class_rows *rows, size_t first, size_t end, const char *before,
                    const char *kind, const char *after, struct class_sum *sum);

/* Adds a cell with the name, and with as much of its origin as tells it from its namesakes. */
void class_row_add_name(struct table *table, const struct class_row *row);

/* A narrow terminal is better spent on names than on figures that follow from the others. */
bool class_rows_have_room(FILE *out);

/* Says on stderr that nothing matches, and what to try. */
void class_glob_warn_unmatched(const struct class_glob *glob);

#endif
