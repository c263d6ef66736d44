/* Moves a heap's arrays to the cache while the analysis goes on, and finds them there later. An
 * array that is on the shelf is a read-only mapping, whose pages the kernel can take back. */
#ifndef HEAPDB_ANALYSIS_SHELF_H
#define HEAPDB_ANALYSIS_SHELF_H

#include "store/cache.h"

enum { SHELF_MOST_PARTS = 6, SHELF_MOST_ITEMS = 8 };
/* In a smaller heap, neither a thread nor an entry for what is quickly read again pays. */
enum { FEWEST_OBJECTS_OF_A_LARGE_HEAP = 1 << 16 };

struct shelf_part {
    void *pointer; /* the address of the pointer to an array from `memory_large` */
    size_t item_size, count;
    size_t *found_count; /* if not NULL, the cache may have any count, which is put here */
};

/* One entry of the cache. Its parts end at one with no pointer. */
struct shelf_item {
    char kind[32];
    struct shelf_part parts[SHELF_MOST_PARTS];
};

struct shelf;

/* NULL without memory. The store and the snapshot outlive it. */
struct shelf *shelf_open(const struct store *store, const struct snapshot *snapshot);
/* Clears the pointers to what is on it; the other arrays are still their owner's. Takes NULL. */
void shelf_close(struct shelf *shelf);

/* Sets the pointers of all these items, or of none. */
bool shelf_fetch(struct shelf *shelf, const struct shelf_item *items, size_t count);
/* Undoes the fetch of the last item. */
void shelf_return_last(struct shelf *shelf);

/* If there is no room for so many bytes, `shelf_put` does nothing until the next call. */
void shelf_make_room(struct shelf *shelf, uint64_t bytes);
/* Starts to save arrays that will not change any more. They can be read meanwhile. */
void shelf_put(struct shelf *shelf, struct shelf_item item);
/* Waits for what was put, and then frees it and changes its pointers. What could not be saved stays
 * as it is. Ends with `shelf_release`. Takes NULL. */
void shelf_settle(struct shelf *shelf);
/* Takes the mappings out of resident memory; what is read again comes back. Takes NULL. */
void shelf_release(const struct shelf *shelf);
/* How many items are mappings by now. */
size_t shelf_count(const struct shelf *shelf);

#endif
