#include "agent/coreclr/snapshot/native_owners.h"

#include "agent/coreclr/host/own_memory.h"
#include "agent/coreclr/host/own_objects.h"
#include "agent/malloc/survey.h"
#include "clr/gc_bounds.h"

void native_owners_prepare(const struct heap_walk *heap)
{
    struct own_memory memory;
    struct gc_bounds bounds;
    own_memory_open(&memory, heap->layout);
    if (gc_bounds_read(&memory.clr, &bounds))
        malloc_survey_skip(heap->walk->malloc_survey,
                           (struct address_range){bounds.start, bounds.start + bounds.size});
    own_memory_close(&memory);
}

/* References are not told from other words, as they point into no chunk. */
static bool may_hold_pointers(const struct method_table *class)
{
    uint32_t element_size = class_element_size(class);
    return !element_size || element_size > sizeof(uintptr_t) ||
           (element_size == sizeof(uintptr_t) && !(class->flags & HAS_REFERENCES));
}

static int32_t add_object(uintptr_t object, void *search)
{
    const struct method_table *class = object_class(object);
    /* A wrapper that was disposed often keeps its pointer, to memory that is another's by now. */
    if (may_hold_pointers(class) &&
        !header_suppresses_finalizer(word_at(object - OBJECT_HEADER_SIZE)))
        owners_add_object(search, (uintptr_t) class, pointer_to(object + sizeof(uintptr_t)),
                          (object_size(object, class) - OBJECT_HEADER_SIZE) / sizeof object - 1);
    return true;
}

static bool visit_objects(void *heap, struct owner_search *search)
{
    return heap_walk_again(heap, add_object, search);
}

void native_owners_survey(struct heap_walk *heap)
{
    struct object_source objects = {heap->walk->classes, visit_objects, heap};
    malloc_survey_run(heap->walk->malloc_survey,
                      heap->layout->is_tried && !heap->uses_api ? &objects : NULL,
                      "heapdb does not know how this runtime stores fields");
}
