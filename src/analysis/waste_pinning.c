/* Objects under pinned handles in the part of the heap that is compacted, by class and generation.
 * Large objects and those of the pinned heap stay where they are anyway. */
#include <stdlib.h>
#include <string.h>

#include "analysis/ranking.h"
#include "analysis/waste_search.h"

enum { GENERATIONS = GENERATION_UNKNOWN + 1 };

/* `tallies` has one for each generation of each class. */
static bool tally_pinned(struct waste_search *search, struct waste_tally *tallies)
{
    const struct heap *heap = search->heap;
    uint32_t previous = 0; /* the pinned handles of one object follow each other */
    for (const struct root *root = heap->roots; root < heap->roots + heap->root_count; root++) {
        struct object object;
        if (root->kind != ROOT_PINNED || root->object_id == previous)
            continue;
        previous = root->object_id;
        if (!object_reader_get(heap->reader, root->object_id, &object, search->error))
            return false;
        if (object.space != SPACE_SMALL)
            continue;
        struct waste_tally *tally = &tallies[object.class_id * GENERATIONS + object.generation];
        tally->bytes += object.size;
        if (tally->count++ == 0 || object.size > heap_size_of(heap, tally->example))
            tally->example = root->object_id;
    }
    return true;
}

static bool add_largest(struct waste_search *search, const struct waste_tally *tallies,
                        uint32_t count)
{
    struct waste_list *list = search->list;
    struct ranking ranking = {.top = search->top};
    bool ok = true;
    for (uint32_t i = 0; ok && i < count; i++) {
        list->bytes += tallies[i].bytes;
        if (tallies[i].count > 0 && tallies[i].bytes >= search->min_bytes)
            ok = ranking_offer(&ranking, i, tallies[i].bytes, search->error);
    }
    ranking_settle(&ranking);
    for (size_t i = 0; ok && i < ranking.count; i++) {
        uint32_t place = ranking.items[i].id;
        const char *class = heap_class_name(search->heap, place / GENERATIONS);
        ok = waste_add(search, &tallies[place], class, strlen(class));
        if (ok)
            list->items[list->count - 1].generation = place % GENERATIONS;
    }
    free(ranking.items);
    return ok;
}

bool waste_find_pinning(struct waste_search *search)
{
    const struct snapshot *snapshot = &search->heap->snapshot;
    if (strcmp(snapshot->method, "import") == 0)
        search->list->unknown = WASTE_LACKS_PLACES;
    else if (!snapshot->has_all_roots && !search->is_mono) /* Mono always gives its handles */
        search->list->unknown = WASTE_LACKS_ROOTS;
    if (search->list->unknown)
        return true;
    uint32_t count = class_catalog_limit(search->heap->catalog) * GENERATIONS;
    struct waste_tally *tallies = memory_array(count, sizeof *tallies);
    bool ok = tallies ? tally_pinned(search, tallies) && add_largest(search, tallies, count)
                      : error_no_memory(search->error);
    free(tallies);
    return ok;
}
