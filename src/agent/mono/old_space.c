#include "agent/mono/old_space.h"

enum { MAX_ARRIVALS = 1 << 15 };

/* All under the GC lock, which these allocators need anyway. The nursery's is not touched. */
static const struct sgen *watched;
static struct sgen_old_allocators originals;
static MonoObject *arrivals[MAX_ARRIVALS];
static size_t arrival_count;

static MonoObject *note_arrival(MonoObject *object)
{
    if (object && arrival_count++ < MAX_ARRIVALS)
        arrivals[arrival_count - 1] = object;
    return object;
}

static MonoObject *allocate_pinned(MonoVTable *vtable, size_t size, int has_references)
{
    return note_arrival(originals.pinned(vtable, size, has_references));
}

static MonoObject *allocate_direct(MonoVTable *vtable, size_t size)
{
    return note_arrival(originals.direct(vtable, size));
}

void old_space_watch(const struct sgen *sgen)
{
    arrival_count = 0;
    if (sgen && !watched) {
        originals = *sgen->old_allocators;
        *sgen->old_allocators = (struct sgen_old_allocators){allocate_pinned, allocate_direct};
    } else if (!sgen && watched) {
        *watched->old_allocators = originals;
    }
    watched = sgen;
}

bool old_space_count_arrivals(struct heap_classes classes, struct tally *tallies)
{
    if (arrival_count > MAX_ARRIVALS)
        return false;
    for (size_t i = 0; i < arrival_count; i++)
        heap_count(classes, tallies, arrivals[i]);
    return true;
}

struct large_census {
    struct heap_classes classes;
    struct tally *tallies;
};

static void count_large_object(MonoObject *object, size_t slot_size, void *context)
{
    (void)slot_size;
    struct large_census *census = context;
    heap_count(census->classes, census->tallies, object);
}

void old_space_count_large(const struct sgen *sgen, struct heap_classes classes,
                           struct tally *tallies)
{
    sgen->each_large_object(count_large_object, &(struct large_census){classes, tallies});
}
