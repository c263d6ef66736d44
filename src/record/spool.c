#include "record/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "record/scratch.h"

enum { HOLE_SIZE = 16 << 20 };
/* MADV_POPULATE_WRITE, which older headers lack and older kernels refuse. */
enum { ADVICE_TO_POPULATE = 23 };

struct spool {
    const char *folder;
    uint8_t *memory; /* holds the bytes from `start` on; the file holds those that follow */
    size_t memory_size;
    int fd; /* opened when first needed */
    /* The appender moves `start` only when all is released, so never under a read. */
    _Atomic uint64_t start, end, released;
    uint64_t hole_end; /* the reader's: the file's room before this offset was given back */
};

bool spool_open(const char *folder, size_t memory_size, struct spool **spool, struct error *error)
{
    *spool = calloc(1, sizeof **spool);
    uint8_t *memory = malloc(memory_size);
    if (!*spool || !memory) {
        free(memory);
        free(*spool);
        *spool = NULL;
        return error_no_memory(error);
    }
    (*spool)->folder = folder;
    (*spool)->memory = memory;
    (*spool)->memory_size = memory_size;
    (*spool)->fd = -1;
    return true;
}

void spool_close(struct spool *spool)
{
    if (!spool)
        return;
    if (spool->fd >= 0)
        close(spool->fd);
    free(spool->memory);
    free(spool);
}

void spool_prefault(struct spool *spool)
{
    size_t skew = (uintptr_t)spool->memory % (size_t)getpagesize();
    madvise(spool->memory - skew, spool->memory_size, ADVICE_TO_POPULATE);
}

size_t spool_size_to_boundary(const struct spool *spool, size_t unit)
{
    uint64_t position = spool->end - spool->start;
    return position < spool->memory_size ? unit : unit - (position - spool->memory_size) % unit;
}

/* How much of a range that starts `position` bytes into the backlog is in memory. */
static size_t size_in_memory(const struct spool *spool, uint64_t position, size_t size)
{
    size_t room = position < spool->memory_size ? spool->memory_size - position : 0;
    return size < room ? size : room;
}

bool spool_append(struct spool *spool, const void *data, size_t size, struct error *error)
{
    if (spool->released == spool->end)
        spool->start = spool->end;
    uint64_t position = spool->end - spool->start;
    size_t done = size_in_memory(spool, position, size);
    if (done)
        memcpy(spool->memory + position, data, done);
    if (done < size && spool->fd < 0 && !scratch_open_file(spool->folder, &spool->fd, error))
        return false;
    while (done < size) {
        ssize_t written = pwrite(spool->fd, (const uint8_t *)data + done, size - done,
                                 (off_t)(position + done - spool->memory_size));
        if (written <= 0)
            return scratch_fail(spool->folder, written ? errno : ENOSPC, error);
        done += (size_t)written;
    }
    spool->end += size;
    return true;
}

uint64_t spool_end(const struct spool *spool)
{
    return spool->end;
}

bool spool_read(struct spool *spool, uint64_t offset, void *data, size_t size, struct error *error)
{
    uint64_t position = offset - spool->start;
    size_t done = size_in_memory(spool, position, size);
    if (done)
        memcpy(data, spool->memory + position, done);
    while (done < size) {
        ssize_t got = pread(spool->fd, (uint8_t *)data + done, size - done,
                            (off_t)(position + done - spool->memory_size));
        if (got <= 0)
            return error_set(error, "cannot read back a temporary file in %s: %s; check the disk",
                             spool->folder, strerror(got ? errno : EIO));
        done += (size_t)got;
    }
    return true;
}

void spool_release(struct spool *spool, uint64_t offset)
{
    if (offset == spool->released)
        return;
    uint64_t file_start = spool->start + spool->memory_size;
    uint64_t from = spool->hole_end > file_start ? spool->hole_end : file_start;
    if (offset >= from + HOLE_SIZE) {
        /* Where this is not supported, the room is still used again after the backlog. */
        fallocate(spool->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)(from - file_start),
                  (off_t)(offset - from));
        spool->hole_end = offset;
    }
    spool->released = offset;
}
