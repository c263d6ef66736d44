/* The frames of the icicle and the flame graph. */
#include <inttypes.h>
#include <stdlib.h>

#include "report/page/html_data.h"

/* A frame is worth looking for if it is about a pixel wide after zooming in a hundred times. */
enum { SMALLEST_PART = 100000 };

/* `places` gets where each frame stands in the page's list. */
static void write_frames(struct json *json, const struct page_frame *frames, size_t count,
                         uint64_t min_bytes, uint32_t *places)
{
    size_t end = json->size + SHARE_OF_A_TREE;
    uint32_t written = 0;
    json_put(json, ",\"frames\":[");
    for (size_t i = 0; i < count && json->size <= end; i++) {
        const struct page_frame *frame = &frames[i];
        if (i > 0 && (uint64_t)frame->bytes < min_bytes)
            continue;
        json_put(json, "%s[%" PRIu32, i ? "," : "", places[frame->parent]);
        json_shared_text(json, ",", frame->name);
        json_shared_text(json, ",", frame->field);
        json_put(json, ",%d,%" PRId64 ",%" PRId64 ",%" PRId64 ",%zu]", frame->is_class,
                 frame->bytes, frame->own_bytes, frame->count, frame->child_count);
        places[i] = written++;
    }
    json_put(json, "]");
}

bool html_frames(struct json *json, const struct page_frame *frames, size_t count,
                 struct error *error)
{
    uint32_t *places = calloc(count, sizeof *places);
    if (!places)
        return error_no_memory(error);
    struct json_mark mark = json_mark(json);
    uint64_t min_bytes = (uint64_t)frames->bytes / SMALLEST_PART + 1;
    do {
        write_frames(json, frames, count, min_bytes, places);
        min_bytes += min_bytes / 2 + 1;
    } while (!json_keep_within(json, mark, mark.size + SHARE_OF_A_TREE));
    free(places);
    return true;
}
