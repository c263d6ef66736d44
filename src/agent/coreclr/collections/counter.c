#include "agent/coreclr/collections/counter.h"

#include "agent/coreclr/snapshot/api_visit.h"

enum { LONG_SPAN_SIZE = 256 << 10, STEPS_BETWEEN_CLOCK_READS = 8 };

const char counter_is_late[] = WIRE_NOTE_PAUSE_LIMIT;
static const char unknown_layout[] = "this runtime's heap is not laid out as heapdb knows it";

static void book(struct census *census, uint32_t number, struct tally tally)
{
    struct counter *counter = (struct counter *)census;
    if (number) {
        ledger_book(counter->ledger, number, counter->booking, tally);
        counter->object_count += tally.count;
    } else {
        counter->span_bytes -= tally.bytes;
    }
}

void counter_begin(struct counter *counter, struct ledger *ledger, struct booking booking,
                   struct com_object *info)
{
    counter->census = (struct census){counter->entries, counter->numbers, CACHE_SMALL, book};
    counter->ledger = ledger;
    counter->booking = booking;
    counter->info = info;
    counter->failure = NULL;
    counter->object_count = counter->span_bytes = 0;
    counter->deadline_ns = UINT64_MAX;
}

const char *counter_end(struct counter *counter)
{
    census_settle_and_forget(&counter->census);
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

/* 0 for free space, and on a failure. */
static uint32_t number_class(struct counter *counter, uintptr_t object)
{
    const struct method_table *class = object_class(object);
    if (class && class_is_free_space(class))
        return 0;
    uint32_t number = class ? class_table_number(counter->ledger->classes, (uintptr_t) class) : 0;
    if (class && !number)
        counter->failure = "the recording has met more classes than it can hold";
    else if (!class || !layout_agrees(counter, object, number))
        counter->failure = unknown_layout;
    return number;
}

uintptr_t counter_add_object(struct counter *counter, uintptr_t object)
{
    const struct method_table *class = object_class(object);
    struct known_class *entry = census_entry(&counter->census, (uintptr_t) class);
    if (known_class_serves(entry, (uintptr_t) class))
        return known_class_count(entry, object);
    uint32_t number = number_class(counter, object);
    if (!class || counter->failure)
        return CENSUS_STOPPED;
    entry = census_learn(&counter->census, class, number);
    if (entry)
        return known_class_count(entry, object);
    uint64_t size = object_size(object, class);
    book(&counter->census, number, (struct tally){1, size});
    return object + object_stride(size);
}

void counter_check_end(struct counter *counter, struct span rest)
{
    if (rest.start != rest.end && !counter->failure)
        counter->failure = unknown_layout;
}

struct count {
    struct counter *counter;
    struct span_queue *queue;
};

static bool may_go_on(struct counter *counter, bool is_long_step)
{
    if (counter->deadline_ns != UINT64_MAX && !counter->failure &&
        (is_long_step || ++counter->steps % STEPS_BETWEEN_CLOCK_READS == 0) &&
        agent_now() > counter->deadline_ns)
        counter->failure = counter_is_late;
    return !counter->failure;
}

static bool take_span(void *context, struct span *span)
{
    const struct count *count = context;
    size_t at = atomic_fetch_add_explicit(&count->queue->taken, 1, memory_order_relaxed);
    if (at >= count->queue->spans.count)
        return false;
    *span = count->queue->spans.items[at];
    count->counter->span_bytes += span->end - span->start;
    return may_go_on(count->counter, span->end - span->start > LONG_SPAN_SIZE);
}

static uintptr_t count_slowly(void *count, uintptr_t object)
{
    struct counter *counter = ((struct count *)count)->counter;
    return may_go_on(counter, false) ? counter_add_object(counter, object) : CENSUS_STOPPED;
}

void counter_add_queue(struct counter *counter, struct span_queue *queue)
{
    struct count count = {counter, queue};
    if (!census_count(&counter->census, &(struct census_guide){&count, take_span, count_slowly}) &&
        !counter->failure)
        counter->failure = unknown_layout;
}

void counter_add_span(struct counter *counter, struct span span)
{
    counter_add_spans(counter, (struct spans){&span, 1});
}

void counter_add_spans(struct counter *counter, struct spans spans)
{
    counter_add_queue(counter, &(struct span_queue){.spans = spans});
}
