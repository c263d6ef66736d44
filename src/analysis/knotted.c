#include "analysis/knotted.h"

#include "analysis/semi_nca.h"

enum {
    WINDOW = 4096, /* objects in a row */
    WINDOW_STEP = 32 * WINDOW,
    OBJECTS_PER_LINE = 16, /* in a cache line of the search's arrays */
    RECENT_LINES = 1024,
};

struct sample {
    uint64_t objects, refs;
    uint64_t junctions; /* objects with a referrer in their window that is not on their path */
    uint64_t far_refs;  /* those that lead to a line that no recent one led to */
};

static void sample_window(const struct graph *graph, const uint64_t *is_taken, uint32_t first_id,
                          struct sample *sample)
{
    bool is_junction[WINDOW] = {0};
    uint32_t lines[RECENT_LINES] = {0};
    uint32_t first = graph->first_ref[first_id], end = graph->first_ref[first_id + WINDOW];
    sample->objects += WINDOW;
    sample->refs += end - first;
    for (uint32_t ref = first; ref < end; ref++) {
        uint32_t place = graph->targets[ref] - first_id;
        uint32_t line = graph->targets[ref] / OBJECTS_PER_LINE;
        sample->far_refs += lines[line % RECENT_LINES] != line;
        lines[line % RECENT_LINES] = line;
        if (place < WINDOW && !bits_get(is_taken, ref)) {
            sample->junctions += !is_junction[place];
            is_junction[place] = true;
        }
    }
}

bool knotted_is_likely(const struct graph *graph, const struct path_choices *choices)
{
    /* Up to 2.5 references an object, the rounds are always tried, as they take less memory. */
    if (2 * (uint64_t)graph->ref_count <= 5 * (uint64_t)graph->object_count)
        return false;
    struct sample sample = {0};
    for (uint64_t id = 1; id + WINDOW <= graph->object_count; id += WINDOW_STEP)
        sample_window(graph, choices->is_ref_taken, (uint32_t)id, &sample);
    return sample.junctions > sample.objects / 3 && sample.far_refs < sample.refs / 4;
}

static bool list_starts(const struct root *roots, size_t root_count, const uint64_t *is_topmost,
                        uint32_t object_count, struct id_list *starts, struct error *error)
{
    for (const struct root *root = roots; root < roots + root_count; root++)
        if (!id_list_add(&starts[root->is_conservative ? PART_CONSERVATIVE : PART_PRECISE],
                         root->object_id, error))
            return false;
    for (uint32_t id = 0; bits_advance(is_topmost, object_count, &id);)
        if (!id_list_add(&starts[PART_UNREACHED], id, error))
            return false;
    return true;
}

bool knotted_find_dominators(struct graph *graph, const struct root *roots, size_t root_count,
                             const struct path_choices *choices, uint32_t **dominators,
                             struct error *error)
{
    struct id_list starts[PART_UNREACHED + 1] = {0};
    uint64_t count = graph->object_count, refs = graph->ref_count;
    bool ok =
        list_starts(roots, root_count, choices->is_topmost, graph->object_count, starts, error) &&
        memory_plan(SEMI_NCA_BYTES_PER_OBJECT * count + SEMI_NCA_BYTES_PER_REF * refs, count,
                    error) &&
        ((*dominators = semi_nca_solve(graph, starts, COUNT_OF(starts))) || error_no_memory(error));
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        free(starts[i].ids);
    return ok;
}
