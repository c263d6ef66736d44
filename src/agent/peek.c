#include "agent/peek.h"

#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

enum { SMALLEST_PAGE = 4096, BATCH = 128 };

bool peeker_open(struct peeker *peeker)
{
    *peeker = (struct peeker){{-1, -1}};
    return pipe2(peeker->pipe, O_CLOEXEC | O_NONBLOCK) == 0;
}

void peeker_close(struct peeker *peeker)
{
    close(peeker->pipe[0]);
    close(peeker->pipe[1]);
}

bool peek(const struct peeker *peeker, uintptr_t address, void *bytes, size_t size)
{
    if (address < SMALLEST_PAGE)
        return false;
    /* The kernel does the reading, and answers a bad address with an error. */
    ssize_t written = write(peeker->pipe[1], (const void *)address, size);
    return written > 0 && read(peeker->pipe[0], bytes, size) == (ssize_t)size;
}

bool peek_each(const struct peeker *peeker, const uintptr_t *addresses, size_t count, void *bytes,
               size_t size)
{
    struct iovec places[BATCH];
    for (size_t i = 0; i < count; i++)
        places[i] = (struct iovec){(void *)addresses[i], size};
    return writev(peeker->pipe[1], places, (int)count) > 0 &&
           read(peeker->pipe[0], bytes, count * size) == (ssize_t)(count * size);
}

bool peek_range(const struct peeker *peeker, uintptr_t address, size_t size)
{
    uintptr_t end = address + size;
    if (address < SMALLEST_PAGE || end < address || end > INTPTR_MAX)
        return false;
    while (address < end) {
        struct iovec pages[BATCH];
        char bytes[BATCH];
        int count = 0;
        for (; count < BATCH && address < end; address += SMALLEST_PAGE - address % SMALLEST_PAGE)
            pages[count++] = (struct iovec){(void *)address, 1};
        if (writev(peeker->pipe[1], pages, count) <= 0 ||
            read(peeker->pipe[0], bytes, sizeof bytes) != count)
            return false;
    }
    return true;
}
