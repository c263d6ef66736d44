/* The stacks of `heapdb async`. */
#include <inttypes.h>

#include "analysis/async_graph.h"
#include "report/async_report.h"
#include "report/page/html_data.h"

enum { MAX_STACKS = 200, MAX_STEPS = 100 };

static void write_stack(struct json *json, const char *before, const struct async_stack *stack)
{
    json_put(json, "%s{\"count\":%" PRIu64 ",\"bytes\":%" PRId64, before, stack->count,
             stack->bytes);
    json_shared_text(json, ",\"waitsOn\":", async_awaited_text(stack).text);
    json_shared_text(json,
                     ",\"awaitedClass\":", stack->awaited_count ? stack->awaited->name : NULL);
    json_put(json, ",\"stepCount\":%zu,\"steps\":[", stack->step_count);
    for (size_t i = 0; i < stack->step_count && i < MAX_STEPS; i++) {
        json_shared_text(json, i ? ",[" : "[", async_step_text(&stack->steps[i]).text);
        json_shared_text(json, ",", stack->steps[i].name);
        json_put(json, ",%" PRIu64 "]", stack->steps[i].count);
    }
    json_put(json, "]}");
}

static void write_stacks(struct json *json, const struct heap *heap,
                         const struct async_stacks *stacks)
{
    int64_t bytes = 0;
    for (size_t i = 0; i < stacks->count; i++)
        bytes += stacks->items[i].bytes;
    json_put(json, "{\"calls\":%" PRIu64 ",\"bytes\":%" PRId64 ",\"total\":%zu,\"gaps\":[",
             stacks->call_count, bytes, stacks->count);
    const char *gaps[ASYNC_MAX_GAPS];
    for (size_t i = 0, count = async_gaps(heap, gaps); i < count; i++)
        json_text(json, i ? "," : "", gaps[i]);
    json_put(json, "],\"stacks\":[");
    size_t end = json->size + SHARE_OF_ASYNC;
    for (size_t i = 0; i < stacks->count && i < MAX_STACKS; i++) {
        struct json_mark mark = json_mark(json);
        write_stack(json, i ? "," : "", &stacks->items[i]);
        if (!json_keep_within(json, mark, end))
            break;
    }
    json_put(json, "]}");
}

/* The references take more memory than all else on the page, and only calls need them. */
static bool may_have_calls(const struct heap *heap)
{
    for (uint32_t id = 1; id < class_catalog_limit(heap->catalog); id++)
        if (class_is_async_frame(heap, id))
            return true;
    return false;
}

bool html_async(struct json *json, struct page *page, struct error *error)
{
    const struct heap *heap = page->heap;
    if (!heap) {
        json_put(json, "null");
        return true;
    }
    struct graph graph = {0};
    struct async_stacks stacks = {0};
    bool ok = !may_have_calls(heap)
                  ? heap_load_calls(heap, error)
                  : graph_load(heap->store, &heap->snapshot, &graph, error) &&
                        async_stacks_find(heap, &graph, NULL, NULL, MAX_STACKS, &stacks, error);
    graph_free(&graph);
    if (ok)
        write_stacks(json, heap, &stacks);
    async_stacks_free(&stacks);
    return ok;
}
