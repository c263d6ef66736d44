#include "agent/coreclr/snapshot/census.h"

#define ALWAYS_INLINE static inline __attribute__((always_inline))

void census_settle(struct census *census, struct known_class *entry)
{
    if (!entry->count)
        return;
    census->book(census, census_number(census, entry), (struct tally){entry->count, entry->bytes});
    entry->count = 0;
    entry->bytes = 0;
}

void census_settle_all(struct census *census)
{
    for (struct known_class *entry = census->entries, *end = entry + census->size; entry < end;
         entry++)
        census_settle(census, entry);
}

void census_settle_and_forget(struct census *census)
{
    for (struct known_class *entry = census->entries, *end = entry + census->size; entry < end;
         entry++) {
        census_settle(census, entry);
        entry->key = 0;
    }
}

struct known_class *census_learn(struct census *census, const struct method_table *class,
                                 uint32_t number)
{
    struct known_class *entry = census_entry(census, (uintptr_t) class);
    if (class->base_size > UINT16_MAX)
        return NULL;
    census_settle(census, entry);
    census->numbers[entry - census->entries] = number;
    *entry = (struct known_class){.key = (uintptr_t) class | MARK_BITS,
                                  .base_size = (uint16_t) class->base_size,
                                  .element_size = (uint16_t)class_element_size(class)};
    return entry;
}

/* No object starts this near to a span's end, so a lane that has lost its way reads nothing past
 * it. */
enum { TAIL_SIZE = MIN_OBJECT_SIZE - sizeof(uintptr_t) };

struct lane {
    uintptr_t object, tail;
};

static bool has_arrived(const struct lane *lane)
{
    return lane->object == lane->tail + TAIL_SIZE;
}

ALWAYS_INLINE uintptr_t count_object(struct census cache, const struct census_guide *guide,
                                     uintptr_t object)
{
    uintptr_t class = word_at(object);
    struct known_class *entry = census_entry(&cache, class);
    prefetch_objects_after(object);
    if (unlikely(!known_class_serves(entry, class)))
        return guide->count_slowly(guide->context, object);
    return known_class_count(entry, object);
}

/* Until one of them runs out. */
ALWAYS_INLINE void run_lanes(struct census cache, const struct census_guide *guide,
                             struct lane lanes[CENSUS_LANE_COUNT])
{
    uintptr_t a = lanes[0].object, b = lanes[1].object, c = lanes[2].object, d = lanes[3].object;
    while (a < lanes[0].tail && b < lanes[1].tail && c < lanes[2].tail && d < lanes[3].tail) {
        a = count_object(cache, guide, a);
        b = count_object(cache, guide, b);
        c = count_object(cache, guide, c);
        d = count_object(cache, guide, d);
    }
    lanes[0].object = a, lanes[1].object = b, lanes[2].object = c, lanes[3].object = d;
}

/* Gives each lane that has run out the next span. False when one stays empty, or is lost. */
static bool fill_lanes(const struct census_guide *guide, struct lane lanes[CENSUS_LANE_COUNT])
{
    for (struct lane *lane = lanes; lane < lanes + CENSUS_LANE_COUNT; lane++) {
        struct span span;
        if (lane->object < lane->tail)
            continue;
        if (!has_arrived(lane) || !guide->next_span(guide->context, &span))
            return false;
        *lane = (struct lane){span.start, span.end - TAIL_SIZE};
    }
    return true;
}

ALWAYS_INLINE bool count_spans(struct census cache, const struct census_guide *guide)
{
    struct lane lanes[CENSUS_LANE_COUNT];
    for (size_t i = 0; i < CENSUS_LANE_COUNT; i++)
        lanes[i] = (struct lane){.object = TAIL_SIZE};
    while (fill_lanes(guide, lanes))
        run_lanes(cache, guide, lanes);
    for (size_t i = 0; i < CENSUS_LANE_COUNT; i++)
        if (lanes[i].object >= lanes[i].tail && !has_arrived(&lanes[i]))
            return false;
    for (size_t i = 0; i < CENSUS_LANE_COUNT; i++) {
        struct lane lane = lanes[i];
        while (lane.object < lane.tail)
            lane.object = count_object(cache, guide, lane.object);
        if (!has_arrived(&lane))
            return false;
    }
    return true;
}

/* The loops are compiled once for each size, and keep the entries' address in a register. */
bool census_count(struct census *census, const struct census_guide *guide)
{
    if (census->size == CACHE_SMALL)
        return count_spans((struct census){.entries = census->entries, .size = CACHE_SMALL}, guide);
    return count_spans((struct census){.entries = census->entries, .size = CACHE_LARGE}, guide);
}
