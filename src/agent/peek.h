/* Reading memory that may not be there, without a fault. It costs two system calls, and uses only
 * those that no sandbox forbids. A peeker serves one thread, and no forked child. */
#ifndef HEAPDB_AGENT_PEEK_H
#define HEAPDB_AGENT_PEEK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct peeker {
    int pipe[2];
};

/* After a failure every peek fails, and it may still be closed. */
bool peeker_open(struct peeker *peeker);
void peeker_close(struct peeker *peeker);

/* At most 4096 bytes. */
bool peek(const struct peeker *peeker, uintptr_t address, void *bytes, size_t size);

/* `size` bytes from each address, one after another; at most 128 addresses and 4096 bytes in all.
 */
bool peek_each(const struct peeker *peeker, const uintptr_t *addresses, size_t count, void *bytes,
               size_t size);

/* Whether every page of the range can be read. */
bool peek_range(const struct peeker *peeker, uintptr_t address, size_t size);

#endif
