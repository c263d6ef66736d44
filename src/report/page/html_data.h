/* The parts of a page's data. Each writes one JSON value, and keeps within its share of the 5 MB by
 * summing up or leaving out the least of what it has, which the page then says. */
#ifndef HEAPDB_PAGE_HTML_DATA_H
#define HEAPDB_PAGE_HTML_DATA_H

#include "formats/stack_tree.h"
#include "report/page/html.h"

enum {
    SHARE_OF_CLASS_NAMES = 1000 * 1000,
    SHARE_OF_CLASS_FIGURES = 1400 * 1000,
    SHARE_OF_A_TREE = 500 * 1000,
    SHARE_OF_SUSPECTS = 200 * 1000,
    SHARE_OF_METADATA = 50 * 1000,
    /* These bound the snapshots' own rows to about 600 kB. */
    MAX_TIMELINE_POINTS = 2000,
    MAX_MEMORY_POINTS = 500,
    MAX_CLASS_TABLES = 250,
};

/* JSON that is safe inside a script element. Without `out`, it is only measured. */
struct json {
    FILE *out;
    size_t size;
};

/* For punctuation, keys and numbers. */
void json_put(struct json *json, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Both write `before` first. NULL and UNMEASURED give null. Very long text is cut. */
void json_text(struct json *json, const char *before, const char *text);
void json_measured(struct json *json, const char *before, int64_t value);

/* Thins the indexes evenly to `limit`, keeping the first and last, and labelled and full snapshots
 * while there is room. Returns the new count. */
size_t html_thin(const struct html_input *input, size_t *indexes, size_t count, size_t limit);
void html_snapshot(struct json *json, const struct html_input *input, size_t index);
bool html_timeline(struct json *json, const struct html_input *input, struct error *error);
bool html_memory(struct json *json, const struct html_input *input, struct error *error);
bool html_classes(struct json *json, const struct html_input *input, struct error *error);
bool html_leaks(struct json *json, const struct html_input *input, struct error *error);
bool html_retained(struct json *json, const struct html_input *input, struct error *error);
bool html_allocations(struct json *json, const struct html_input *input, struct error *error);

#endif
