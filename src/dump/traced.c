#include "dump/traced.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "dump/traced_hold.h"

static bool start_holder(struct traced *traced)
{
    struct hold *hold = traced->hold;
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    hold->line = ends[1];
    hold->recorder_stat = open("/proc/self/stat", O_RDONLY | O_CLOEXEC);
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    traced->holder = hold->recorder_stat < 0 ? -1 : fork();
    if (traced->holder == 0) {
        close(ends[0]);
        holder_run(hold);
    }
    int cause = errno;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (hold->recorder_stat >= 0)
        close(hold->recorder_stat);
    close(ends[1]);
    if (traced->holder < 0)
        close(ends[0]);
    traced->line = ends[0];
    errno = cause;
    return traced->holder > 0;
}

bool traced_open(struct traced *traced, pid_t pid, struct error *error)
{
    struct hold *hold = mmap(NULL, sizeof *hold, PROT_READ | PROT_WRITE,
                             MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (hold == MAP_FAILED)
        return error_no_memory(error);
    hold->pid = pid;
    *traced = (struct traced){.hold = hold};
    if (!start_holder(traced)) {
        error_format(error, EXIT_FAILED,
                     "cannot start the process that holds process %d still: %s; raise the limits "
                     "on processes and open files",
                     pid, strerror(errno));
        munmap(hold, sizeof *hold);
        return false;
    }
    return true;
}

void traced_stop(struct traced *traced, int64_t limit_ns)
{
    struct hold *hold = traced->hold;
    hold->limit_ns = limit_ns;
    send(traced->line, "", 1, MSG_NOSIGNAL);
    char all_stand_still;
    while (read(traced->line, &all_stand_still, 1) < 0 && errno == EINTR)
        continue;
    traced->outcome = hold->outcome;
    traced->cause = hold->cause;
    traced->other_tracer = hold->other_tracer;
    traced->deadline_ns = hold->deadline_ns;
    traced->threads = hold->threads;
    traced->thread_count = hold->thread_count;
}

bool traced_is_held(const struct traced *traced)
{
    return traced->outcome == STOP_HELD && !traced->hold->end_ns;
}

bool traced_release(struct traced *traced)
{
    struct hold *hold = traced->hold;
    shutdown(traced->line, SHUT_WR);
    for (int status = 0;;) {
        pid_t changed = waitpid(traced->holder, &status, WUNTRACED);
        if (changed > 0 && WIFSTOPPED(status))
            kill(traced->holder, SIGKILL);
        else if (changed > 0 || errno != EINTR)
            break;
    }
    close(traced->line);
    /* A holder that was killed has not told when. Its timer is the latest that can have been. */
    int64_t end_ns = hold->end_ns ? hold->end_ns : clock_earlier(clock_now(), hold->deadline_ns);
    traced->pause_ns = hold->start_ns ? end_ns - hold->start_ns : 0;
    bool has_lasted = hold->has_lasted;
    munmap(hold, sizeof *hold);
    traced->hold = NULL;
    traced->threads = NULL;
    traced->thread_count = 0;
    return has_lasted;
}
