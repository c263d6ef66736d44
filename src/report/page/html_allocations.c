/* The flame graph, its ranking of methods, and the rows of `heapdb allocs` for each class. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/ranking.h"
#include "formats/stack_sources.h"
#include "report/allocation_query.h"
#include "report/birthplace_words.h"
#include "report/page/html_data.h"

/* A class ends each stack, so it alone has figures of its own. */
static bool is_class(const struct stack_frame *frame)
{
    return frame->bytes || frame->count;
}

/* A method's own bytes are those of the classes right above it. */
static void fill_frames(const struct stack_tree *tree, struct page_frame *frames)
{
    for (size_t i = tree->frame_count; i-- > STACK_TOP + 1;) {
        const struct stack_frame *source = &tree->frames[i];
        struct page_frame *frame = &frames[i], *parent = &frames[source->parent];
        frame->parent = source->parent;
        frame->name = stack_tree_text(tree, source->name);
        frame->is_class = is_class(source);
        frame->bytes += source->bytes;
        frame->own_bytes += source->bytes;
        frame->count += source->count;
        parent->bytes += frame->bytes;
        parent->own_bytes += source->bytes;
        parent->count += frame->count;
        parent->child_count++;
    }
}

struct method {
    int64_t own_bytes, bytes; /* the second with all that it calls */
    size_t counted_for;       /* the last class frame; a recursion counts once */
};

static void add_up_methods(const struct stack_tree *tree, struct method *methods)
{
    const struct stack_frame *frames = tree->frames;
    for (size_t leaf = STACK_TOP + 1; leaf < tree->frame_count; leaf++) {
        if (!is_class(&frames[leaf]))
            continue;
        methods[frames[frames[leaf].parent].name].own_bytes += frames[leaf].bytes;
        for (uint32_t at = frames[leaf].parent; at != STACK_TOP; at = frames[at].parent) {
            struct method *method = &methods[frames[at].name];
            method->bytes += method->counted_for == leaf ? 0 : frames[leaf].bytes;
            method->counted_for = leaf;
        }
    }
}

static bool write_methods(struct json *json, const struct stack_tree *tree, struct error *error)
{
    /* A method that only calls is of less interest than one that allocates as much itself. */
    enum { CALLER_DISCOUNT = 16 };
    struct method *methods = calloc(tree->names.count + 1, sizeof *methods);
    if (!methods)
        return error_no_memory(error);
    add_up_methods(tree, methods);
    struct ranking ranking = {.top = SIZE_MAX};
    bool ok = true;
    for (uint32_t id = 0; ok && id < tree->names.count; id++)
        if (methods[id].counted_for)
            ok = ranking_offer(&ranking, id,
                               (uint64_t)methods[id].own_bytes +
                                   (uint64_t)methods[id].bytes / CALLER_DISCOUNT,
                               error);
    ranking_settle(&ranking);
    size_t end = json->size + SHARE_OF_A_RANKING, written = 0;
    json_put(json, ",\"methods\":{\"rows\":[");
    for (; written < ranking.count; written++) {
        uint32_t id = ranking.items[written].id;
        struct json_mark mark = json_mark(json);
        json_shared_text(json, written ? ",[" : "[", stack_tree_text(tree, id));
        json_put(json, ",%" PRId64 ",%" PRId64 "]", methods[id].own_bytes, methods[id].bytes);
        if (!json_keep_within(json, mark, end))
            break;
    }
    json_put(json, "],\"leftOut\":%zu}", ranking.count - written);
    free(ranking.items);
    free(methods);
    return ok;
}

static bool write_caveats(struct json *json, struct store *store, int64_t recording_id,
                          bool is_estimate, struct error *error)
{
    struct printout losses, skews;
    const char *accuracy;
    if (!printout_begin(&losses, error))
        return false;
    bool ok = allocations_print_losses(losses.stream, store, recording_id, !is_estimate, &accuracy,
                                       error);
    json_printout(json, ",\"losses\":", &losses);
    if (!ok || !printout_begin(&skews, error))
        return false;
    ok = allocation_query_warn_of_skew(skews.stream, store, recording_id, error);
    json_printout(json, ",\"skews\":", &skews);
    json_text(json, ",\"accuracy\":", accuracy);
    json_put(json, ",\"isEstimate\":%d", is_estimate);
    return ok;
}

