#include "agent/coreclr/collections/counter.h"

#include "agent/coreclr/host/own_objects.h"
#include "agent/coreclr/snapshot/api_visit.h"

#define ALWAYS_INLINE static inline __attribute__((always_inline))

enum { SLOT_COUNT = 1 << COUNTER_SLOT_BITS, MARK_BITS = 7 };
enum { BYTES_IN_A_TURN = 256 << 10, TURNS_BETWEEN_CLOCK_READS = 8 };

const char counter_is_late[] = WIRE_NOTE_PAUSE_LIMIT;
static const char unknown_layout[] = "this runtime's heap is not laid out as heapdb knows it";

void counter_begin(struct counter *counter, struct ledger *ledger, struct booking booking,
                   struct com_object *info)
{
    counter->ledger = ledger;
    counter->booking = booking;
    counter->info = info;
    counter->failure = NULL;
    counter->object_count = counter->span_bytes = 0;
    counter->deadline_ns = UINT64_MAX;
}

static void empty_slot(struct counter *counter, struct counter_slot *slot)
{
    uint32_t number = counter->numbers[slot - counter->slots];
    if (slot->key && number) {
        ledger_book(counter->ledger, number, counter->booking, slot->tally);
        counter->object_count += slot->tally.count;
    } else {
        counter->span_bytes -= slot->tally.bytes;
    }
    *slot = (struct counter_slot){0};
}

const char *counter_end(struct counter *counter)
{
    for (struct counter_slot *slot = counter->slots; slot < counter->slots + SLOT_COUNT; slot++)
        if (slot->key)
            empty_slot(counter, slot);
    return counter->failure;
}

/* The API answers only at some moments of a collection; a class stays unchecked until one. */
static bool layout_agrees(struct counter *counter, uintptr_t object, uint32_t number)
{
    atomic_bool *is_checked = &counter->ledger->accounts[number].is_layout_checked;
    uintptr_t class = 0;
    uint64_t size = 0;
    if (!counter->info || atomic_load(is_checked) ||
        !api_read_object(counter->info, object, &class, &size))
        return true;
    bool agrees = class == (uintptr_t)object_class(object) &&
                  reported_size(size) == reported_size(object_size(object, object_class(object)));
    atomic_store(is_checked, agrees);
    return agrees;
}

static __attribute__((noinline, cold)) bool fill_slot(struct counter *counter,
                                                      struct counter_slot *slot, uintptr_t object)
{
    const struct method_table *class = object_class(object);
    uint32_t number = 0;
    empty_slot(counter, slot);
    if (!class) {
        counter->failure = unknown_layout;
    } else if (!class_is_free_space(class)) {
        number = class_table_number(counter->ledger->classes, (uintptr_t) class);
        if (!number)
            counter->failure = "the recording has met more classes than it can hold";
        else if (!layout_agrees(counter, object, number))
            counter->failure = unknown_layout;
    }
    if (!class || counter->failure)
        return false;
    counter->numbers[slot - counter->slots] = number;
    *slot = (struct counter_slot){.key = (uintptr_t) class | MARK_BITS,
                                  .base_size = class->base_size,
                                  .element_size = class_element_size(class)};
    return true;
}

ALWAYS_INLINE uintptr_t count_object(struct counter *counter, uintptr_t object)
{
    uintptr_t key = word_at(object) | MARK_BITS;
    struct counter_slot *slot =
        &counter->slots[(key * UINT64_C(0x9e3779b97f4a7c15)) >> (64 - COUNTER_SLOT_BITS)];
    prefetch_objects_after(object);
    if (unlikely(slot->key != key) && !fill_slot(counter, slot, object))
        return UINTPTR_MAX;
    uint64_t size = reported_size(slot->base_size +
                                  (uint64_t)slot->element_size * object_element_count(object));
    slot->tally.count++;
    slot->tally.bytes += size;
    return object + object_stride(size);
}

uintptr_t counter_add_object(struct counter *counter, uintptr_t object)
{
    return count_object(counter, object);
}

void counter_check_end(struct counter *counter, struct span rest)
{
    if (rest.start != rest.end && !counter->failure)
        counter->failure = unknown_layout;
}

/* Returns how far to count a span before asking again. */
static uintptr_t begin_turn(struct counter *counter, struct span span)
{
    if (++counter->turns % TURNS_BETWEEN_CLOCK_READS == 0 && counter->deadline_ns != UINT64_MAX &&
        agent_now() > counter->deadline_ns)
        counter->failure = counter_is_late;
    return span.end - span.start > BYTES_IN_A_TURN ? span.start + BYTES_IN_A_TURN : span.end;
}

static void count_to_end(struct counter *counter, struct span span)
{
    while (span.start < span.end && !counter->failure)
        for (uintptr_t end = begin_turn(counter, span); span.start < end;)
            span.start = count_object(counter, span.start);
    counter_check_end(counter, span);
}

void counter_add_span(struct counter *counter, struct span span)
{
    counter->span_bytes += span.end - span.start;
    count_to_end(counter, span);
}

/* Finding an object's end takes three loads and a product, each waiting for the one before. Going
 * through several spans in step lets the processor overlap those waits. */
enum { LANE_COUNT = 4 };

static void run_lanes(struct counter *counter, struct span lanes[LANE_COUNT])
{
    uintptr_t a = lanes[0].start, b = lanes[1].start, c = lanes[2].start, d = lanes[3].start;
    uintptr_t a_end = begin_turn(counter, lanes[0]);
    while (a < a_end && b < lanes[1].end && c < lanes[2].end && d < lanes[3].end) {
        a = count_object(counter, a);
        b = count_object(counter, b);
        c = count_object(counter, c);
        d = count_object(counter, d);
    }
    lanes[0].start = a, lanes[1].start = b, lanes[2].start = c, lanes[3].start = d;
}

/* Gives each lane that has run out a new span. False when one stays empty. */
static bool fill_lanes(struct counter *counter, struct span lanes[LANE_COUNT],
                       struct span_queue *queue)
{
    for (struct span *lane = lanes; lane < lanes + LANE_COUNT; lane++) {
        if (lane->start < lane->end)
            continue;
        counter_check_end(counter, *lane);
        size_t at = atomic_fetch_add_explicit(&queue->taken, 1, memory_order_relaxed);
        if (at >= queue->spans.count || counter->failure)
            return false;
        *lane = queue->spans.items[at];
        counter->span_bytes += lane->end - lane->start;
    }
    return true;
}

void counter_add_queue(struct counter *counter, struct span_queue *queue)
{
    struct span lanes[LANE_COUNT] = {0};
    while (!counter->failure && fill_lanes(counter, lanes, queue))
        run_lanes(counter, lanes);
    for (size_t i = 0; i < LANE_COUNT && !counter->failure; i++)
        count_to_end(counter, lanes[i]);
}

void counter_add_spans(struct counter *counter, struct spans spans)
{
    counter_add_queue(counter, &(struct span_queue){.spans = spans});
}
