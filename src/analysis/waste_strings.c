/* Strings of one length and hash: all but one of them are waste. */
#include <stdlib.h>
#include <string.h>

#include "analysis/ranking.h"
#include "analysis/waste_search.h"
#include "base/array.h"

struct copy {
    uint64_t hash;
    uint32_t length, id;
};

struct copies {
    struct copy *items;
    size_t count, capacity;
};

static int by_value(const void *left, const void *right)
{
    const struct copy *a = left, *b = right;
    if (a->hash != b->hash)
        return a->hash < b->hash ? -1 : 1;
    return (a->length > b->length) - (a->length < b->length);
}

static bool read_copies(const struct heap *heap, struct copies *copies, struct error *error)
{
    for (size_t index = 0;; index++) {
        struct string_chunk chunk;
        if (!object_reader_strings(heap->reader, index, &chunk, error) ||
            !array_reserve(&copies->items, &copies->capacity, copies->count + chunk.count + 1,
                           error))
            return false;
        if (chunk.count == 0)
            return true;
        for (const struct string_value *s = chunk.strings; s < chunk.strings + chunk.count; s++)
            if (heap_is_alive(heap, s->object_id))
                copies->items[copies->count++] = (struct copy){s->hash, s->length, s->object_id};
    }
}

static size_t count_equal(const struct copies *copies, size_t first)
{
    size_t end = first + 1;
    while (end < copies->count && by_value(&copies->items[first], &copies->items[end]) == 0)
        end++;
    return end - first;
}

/* One of those copies that share the commonest shape of path. */
static uint32_t most_typical(struct waste_search *search, const struct copy *copies, size_t count)
{
    uint32_t typical = copies[0].id;
    uint64_t most = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t seen = ++search->tallies[search->shape_ids[copies[i].id]].count;
        if (seen > most) {
            most = seen;
            typical = copies[i].id;
        }
    }
    for (size_t i = 0; i < count; i++)
        search->tallies[search->shape_ids[copies[i].id]].count = 0;
    return typical;
}

bool waste_find_duplicate_strings(struct waste_search *search)
{
    const struct heap *heap = search->heap;
    if (!heap->snapshot.has_strings) {
        search->list->unknown = strcmp(heap->snapshot.method, "dump") == 0
                                    ? "string values are not stored; import with --strings"
                                    : "string values are not stored; collect with --strings";
        return true;
    }
    struct copies copies = {0};
    struct ranking ranking = {.top = search->top};
    bool ok = read_copies(heap, &copies, search->error);
    if (ok)
        qsort(copies.items, copies.count, sizeof *copies.items, by_value);
    for (size_t first = 0, count; ok && first < copies.count; first += count) {
        count = count_equal(&copies, first);
        uint64_t bytes = (count - 1) * heap_size_of(heap, copies.items[first].id);
        search->list->bytes += bytes;
        if (count > 1 && bytes >= search->min_bytes)
            ok = ranking_offer(&ranking, (uint32_t)first, bytes, search->error);
    }
    ranking_settle(&ranking);
    for (size_t i = 0; ok && i < ranking.count; i++) {
        size_t first = ranking.items[i].id, count = count_equal(&copies, first);
        struct waste_tally tally = {.bytes = ranking.items[i].weight,
                                    .count = count,
                                    .example = most_typical(search, &copies.items[first], count)};
        struct string_value string;
        ok = heap_string_of(heap, tally.example, &string, search->error) &&
             waste_add(search, &tally, string.text ? string.text : "", string.text_size);
    }
    free(ranking.items);
    free(copies.items);
    return ok;
}
