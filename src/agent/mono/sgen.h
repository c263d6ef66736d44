/* SGen's private functions and data, on the builds of Mono that the tests have run on.
 *
 * Mono exports no way to stop the world, and calling a wrong address would kill the target. So a
 * build is known by a hash of all of its machine code, and any other gets the public route. */
#ifndef HEAPDB_AGENT_MONO_SGEN_H
#define HEAPDB_AGENT_MONO_SGEN_H

#include <mono/metadata/mono-gc.h>
#include <mono/metadata/object.h>
#include <stdbool.h>
#include <stddef.h>

/* Set to "public" in the target, it makes every build an unknown one. */
#define SGEN_ROUTE_VARIABLE "HEAPDB_MONO_ROUTE"

enum { SGEN_LARGEST_SMALL_OBJECT = 8000 };

typedef void (*sgen_visitor)(MonoObject *object, size_t slot_size, void *context);

struct sgen_queue {
    MonoObject **objects; /* some may be NULL */
    size_t capacity;
    size_t count;
};

/* The two ways into the old space's blocks other than promotion. Called under the GC lock. */
struct sgen_old_allocators {
    MonoObject *(*pinned)(MonoVTable *vtable, size_t size, int has_references);
    MonoObject *(*direct)(MonoVTable *vtable, size_t size);
};

struct sgen_section {
    char *start, *end;
};

/* What `mono_gc_walk_heap` keeps while it reports an object. Zero all but the first two. */
struct sgen_report {
    void *context;
    MonoGCReferences callback;
    int flags, count, has_called;
    MonoObject *targets[128];
    uintptr_t offsets[128];
};

struct sgen {
    void (*lock)(void);
    void (*unlock)(void);
    void (*stop_world)(int generation, int is_serial);
    void (*restart_world)(int generation, int is_serial);
    void (*fill_nursery_gaps)(void);
    const struct sgen_section *const *nursery;
    void (*each_object_in)(char *start, char *end, sgen_visitor visit, void *context,
                           int allows_tags, int checks_canaries);
    void (*const *each_old_object)(int flags, sgen_visitor visit, void *context);
    void (*each_large_object)(sgen_visitor visit, void *context);
    sgen_visitor report_object;                   /* its context is a `struct sgen_report` */
    const struct sgen_queue *finalizer_queues[2]; /* plain and critical */
    struct sgen_old_allocators *old_allocators;
};

/* NULL on an unknown build. The first call takes a millisecond, and is not for a pause. */
const struct sgen *sgen_find(void);

/* As `mono_gc_walk_heap`, less the time that it spends on finding each object's references. */
void sgen_each_object(const struct sgen *sgen, sgen_visitor visit, void *context);

/* On a known build: a bit for each 8 bytes that hold a reference, in every object of this one's
 * class. False where 32 bits cannot say that, as for an array of references. */
bool sgen_reference_slots(const MonoObject *object, uint32_t *slots);

/* Where each element of an array has references. */
struct sgen_element {
    uint64_t slots; /* a bit for each 8 bytes; 0 for no array, no references, or a huge struct */
    uint32_t slot_count;
};

/* On a known build. */
struct sgen_element sgen_element_of(const MonoObject *object);

#endif
