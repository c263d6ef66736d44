#include "analysis/shelf.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/memory.h"

struct place {
    struct shelf_item item;
    struct cache_draft *draft;
    struct cache_entry *entry;
};

struct shelf {
    const struct store *store;
    const struct snapshot *snapshot;
    struct workers *workers; /* only while there are drafts */
    bool has_room;
    struct place places[SHELF_MOST_ITEMS];
    size_t place_count;
};

static void *array_of(const struct shelf_part *part)
{
    void *array;
    memcpy(&array, part->pointer, sizeof array);
    return array;
}

static void point_to(const struct shelf_part *part, const void *array)
{
    memcpy(part->pointer, &array, sizeof array);
}

static size_t count_parts(const struct shelf_item *item)
{
    size_t count = 0;
    while (count < SHELF_MOST_PARTS && item->parts[count].pointer)
        count++;
    return count;
}

struct shelf *shelf_open(const struct store *store, const struct snapshot *snapshot)
{
    struct shelf *shelf = calloc(1, sizeof *shelf);
    if (shelf) {
        shelf->store = store;
        shelf->snapshot = snapshot;
    }
    return shelf;
}

void shelf_return_last(struct shelf *shelf)
{
    struct place *place = &shelf->places[--shelf->place_count];
    for (size_t i = 0; place->entry && i < count_parts(&place->item); i++)
        point_to(&place->item.parts[i], NULL);
    cache_close(place->entry);
}

void shelf_close(struct shelf *shelf)
{
    shelf_settle(shelf);
    while (shelf && shelf->place_count > 0)
        shelf_return_last(shelf);
    free(shelf);
}

static bool fetch_one(struct shelf *shelf, const struct shelf_item *item)
{
    if (shelf->place_count == SHELF_MOST_ITEMS)
        return false;
    struct cache_part found[SHELF_MOST_PARTS];
    size_t count = count_parts(item);
    struct cache_entry *entry = cache_open(shelf->snapshot, item->kind, found, count);
    bool fits = entry;
    for (size_t i = 0; fits && i < count; i++)
        fits = item->parts[i].found_count ||
               found[i].size == item->parts[i].count * item->parts[i].item_size;
    if (!fits) {
        cache_close(entry);
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        point_to(&item->parts[i], found[i].data);
        if (item->parts[i].found_count)
            *item->parts[i].found_count = found[i].size / item->parts[i].item_size;
    }
    shelf->places[shelf->place_count++] = (struct place){.item = *item, .entry = entry};
    return true;
}

bool shelf_fetch(struct shelf *shelf, const struct shelf_item *items, size_t count)
{
    size_t fetched = 0;
    while (fetched < count && fetch_one(shelf, &items[fetched]))
        fetched++;
    for (size_t i = 0; fetched < count && i < fetched; i++)
        shelf_return_last(shelf);
    return fetched == count;
}

void shelf_make_room(struct shelf *shelf, uint64_t bytes)
{
    shelf->has_room = cache_make_room(shelf->store, bytes);
}

void shelf_put(struct shelf *shelf, struct shelf_item item)
{
    if (!shelf->has_room || shelf->place_count == SHELF_MOST_ITEMS)
        return;
    struct cache_part parts[SHELF_MOST_PARTS];
    size_t count = count_parts(&item);
    for (size_t i = 0; i < count; i++)
        parts[i] = (struct cache_part){array_of(&item.parts[i]),
                                       item.parts[i].count * item.parts[i].item_size};
    if (!shelf->workers && shelf->snapshot->stored_object_count >= FEWEST_OBJECTS_OF_A_LARGE_HEAP)
        shelf->workers = workers_start(workers_thread_count() > 1 ? 2 : 1);
    struct cache_draft *draft =
        cache_draft_begin(shelf->snapshot, item.kind, parts, count, shelf->workers);
    if (draft)
        shelf->places[shelf->place_count++] = (struct place){.item = item, .draft = draft};
}

static void settle(struct place *place)
{
    struct cache_part saved[SHELF_MOST_PARTS];
    place->entry = cache_draft_end(place->draft, saved);
    place->draft = NULL;
    for (size_t i = 0; place->entry && i < count_parts(&place->item); i++) {
        memory_large_free(array_of(&place->item.parts[i]));
        point_to(&place->item.parts[i], saved[i].data);
    }
}

void shelf_settle(struct shelf *shelf)
{
    if (!shelf)
        return;
    /* Writers of one file wait for each other, and the helper starts with the oldest. */
    for (size_t i = shelf->place_count; i-- > 0;)
        if (shelf->places[i].draft)
            cache_draft_write_rest(shelf->places[i].draft);
    for (size_t i = 0; i < shelf->place_count; i++)
        if (shelf->places[i].draft)
            settle(&shelf->places[i]);
    workers_stop(shelf->workers);
    shelf->workers = NULL;
    shelf_release(shelf);
}

void shelf_release(const struct shelf *shelf)
{
    for (size_t i = 0; shelf && i < shelf->place_count; i++)
        cache_release(shelf->places[i].entry);
}

size_t shelf_count(const struct shelf *shelf)
{
    size_t count = 0;
    for (size_t i = 0; i < shelf->place_count; i++)
        count += shelf->places[i].entry != NULL;
    return count;
}
