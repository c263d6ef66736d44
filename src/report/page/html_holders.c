/* Who holds each class: the groups of `heapdb paths --class`. */
#include <inttypes.h>

#include "report/page/html_data.h"
#include "report/path_summary.h"

enum { GROUPS_OF_A_CLASS = 10, CLOSING_SIZE = 100 };

/* Paths that start alike share their first lines. */
struct line_chain {
    struct json *json;
    uint32_t last;
};

static void add_line(void *context, const struct path_line *line)
{
    struct line_chain *chain = context;
    const char *const texts[] = {line->lead.text, line->spelling.text, line->rest.text,
                                 line->class};
    uint32_t shared[COUNT_OF(texts)];
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        shared[i] = texts[i] && *texts[i] ? json_share_text(chain->json, texts[i]) : 0;
    char value[64];
    snprintf(value, sizeof value, "[%" PRIu32 ",%" PRIu32 ",%" PRIu32 ",%" PRIu32 ",%" PRIu32 "]",
             chain->last, shared[0], shared[1], shared[2], shared[3]);
    chain->last = json_share(chain->json, value);
}

void html_path(struct json *json, const char *before, const struct path *path, bool is_full)
{
    struct line_chain chain = {.json = json};
    path_visit_lines(path, is_full, add_line, &chain);
    json_put(json, "%s%" PRIu32, before, chain.last);
}

struct holders {
    struct json *json;
    const struct heap *heap;
    size_t end, written;
};

static bool write_group(struct holders *holders, struct path_groups *groups, size_t index,
                        struct error *error)
{
    struct json *json = holders->json;
    struct path_group *group = &groups->groups[index];
    struct printout birthplace;
    if (!path_count_items(holders->heap, &group->path, error) ||
        !printout_begin(&birthplace, error))
        return false;
    json_put(json, "%s[%" PRIu64 ",%" PRIu64, index ? "," : "", group->count, group->bytes);
    html_path(json, ",", &group->path, false);
    html_path(json, ",", &group->path, true);
    bool ok = path_group_print_birthplace(birthplace.stream, &groups->birthplaces, group, error);
    json_printout(json, ",", &birthplace);
    json_put(json, "]");
    return ok;
}

static bool write_class(void *context, const char *class, struct path_groups *groups,
                        bool *is_enough, struct error *error)
{
    struct holders *holders = context;
    struct json *json = holders->json;
    if (!path_groups_merge_alike(groups, error))
        return false;
    uint64_t count = groups->left_out_count, bytes = groups->left_out_bytes;
    for (size_t i = 0; i < groups->count; i++) {
        count += groups->groups[i].count;
        bytes += groups->groups[i].bytes;
    }
    struct json_mark mark = json_mark(json);
    json_shared_text(json, holders->written ? ",[" : "[", class);
    json_put(json, ",%" PRIu64 ",%" PRIu64 ",[", count, bytes);
    for (size_t i = 0; i < groups->count && i < GROUPS_OF_A_CLASS; i++)
        if (!write_group(holders, groups, i, error))
            return false;
    struct printout remarks;
    if (!printout_begin(&remarks, error))
        return false;
    path_groups_explain(remarks.stream, holders->heap, groups, GROUPS_OF_A_CLASS);
    json_printout(json, "],", &remarks);
    json_put(json, "]");
    *is_enough = !json_keep_within(json, mark, holders->end);
    holders->written += !*is_enough;
    return true;
}

bool html_holders(struct json *json, struct page *page, struct error *error)
{
    if (!page->heap) {
        json_put(json, "null");
        return true;
    }
    size_t end = json->size + SHARE_OF_HOLDERS, limit = page->data_limit - CLOSING_SIZE;
    struct holders holders = {.json = json, .heap = page->heap, .end = end < limit ? end : limit};
    size_t class_count = 0;
    json_put(json, "{\"classes\":[");
    bool ok = paths_trace_each_class(page->heap, GROUPS_OF_A_CLASS, PATH_SPARE_HOPS, write_class,
                                     &holders, &class_count, error);
    json_put(json, "],\"leftOut\":%zu}", class_count - holders.written);
    return ok;
}
