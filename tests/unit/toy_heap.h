/* Small heaps, drawn object by object and stored as full snapshots. */
#ifndef HEAPDB_TESTS_TOY_HEAP_H
#define HEAPDB_TESTS_TOY_HEAP_H

#include "analysis/heap.h"
#include "store_fixture.h"

/* Every class has these fields, unless its name ends in "[]": then its elements start at slot 2. */
enum { NEXT = 1, LEFT, RIGHT, ITEMS, FIRST_ELEMENT = 2 };

struct toy {
    struct store *store;
    int64_t recording_id;
    struct object *objects;
    struct ref *refs;
    struct root *roots;
    size_t object_count, ref_count, root_count;
    size_t object_capacity, ref_capacity, root_capacity;
};

struct toy toy_begin(void);
/* Only the analyses of such a one are cached. */
struct toy toy_begin_in_file(const char *name);
uint32_t toy_object(struct toy *toy, const char *class, uint64_t size);
void toy_ref(struct toy *toy, uint32_t from_id, int64_t slot, uint32_t to_id);
/* Adds an object that `from_id` refers to. */
uint32_t toy_child(struct toy *toy, uint32_t from_id, int64_t slot, const char *class,
                   uint64_t size);
/* Returns `id`. */
uint32_t toy_root(struct toy *toy, enum root_kind kind, const char *name, uint32_t id);

/* A conservative root. Returns `id`. */
uint32_t toy_stack_word(struct toy *toy, const char *name, uint32_t id);

/* Stores what has been drawn, and starts a new drawing. */
struct snapshot toy_store(struct toy *toy, bool has_all_roots);
struct heap *toy_open(struct toy *toy, bool has_all_roots);
void toy_end(struct toy *toy);

#endif
