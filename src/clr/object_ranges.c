#include "clr/object_ranges.h"

#include "clr/object.h"
#include "clr/types.h"

/* In place of a generation, for an allocation context that is yet to be cut out of its region. */
enum { GENERATION_UNUSED = -1 };
/* So that a list that is a ring ends. */
enum { MAX_LISTED_THREADS = 1 << 17 };

bool clr_gc_is_at_rest(const struct clr *clr)
{
    return !clr_member(clr, 0, CLR_GC_CHANGES_UNDER_WAY) &&
           clr_member(clr, 0, CLR_BACKGROUND_STATE) == clr_value(clr, CLR_BACKGROUND_STATE_IDLE);
}

static bool add_range(struct object_ranges *ranges, int32_t generation, uintptr_t start,
                      uintptr_t end)
{
    if (ranges->count == ranges->capacity || end < start || (start | end) % sizeof(uintptr_t))
        return false;
    ranges->items[ranges->count++] =
        (struct generation_range){.generation = generation, .start = start, .size = end - start};
    return true;
}

/* Its own record lags behind, and may even call it empty, which leaves it out of the list. */
static bool update_current_region(const struct clr *clr, uintptr_t heap,
                                  struct object_ranges *ranges)
{
    struct {
        uintptr_t start, reserved_end;
    } region;
    uintptr_t end = clr_member(clr, heap, CLR_HEAP_ALLOCATION_END);
    if (!CLR_MEMBERS(clr, clr_member(clr, heap, CLR_HEAP_CURRENT_REGION), &region, CLR_REGION_START,
                     CLR_REGION_RESERVED_END) ||
        end > region.reserved_end)
        return false;
    for (uint32_t i = 0; i < ranges->count; i++) {
        if (ranges->items[i].start == region.start) {
            ranges->items[i] = ranges->items[--ranges->count];
            break;
        }
    }
    return add_range(ranges, 0, region.start, end);
}

void clr_object_ranges_begin(const struct clr *clr, struct object_ranges *ranges)
{
    size_t heap_count = clr_knows_object_ranges(clr->layout) ? clr_heap_count(clr) : 0;
    ranges->unused_bytes = 0;
    ranges->has_faults = !heap_count;
    for (size_t i = 0; i < heap_count; i++) {
        uintptr_t heap = 0;
        if (!clr_heap_find(clr, i, &heap) || !update_current_region(clr, heap, ranges))
            ranges->has_faults = true;
    }
}

/* 0 for a thread that has not started, or has given its context up. */
static uintptr_t find_context(const struct clr *clr, uintptr_t thread)
{
    if (clr_has(clr, CLR_THREAD_CONTEXT))
        return thread + clr_value(clr, CLR_THREAD_CONTEXT);
    uintptr_t locals = clr_member(clr, thread, CLR_THREAD_LOCALS);
    return locals ? locals + clr_value(clr, CLR_LOCALS_CONTEXT) : 0;
}

/* On Linux the runtime uses no context but the threads'. */
void clr_object_ranges_add_thread(const struct clr *clr, uintptr_t thread,
                                  struct object_ranges *ranges)
{
    struct {
        uintptr_t next_object, limit;
    } context = {0};
    uintptr_t address = find_context(clr, thread);
    if (address && !CLR_MEMBERS(clr, address, &context, CLR_CONTEXT_NEXT_OBJECT, CLR_CONTEXT_LIMIT))
        ranges->has_faults = true;
    /* The GC keeps room after the limit, to turn whatever is left into free space. */
    if (context.next_object &&
        !add_range(ranges, GENERATION_UNUSED, context.next_object, context.limit + MIN_OBJECT_SIZE))
        ranges->has_faults = true;
}

/* Each context ends the range before it, and gives its place in the array to what follows it. */
static void cut_out_contexts(struct object_ranges *ranges)
{
    struct generation_range *items = ranges->items;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < ranges->count; i++) {
        struct generation_range item = items[i], *last = kept ? &items[kept - 1] : NULL;
        uintptr_t end = item.start + item.size, last_end = last ? last->start + last->size : 0;
        if (item.generation != GENERATION_UNUSED && item.start >= last_end) {
            items[kept++] = item;
        } else if (item.generation == GENERATION_UNUSED && last && last->generation == 0 &&
                   item.start >= last->start && end <= last_end) {
            last->size = item.start - last->start;
            items[kept++] = (struct generation_range){.start = end, .size = last_end - end};
            ranges->unused_bytes += item.size;
        } else {
            ranges->has_faults = true;
        }
    }
    ranges->count = kept;
}

static void drop_empty(struct object_ranges *ranges)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < ranges->count; i++)
        if (ranges->items[i].size)
            ranges->items[kept++] = ranges->items[i];
    ranges->count = kept;
}

void clr_object_ranges_end(struct object_ranges *ranges)
{
    clr_ranges_sort(ranges->items, ranges->count);
    cut_out_contexts(ranges);
    drop_empty(ranges);
}

/* The API's list of threads will not do: it leaves out a native thread that has ended, which keeps
 * its context until the finalizer thread comes round. */
bool clr_object_ranges_make(const struct clr *clr, uintptr_t first_thread,
                            struct object_ranges *ranges)
{
    clr_object_ranges_begin(clr, ranges);
    for (uintptr_t thread = first_thread, count = 0; thread && !ranges->has_faults; count++) {
        struct {
            uintptr_t link;
        } found;
        if (count == MAX_LISTED_THREADS || !CLR_MEMBERS(clr, thread, &found, CLR_THREAD_LINK))
            return false;
        clr_object_ranges_add_thread(clr, thread, ranges);
        thread = found.link ? found.link - clr_value(clr, CLR_THREAD_LINK) : 0;
    }
    clr_object_ranges_end(ranges);
    return !ranges->has_faults;
}

bool clr_is_object_class(const struct clr *clr, uintptr_t word)
{
    struct method_table class;
    if (!may_be_address(word) || !clr_read(clr, word, &class, sizeof class))
        return false;
    /* That of free space has no shared part to point back at it. */
    if (class_is_free_space(&class))
        return class.base_size == MIN_OBJECT_SIZE;
    /* An interface is a class too, but has no size. */
    return class.base_size >= STRING_CHARS_OFFSET && clr_class_shared_part(clr, word);
}
