#include "agent/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

USE_FIRST_VERSION(pthread_sigmask);

enum {
    CLOSE_RANGE_CALL = 436, /* the same on every architecture; older headers lack it */
    CHILD_LIFETIME_SECONDS = 600,
};

uint64_t anonymous_memory(void)
{
    static const char key[] = "RssAnon:";
    char status[8192];
    const char *line =
        agent_read_file("/proc/self/status", status, sizeof status) ? strstr(status, key) : NULL;
    if (!line)
        return 0;
    line += strlen(key);
    return agent_parse_number(line + strspn(line, " \t")) << 10;
}

bool child_has_room(const struct take_request *request)
{
    return request->most_memory_to_fork && anonymous_memory() <= request->most_memory_to_fork;
}

/* No exit signal: the program gets no SIGCHLD, and its own waits do not see the child. */
pid_t child_clone(void)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pid_t pid = (pid_t)syscall(SYS_clone, 0, NULL, NULL, NULL, NULL);
    if (pid != 0)
        pthread_sigmask(SIG_SETMASK, &before, NULL);
    return pid;
}

static void keep_only_descriptor(int kept)
{
    dup2(kept, 0);
    if (syscall(CLOSE_RANGE_CALL, 1, ~0U, 0) == 0)
        return;
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    for (int descriptor = 1; (rlim_t)descriptor < limit.rlim_cur && descriptor < INT32_MAX;
         descriptor++)
        close(descriptor);
}

static void volunteer_for_oom_killer(void)
{
    int file = open("/proc/self/oom_score_adj", O_WRONLY);
    if (file >= 0 && write(file, "1000", 4) >= 0)
        close(file);
}

/* A fault must end the child quietly, not run the runtime's crash handler or leave a core. The
 * program's signals stay blocked. */
static void take_over_signals(void)
{
    static const int fatal[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGALRM};
    sigset_t wanted;
    sigemptyset(&wanted);
    for (size_t i = 0; i < sizeof fatal / sizeof *fatal; i++) {
        sigaction(fatal[i], &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
        sigaddset(&wanted, fatal[i]);
    }
    prctl(PR_SET_DUMPABLE, 0);
    sigprocmask(SIG_UNBLOCK, &wanted, NULL);
    alarm(CHILD_LIFETIME_SECONDS);
}

void child_settle(int socket, const struct take_request *request)
{
    keep_only_descriptor(socket);
    /* Where the whole group dies with its victim, that would draw the killer to the target. */
    if (!(request->flags & TAKE_DIES_AS_ONE))
        volunteer_for_oom_killer();
    prctl(PR_SET_NAME, "heapdb-walk");
    take_over_signals();
}

void child_end(pid_t pid)
{
    kill(pid, SIGKILL);
    while (waitpid(pid, NULL, (int)__WCLONE) < 0 && errno == EINTR)
        continue;
}
