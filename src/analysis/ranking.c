#include "analysis/ranking.h"

#include <stdlib.h>

#include "base/array.h"

enum { BATCH = 64 };

static int heaviest_first(const void *left, const void *right)
{
    const struct ranked *a = left, *b = right;
    if (a->weight != b->weight)
        return a->weight > b->weight ? -1 : 1;
    return (a->id > b->id) - (a->id < b->id);
}

void ranking_settle(struct ranking *ranking)
{
    if (ranking->count > 1)
        qsort(ranking->items, ranking->count, sizeof *ranking->items, heaviest_first);
    if (ranking->count > ranking->top) {
        ranking->count = ranking->top;
        ranking->floor = ranking->top ? ranking->items[ranking->top - 1].weight : UINT64_MAX;
    }
}

bool ranking_offer(struct ranking *ranking, uint32_t id, uint64_t weight, struct error *error)
{
    ranking->offered++;
    if (weight < ranking->floor)
        return true;
    struct ranked item = {.weight = weight, .id = id};
    if (ranking->floor &&
        heaviest_first(&item, &ranking->items[ranking->top - (ranking->top > 0)]) > 0)
        return true;
    if (!array_reserve(&ranking->items, &ranking->capacity, ranking->count + 1, error))
        return false;
    ranking->items[ranking->count++] = item;
    if (ranking->count > BATCH && (ranking->count - BATCH) / 2 > ranking->top)
        ranking_settle(ranking);
    return true;
}
