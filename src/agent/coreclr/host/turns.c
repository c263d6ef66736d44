#include "agent/coreclr/host/turns.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "agent/system.h"

#define PATIENCE_NS (10 * SECOND_NS)

int turn_await(enum turn turn)
{
    const char *path = turn == TURN_TO_SUSPEND ? "/proc/self/fd" : "/proc/self/map_files";
    int lock = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (lock < 0)
        return -1;
    for (uint64_t start = agent_now(); flock(lock, LOCK_EX | LOCK_NB) != 0;) {
        if (errno != EWOULDBLOCK || agent_now() - start > PATIENCE_NS) {
            close(lock);
            return -1;
        }
        agent_sleep(MILLISECOND_NS);
    }
    return agent_mark_descriptor(lock);
}

void turn_end(int lock)
{
    if (lock < 0)
        return;
    /* Closing is not enough while a forked child has the descriptor too. */
    flock(lock, LOCK_UN);
    close(lock);
}
