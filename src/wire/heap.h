/* The words for a heap that agents, recorder and file share. The numbers are stored in files:
 * add to them, never change them. */
#ifndef HEAPDB_WIRE_HEAP_H
#define HEAPDB_WIRE_HEAP_H

enum { GENERATION_UNKNOWN = 3 }; /* known ones are 0, 1 and 2 */

enum heap_space { SPACE_SMALL, SPACE_LARGE, SPACE_PINNED, SPACE_FROZEN, SPACE_UNKNOWN };

/* In the order that paths prefer them. */
enum root_kind {
    ROOT_STATIC,        /* named "Namespace.Class.Field" */
    ROOT_THREAD_STATIC, /* named likewise */
    ROOT_STRONG,
    ROOT_PINNED,
    ROOT_FINALIZER_QUEUE,
    ROOT_STACK, /* named by method or thread where known */
    ROOT_OTHER,
    ROOT_KIND_COUNT
};

/* A reference's slot is its byte offset in the object, divided by 8. No field lies at slot 0, so
 * the slots of references that are not fields count down from there. */
enum {
    SLOT_UNKNOWN = 0,
    SLOT_DEPENDENT = -1, /* from the key of a weak table or dependent handle to its value */
    SLOT_LOADER = -2,    /* from an instance of a collectible type to that type's loader */
};

#endif
