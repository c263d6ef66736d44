/* The file system under a file that is being written. */
#ifndef HEAPDB_STORE_DISK_H
#define HEAPDB_STORE_DISK_H

#include "store/store.h"

/* Warns when the file is on a network file system. */
void disk_warn_of_network(const char *path);

/* SQLite maps the log's index after writing one byte of each page. Where blocks are smaller than
 * pages that leaves holes, which on a full disk are a SIGBUS. The first is false when that is near;
 * the second fills the holes of the index's first region, which serves 16 MiB of log. */
bool disk_can_map_index(const char *path);
void disk_fill_index(struct store *store);

/* Sets aside room for the file to take in all its pages, those of the open transaction too. A disk
 * that filled while the log is being copied would leave the file, by itself, corrupt. True also
 * where the file system cannot do this. */
bool disk_reserve(struct store *store, struct error *error);
/* Gives back what a write that failed had set aside. Call it only once the log is gone. */
void disk_release(struct store *store);

#endif
