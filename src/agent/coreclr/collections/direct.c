#include "agent/coreclr/collections/direct.h"

#include "agent/coreclr/host/own_objects.h"

/* The GC never allocates in a smaller gap, such as the padding before each large object. */
enum { SMALLEST_USABLE_GAP = 2 * MIN_OBJECT_SIZE };

struct large_walk {
    struct spans known, found;
    size_t next_known;
    struct counter *survivors; /* NULL to step over the known runs */
    struct counter *added;
};

static void add_run(struct large_walk *walk, struct span region, struct span run)
{
    struct span *after = walk->found.items + walk->found.count;
    if (walk->found.count && after[-1].start >= region.start &&
        run.start - after[-1].end < SMALLEST_USABLE_GAP)
        after[-1].end = run.end;
    else if (walk->found.count < MAX_LARGE_RUNS)
        walk->found.items[walk->found.count++] = run;
    else
        walk->added->failure = "the large and pinned heaps have more gaps than heapdb can follow";
}

/* Addresses must come in order. */
static const struct span *known_run_at(struct large_walk *walk, uintptr_t address)
{
    while (walk->next_known < walk->known.count &&
           walk->known.items[walk->next_known].end <= address)
        walk->next_known++;
    if (walk->next_known == walk->known.count)
        return NULL;
    const struct span *run = &walk->known.items[walk->next_known];
    return run->start <= address ? run : NULL;
}

static void walk_region(struct large_walk *walk, struct span region)
{
    uintptr_t at = region.start;
    while (at < region.end) {
        const struct span *run = known_run_at(walk, at);
        bool is_skipped = run && !walk->survivors;
        uintptr_t next =
            is_skipped ? run->end : counter_add_object(run ? walk->survivors : walk->added, at);
        if (next <= region.end && (is_skipped || !class_is_free_space(object_class(at))))
            add_run(walk, region, (struct span){at, next});
        at = next;
    }
    counter_check_end(walk->added, (struct span){at, region.end});
}

void large_add_swept(struct large_runs *runs, struct spans regions, struct counter *survivors,
                     struct counter *added)
{
    struct span *spare = runs->arrays[runs->known.items == runs->arrays[0]];
    struct large_walk walk = {
        .known = runs->known, .found = {.items = spare}, .survivors = survivors, .added = added};
    for (size_t i = 0; i < regions.count && !added->failure; i++)
        walk_region(&walk, regions.items[i]);
    runs->known = walk.found;
}

void large_add_new(struct large_runs *runs, struct spans regions, struct counter *added)
{
    large_add_swept(runs, regions, NULL, added);
}

void large_forget(struct large_runs *runs)
{
    runs->known.count = 0;
}

void frozen_add_new(struct frozen_marks *marks, struct profiler *profiler, struct counter *added)
{
    struct generation_range segments[MAX_FROZEN_RANGES];
    uint32_t count = 0;
    if (!frozen_heap_list(profiler, segments, &count)) {
        added->failure = "the runtime would not say where its frozen objects are";
        return;
    }
    /* Segments only grow, and new ones come last. */
    for (uint32_t i = 0; i < count; i++) {
        struct span *counted = &marks->counted[i];
        struct span whole = {segments[i].start, segments[i].start + segments[i].size};
        counter_add_span(added,
                         (struct span){counted->end ? counted->end : whole.start, whole.end});
        *counted = whole;
    }
}