static bool write_flames(struct json *json, struct store *store, int64_t recording_id,
                         struct error *error)
{
    struct stack_tree tree = {0};
    bool ok = allocation_stacks(store, recording_id, (struct stack_detail){0}, &tree, error);
    size_t count = tree.frame_count ? tree.frame_count : 1;
    struct page_frame *frames = calloc(count, sizeof *frames);
    ok = ok && (frames || error_no_memory(error));
    if (ok)
        fill_frames(&tree, frames);
    ok = ok && write_caveats(json, store, recording_id, tree.is_estimate, error) &&
         html_frames(json, frames, count, error) && write_methods(json, &tree, error);
    free(frames);
    stack_tree_free(&tree);
    return ok;
}

struct row_list {
    struct json *json;
    size_t end, written, left_out;
};

static void write_row(void *context, const struct allocation_row *row)
{
    struct row_list *list = context;
    struct json *json = list->json;
    if (list->left_out) {
        list->left_out++;
        return;
    }
    struct json_mark mark = json_mark(json);
    json_shared_text(json, list->written ? ",[" : "[", row->class);
    json_shared_text(json, ",", row->method);
    json_put(json, ",%" PRId64 ",%" PRId64, row->count, row->bytes);
    if (row->samples != UNMEASURED)
        json_put(json, ",%" PRId64 ",%" PRId64, row->samples, row->age_ns);
    if (row->file)
        json_shared_text(json, ",",
                         label_of("%s:%" PRId64, source_file_name(row->file), row->line).text);
    json_put(json, "]");
    ++*(json_keep_within(json, mark, list->end) ? &list->written : &list->left_out);
}

/* Each class's totals, and then its rows by method. With a heap, of the survivors in it. */
static bool write_sites(struct json *json, struct store *store, int64_t recording_id,
                        struct heap *heap, struct error *error)
{
    static const struct {
        const char *key;
        enum allocations_grouping by;
    } lists[] = {{"totals", BY_CLASS}, {"sites", BY_CLASS_AND_METHOD}};
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT_OF(lists); i++) {
        struct row_list list = {.json = json, .end = json->size + SHARE_OF_A_RANKING};
        json_put(json, ",\"%s\":{\"rows\":[", lists[i].key);
        ok = heap ? live_allocations_visit(heap, lists[i].by, write_row, &list, error)
                  : allocations_visit(store, recording_id, lists[i].by, write_row, &list, error);
        json_put(json, "],\"leftOut\":%zu}", list.left_out);
    }
    return ok;
}

/* Of the recording's last snapshot that followed objects, which is nearly always the open one. */
static bool write_survivors(struct json *json, const struct page *page,
                            const struct leak_input *recording, struct error *error)
{
    for (size_t i = page->heap ? page->heap_index + 1 : 0; i--;) {
        const struct leak_input *item = &page->input->items[i];
        if (!item->snapshot->is_full || item->snapshot->live_sample_count == UNMEASURED ||
            item->store != recording->store ||
            item->snapshot->recording_id != recording->snapshot->recording_id)
            continue;
        struct heap *other = NULL;
        html_snapshot(json, ",\"survivors\":{\"snapshot\":", page->input, i);
        bool ok = (i == page->heap_index ||
                   heap_open(item->store, item->snapshot, HEAP_OBJECTS, &other, error)) &&
                  write_sites(json, NULL, 0, other ? other : page->heap, error);
        json_put(json, "}");
        heap_close(other);
        return ok;
    }
    return true;
}

static bool write_allocations(struct json *json, const struct page *page,
                              const struct leak_input *item, struct error *error)
{
    int64_t recording_id = item->snapshot->recording_id;
    json_text(json, "{\"file\":", html_file_name(page->input, item));
    json_put(json, ",\"recording\":%" PRId64, recording_id);
    bool ok = write_flames(json, item->store, recording_id, error) &&
              write_sites(json, item->store, recording_id, NULL, error) &&
              write_survivors(json, page, item, error);
    json_put(json, "}");
    return ok;
}

bool html_allocations(struct json *json, struct page *page, struct error *error)
{
    const struct store *asked = NULL;
    int64_t found = 0;
    for (size_t i = page->input->count; i--;) {
        const struct leak_input *item = &page->input->items[i];
        int64_t own = item->snapshot->recording_id;
        if ((asked != item->store || found > own) &&
            !allocation_recording(item->store, own, &found, error))
            return false;
        asked = item->store;
        if (found == own)
            return write_allocations(json, page, item, error);
    }
    json_put(json, "null");
    return true;
}
