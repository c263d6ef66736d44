/* The parts of a page's data; data.js has their types. Each writes one JSON value, and keeps within
 * its share of the 5 MB by summing up or leaving out the least of what it has, which the page then
 * says. */
#ifndef HEAPDB_PAGE_HTML_DATA_H
#define HEAPDB_PAGE_HTML_DATA_H

#include "report/page/html.h"
#include "report/page/html_json.h"

enum {
    PAGE_LIMIT = 5 * 1000 * 1000,
    SHARE_OF_CLASS_NAMES = 900 * 1000,
    SHARE_OF_CLASS_FIGURES = 1100 * 1000,
    SHARE_OF_A_TREE = 350 * 1000,
    SHARE_OF_A_RANKING = 100 * 1000, /* there are five, of allocations */
    SHARE_OF_SUSPECTS = 150 * 1000,
    SHARE_OF_ASYNC = 100 * 1000,
    SHARE_OF_METADATA = 30 * 1000,
    SHARE_OF_LABELS = 30 * 1000,
    SHARE_OF_HOLDERS = 2000 * 1000, /* at most: they come last, and get what is left */
    /* The first two bound their rows to 400 kB together. */
    MAX_TIMELINE_POINTS = 2000,
    MAX_MEMORY_POINTS = 500,
    MAX_CLASS_TABLES = 250,
};

struct page {
    const struct html_input *input;
    size_t data_limit;
    bool omits_exit;   /* as the verdict does */
    struct heap *heap; /* of the last full snapshot, with HEAP_ALL; or NULL */
    size_t heap_index; /* in the input */
};

typedef bool page_part(struct json *json, struct page *page, struct error *error);
page_part html_about, html_timeline, html_memory, html_classes, html_leaks;
/* These come after `page->heap` is open. */
page_part html_retained, html_async, html_allocations, html_holders;

/* Thins the indexes evenly to `limit`, keeping the first and last, and labelled and full snapshots
 * while there is room. Returns the new count. */
size_t html_thin(const struct html_input *input, size_t *indexes, size_t count, size_t limit);
const char *html_file_name(const struct html_input *input, const struct leak_input *item);
void html_snapshot(struct json *json, const char *before, const struct html_input *input,
                   size_t index);
/* The index of the path's last line, a shared value that leads to the line before it. */
void html_path(struct json *json, const char *before, const struct path *path, bool is_full);

/* A box of the icicle or the flame graph. Frame 0 is the top, and each comes after its parent. */
struct page_frame {
    uint32_t parent;
    const char *name;
    char *field; /* or NULL */
    bool is_class;
    int64_t bytes, own_bytes, count;
    size_t child_count; /* with those that have no frame */
};

/* Writes the member "frames", without the smallest if need be. */
bool html_frames(struct json *json, const struct page_frame *frames, size_t count,
                 struct error *error);

#endif
