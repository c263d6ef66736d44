#include "record/signals.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"

static const int caught[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGCHLD, SIGXFSZ};

/* A handler can reach nothing else. */
static struct sigaction found[COUNT_OF(caught)];
static atomic_int wake_fd = -1, launched_pid, snapshot_requests;
static atomic_bool wants_stop;

static void on_signal(int number, siginfo_t *info, void *context)
{
    (void)context;
    int saved_errno = errno;
    pid_t launched = launched_pid;
    if (number == SIGUSR1) {
        snapshot_requests++;
    } else if (number != SIGCHLD && number != SIGXFSZ) {
        /* What the terminal sends has reached the whole process group already. */
        if (launched && info->si_code != SI_KERNEL)
            kill(launched, number);
        if (!launched || number == SIGINT || number == SIGTERM)
            wants_stop = true;
    }
    uint64_t one = 1;
    ssize_t ignored = write(wake_fd, &one, sizeof one);
    (void)ignored;
    errno = saved_errno;
}

bool signals_catch(struct error *error)
{
    if (wake_fd >= 0)
        return true;
    wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (wake_fd < 0)
        return error_set(error, "cannot watch for signals: %s", strerror(errno));
    struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART};
    for (size_t i = 0; i < COUNT_OF(caught); i++) {
        sigaction(caught[i], NULL, &found[i]);
        bool is_under_nohup = caught[i] == SIGHUP && found[i].sa_handler == SIG_IGN;
        if (!is_under_nohup)
            sigaction(caught[i], &action, NULL);
    }
    return true;
}

void signals_restore(void)
{
    for (size_t i = 0; i < COUNT_OF(caught); i++)
        sigaction(caught[i], &found[i], NULL);
}

void signals_forward_to(pid_t pid)
{
    launched_pid = pid;
}

bool signals_want_stop(void)
{
    return wants_stop;
}

bool signals_take_snapshot_request(void)
{
    if (snapshot_requests == 0)
        return false;
    snapshot_requests--;
    return true;
}

bool signals_check(struct error *error)
{
    return !wants_stop || error_set(error, "interrupted; the snapshot was not stored");
}

void signals_wait(const int *fds, size_t count, int64_t deadline_ns)
{
    struct pollfd polled[SIGNALS_MAX_FDS + 1] = {{.fd = wake_fd, .events = POLLIN}};
    for (size_t i = 0; i < count; i++)
        polled[i + 1] = (struct pollfd){.fd = fds[i], .events = POLLIN};
    int64_t now = clock_now();
    int64_t left = deadline_ns > now ? deadline_ns - now : 0;
    struct timespec timeout = {.tv_sec = left / SECOND, .tv_nsec = left % SECOND};
    ppoll(polled, count + 1, deadline_ns == NEVER ? NULL : &timeout, NULL);
    eventfd_t ignored;
    if (polled[0].revents)
        eventfd_read(wake_fd, &ignored);
}

bool signals_sleep(int64_t wait_ns, struct error *error)
{
    int64_t deadline = clock_after(wait_ns);
    while (!wants_stop && clock_now() < deadline)
        signals_wait(NULL, 0, deadline);
    return signals_check(error);
}
