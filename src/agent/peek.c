#include "agent/peek.h"

#include <fcntl.h>
#include <unistd.h>

bool peeker_open(struct peeker *peeker)
{
    return pipe2(peeker->pipe, O_CLOEXEC | O_NONBLOCK) == 0;
}

void peeker_close(struct peeker *peeker)
{
    close(peeker->pipe[0]);
    close(peeker->pipe[1]);
}

bool peek(struct peeker *peeker, uintptr_t address, void *bytes, size_t size)
{
    enum { FIRST_PAGE_SIZE = 4096 };
    if (address < FIRST_PAGE_SIZE)
        return false;
    /* The kernel does the reading, and answers a bad address with an error. */
    ssize_t written = write(peeker->pipe[1], (const void *)address, size);
    return written > 0 && read(peeker->pipe[0], bytes, size) == (ssize_t)size;
}

uintptr_t peek_word(struct peeker *peeker, uintptr_t address)
{
    uintptr_t word = 0;
    return peek(peeker, address, &word, sizeof word) ? word : 0;
}

uintptr_t peek_at(struct peeker *peeker, uintptr_t address, uintptr_t index)
{
    return address ? peek_word(peeker, address + index * sizeof(uintptr_t)) : 0;
}
