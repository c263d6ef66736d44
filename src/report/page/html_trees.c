/* The icicle and the flame graph: a list of names, and four numbers for each frame. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "formats/stack_sources.h"
#include "report/page/html_data.h"

/* A frame is worth looking for if it is about a pixel wide after zooming in a hundred times. */
enum { SMALLEST_PART = 100000 };

struct layout {
    const struct stack_tree *tree;
    int64_t *totals;       /* by frame, with all below it */
    uint32_t *frame_place; /* where a frame, and a name, stand in the page's lists */
    uint32_t *name_place;  /* plus one */
};

static void write_frames(struct json *json, const struct layout *layout, int64_t min_bytes)
{
    const struct stack_tree *tree = layout->tree;
    uint32_t frames = 0, names = 0;
    memset(layout->name_place, 0, tree->names.count * sizeof *layout->name_place);
    json_put(json, "\"bytes\":%" PRId64 ",\"names\":[", layout->totals[STACK_TOP]);
    for (size_t i = STACK_TOP + 1; i < tree->frame_count; i++) {
        uint32_t name = tree->frames[i].name;
        if (layout->totals[i] < min_bytes || layout->name_place[name])
            continue;
        json_text(json, names ? "," : "", stack_tree_text(tree, name));
        layout->name_place[name] = ++names;
    }
    json_put(json, "],\"frames\":[");
    for (size_t i = STACK_TOP + 1; i < tree->frame_count; i++) {
        const struct stack_frame *frame = &tree->frames[i];
        if (layout->totals[i] < min_bytes)
            continue;
        json_put(json, "%s%" PRIu32 ",%" PRIu32 ",%" PRId64 ",%" PRId64, frames ? "," : "",
                 layout->frame_place[frame->parent], layout->name_place[frame->name] - 1,
                 layout->totals[i], frame->count);
        layout->frame_place[i] = ++frames;
    }
    json_put(json, "]");
}

static bool write_tree(struct json *json, const struct stack_tree *tree, struct error *error)
{
    struct layout layout = {.tree = tree,
                            .totals = calloc(tree->frame_count + 1, sizeof(int64_t)),
                            .frame_place = calloc(tree->frame_count + 1, sizeof(uint32_t)),
                            .name_place = calloc(tree->names.count + 1, sizeof(uint32_t))};
    bool ok = (layout.totals && layout.frame_place && layout.name_place) || error_no_memory(error);
    for (size_t i = tree->frame_count; ok && i-- > STACK_TOP + 1;) {
        layout.totals[i] += tree->frames[i].bytes;
        layout.totals[tree->frames[i].parent] += layout.totals[i];
    }
    if (ok) {
        int64_t min_bytes = layout.totals[STACK_TOP] / SMALLEST_PART + 1;
        for (;; min_bytes *= 2) {
            struct json trial = {0};
            write_frames(&trial, &layout, min_bytes);
            if (trial.size <= SHARE_OF_A_TREE || min_bytes > INT64_MAX / 2)
                break;
        }
        write_frames(json, &layout, min_bytes);
    }
    free(layout.totals);
    free(layout.frame_place);
    free(layout.name_place);
    return ok;
}

bool html_retained(struct json *json, const struct html_input *input, struct error *error)
{
    size_t end = input->count;
    while (end && !input->items[end - 1].snapshot->is_full)
        end--;
    if (!end) {
        json_put(json, "null");
        return true;
    }
    const struct leak_input *item = &input->items[end - 1];
    int64_t total = item->snapshot->is_estimate ? 0 : item->snapshot->total_bytes;
    struct stack_tree tree = {0};
    json_put(json, "{\"snapshot\":");
    html_snapshot(json, input, end - 1);
    json_put(json, ",");
    bool ok = retained_stacks(item->store, item->snapshot, (uint64_t)(total / SMALLEST_PART), &tree,
                              error) &&
              write_tree(json, &tree, error);
    json_put(json, "}");
    stack_tree_free(&tree);
    return ok;
}

static bool write_allocations(struct json *json, struct store *store, int64_t recording_id,
                              struct error *error)
{
    struct stack_tree tree = {0};
    bool ok = allocation_stacks(store, recording_id, (struct stack_detail){0}, &tree, error);
    json_put(json, "{\"isEstimate\":%d,\"lost\":%" PRId64 ",", tree.is_estimate, tree.lost_bytes);
    ok = ok && write_tree(json, &tree, error);
    json_put(json, "}");
    stack_tree_free(&tree);
    return ok;
}

bool html_allocations(struct json *json, const struct html_input *input, struct error *error)
{
    const struct store *asked = NULL;
    int64_t found = 0;
    for (size_t i = input->count; i--;) {
        const struct leak_input *item = &input->items[i];
        int64_t own = item->snapshot->recording_id;
        if ((asked != item->store || found > own) &&
            !allocation_recording(item->store, own, &found, error))
            return false;
        asked = item->store;
        if (found == own)
            return write_allocations(json, item->store, own, error);
    }
    json_put(json, "null");
    return true;
}
