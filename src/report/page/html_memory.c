/* The resident memory by part, through time. */
#include <inttypes.h>
#include <stdlib.h>

#include "report/memory_lines.h"
#include "report/page/html_data.h"

struct point {
    size_t index; /* in the input */
    int64_t parts[MEMORY_PART_COUNT];
};

struct chart {
    size_t total; /* of the snapshots that have parts */
    struct point points[MAX_MEMORY_POINTS];
    size_t count;
    bool is_unsplit; /* some point does not tell malloc's used from its free */
    bool is_measured[MEMORY_PART_COUNT];
};

static bool add_point(struct chart *chart, const struct html_input *input, size_t index,
                      struct error *error)
{
    const struct leak_input *item = &input->items[index];
    struct process_memory memory;
    if (!snapshot_memory_unless_dropped(item->store, item->snapshot->snapshot_id, &memory, error))
        return false;
    if (process_memory_total(&memory) != UNMEASURED) {
        struct point *point = &chart->points[chart->count++];
        point->index = index;
        for (enum memory_part part = 0; part < MEMORY_PART_COUNT; part++) {
            point->parts[part] = process_memory_part(&memory, part);
            chart->is_measured[part] |= point->parts[part] != UNMEASURED;
        }
        chart->is_unsplit |= memory.parts[MEMORY_MALLOC] != UNMEASURED;
    }
    process_memory_clear(&memory);
    return true;
}

static bool load_chart(struct chart *chart, const struct html_input *input, struct error *error)
{
    size_t *indexes = calloc(input->count, sizeof *indexes);
    if (!indexes)
        return error_no_memory(error);
    for (size_t i = 0; i < input->count; i++)
        if (input->items[i].snapshot->has_parts)
            indexes[chart->total++] = i;
    size_t count = html_thin(input, indexes, chart->total, MAX_MEMORY_POINTS);
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = add_point(chart, input, indexes[i], error);
    free(indexes);
    return ok;
}

static void write_chart(struct json *json, const struct chart *chart,
                        const struct html_input *input)
{
    json_put(json, "{\"total\":%zu,\"snapshots\":[", chart->total);
    for (size_t i = 0; i < chart->count; i++) {
        size_t index = chart->points[i].index;
        json_put(json, "%s[%zu,%" PRId64, i ? "," : "", index, input->unix_ns[index] / 1000000);
        json_shared_text(json, ",", html_file_name(input, &input->items[index]));
        json_put(json, ",%" PRId64 "]", input->items[index].snapshot->snapshot_id);
    }
    json_put(json, "],\"parts\":[");
    const char *opening = "{\"name\":";
    for (enum memory_part part = 0; part < MEMORY_PART_COUNT; part++) {
        if (!chart->is_measured[part] || !memory_part_is_shown(part, !chart->is_unsplit))
            continue;
        json_text(json, opening, memory_part_name(part));
        json_text(json, ",\"meaning\":", memory_part_meaning(part));
        for (size_t i = 0; i < chart->count; i++)
            json_measured(json, i ? "," : ",\"bytes\":[", chart->points[i].parts[part]);
        json_put(json, "]}");
        opening = ",{\"name\":";
    }
    json_put(json, "]}");
}

bool html_memory(struct json *json, struct page *page, struct error *error)
{
    const struct html_input *input = page->input;
    struct chart *chart = calloc(1, sizeof *chart);
    bool ok = chart ? load_chart(chart, input, error) : error_no_memory(error);
    if (ok)
        write_chart(json, chart, input);
    free(chart);
    return ok;
}
