#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "report/page/html_data.h"

static int interest_of(const struct snapshot *snapshot)
{
    return 4 * (*snapshot->label != '\0') + 2 * snapshot->is_full + snapshot->after_full_gc;
}

size_t html_thin(const struct html_input *input, size_t *indexes, size_t count, size_t limit)
{
    if (count <= limit)
        return count;
    size_t inner = count - 2, stretches = limit - 2;
    for (size_t stretch = 0; stretch < stretches; stretch++) {
        size_t best = 1 + stretch * inner / stretches, end = 1 + (stretch + 1) * inner / stretches;
        for (size_t i = best + 1; i < end; i++)
            if (interest_of(input->items[indexes[i]].snapshot) >
                interest_of(input->items[indexes[best]].snapshot))
                best = i;
        indexes[1 + stretch] = indexes[best];
    }
    indexes[limit - 1] = indexes[count - 1];
    return limit;
}

static int64_t milliseconds_of(const struct html_input *input, size_t index)
{
    return input->unix_ns[index] / 1000000;
}

const char *html_file_name(const struct html_input *input, const struct leak_input *item)
{
    return input->needs_folders ? store_path(item->store) : basename(store_path(item->store));
}

void html_snapshot(struct json *json, const char *before, const struct html_input *input,
                   size_t index)
{
    const struct snapshot *snapshot = input->items[index].snapshot;
    json_put(json, "%s{\"place\":%zu", before, index);
    json_measured(json, ",\"id\":", snapshot->snapshot_id);
    json_shared_text(json, ",\"file\":", html_file_name(input, &input->items[index]));
    json_text(json, ",\"label\":", snapshot->label);
    json_shared_text(json, ",\"note\":", snapshot->note);
    json_measured(json, ",\"count\":", snapshot->object_count);
    json_measured(json, ",\"bytes\":", snapshot->total_bytes);
    json_measured(json, ",\"process\":", snapshot->working_set_bytes);
    json_measured(json, ",\"pause\":", snapshot->pause_ns);
    json_put(json, ",\"hasAllRoots\":%d,\"isImported\":%d", snapshot->has_all_roots,
             strcmp(snapshot->trigger, "import") == 0);
    json_put(json, ",\"time\":%" PRId64 ",\"afterGc\":%d,\"hasFreed\":%d,\"isEstimate\":%d}",
             milliseconds_of(input, index), snapshot->after_full_gc, snapshot->has_freed,
             snapshot->is_estimate);
}

bool html_timeline(struct json *json, struct page *page, struct error *error)
{
    const struct html_input *input = page->input;
    size_t *indexes = calloc(input->count, sizeof *indexes);
    if (!indexes)
        return error_no_memory(error);
    for (size_t i = 0; i < input->count; i++)
        indexes[i] = i;
    size_t count = html_thin(input, indexes, input->count, MAX_TIMELINE_POINTS), label_size = 0;
    size_t total = input->items->snapshot->snapshot_id == UNMEASURED ? 0 : input->count;
    json_put(json, "{\"total\":%zu,\"points\":[", total);
    for (size_t i = 0; i < count; i++) {
        const struct snapshot *snapshot = input->items[indexes[i]].snapshot;
        json_put(json, "%s[%" PRId64, i ? "," : "", milliseconds_of(input, indexes[i]));
        json_shared_text(json, ",", html_file_name(input, &input->items[indexes[i]]));
        json_measured(json, ",", snapshot->snapshot_id);
        json_measured(json, ",", snapshot->total_bytes);
        json_measured(json, ",", snapshot->working_set_bytes);
        json_measured(json, ",", snapshot->freed_bytes);
        json_measured(json, ",", snapshot->pause_ns);
        json_put(json, ",%d", snapshot->after_full_gc);
        size_t start = json->size;
        if (*snapshot->label && label_size < SHARE_OF_LABELS)
            json_text(json, ",", snapshot->label);
        label_size += json->size - start;
        json_put(json, "]");
    }
    json_put(json, "],\"mayLackLabels\":%d}", label_size >= SHARE_OF_LABELS);
    free(indexes);
    return true;
}
