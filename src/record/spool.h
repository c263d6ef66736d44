/* The bytes that an agent has sent and the recorder has not stored yet. One thread appends while
 * another reads. Offsets count from the first byte ever appended.
 *
 * The first few megabytes of a backlog are in memory, so censuses never wait for a disk. */
#ifndef HEAPDB_RECORD_SPOOL_H
#define HEAPDB_RECORD_SPOOL_H

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

struct spool;

/* `folder` outlives the spool. */
bool spool_open(const char *folder, size_t memory_size, struct spool **spool, struct error *error);
/* Takes NULL. */
void spool_close(struct spool *spool);

/* Faults the memory in, for a backlog that is about to come. Any thread may call it. */
void spool_prefault(struct spool *spool);

/* For the appender: how much, up to `unit`, would end at a multiple of that in the file. Such
 * writes cost the kernel the least. */
size_t spool_size_to_boundary(const struct spool *spool, size_t unit);
bool spool_append(struct spool *spool, const void *data, size_t size, struct error *error);

uint64_t spool_end(const struct spool *spool);
/* The range lies between what was released and `spool_end`. */
bool spool_read(struct spool *spool, uint64_t offset, void *data, size_t size, struct error *error);
/* Nothing before `offset` will be read again. */
void spool_release(struct spool *spool, uint64_t offset);

#endif
