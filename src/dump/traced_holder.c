/* The holder: a child of ours that stops the threads, waits, and ends.
 *
 * It never takes a thread's report of its stop, but only looks at it (WNOWAIT). A thread that
 * stopped on its way to a signal's handler thus keeps that signal, and gets it when the tracer
 * ends. The kernel also puts a process that job control had stopped back into that stop. */
#include <dirent.h>
#include <elf.h>
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/proc_files.h"
#include "dump/traced_hold.h"

#define STOP_PATIENCE (500 * MILLISECOND)
#define BLOCKED_PATIENCE (5 * MILLISECOND)
#define WATCH_INTERVAL (10 * MILLISECOND)
/* By how much the holder may miss a deadline before its timer kills it. */
#define TIMER_MARGIN (5 * MILLISECOND)

enum thread_state { THREAD_LISTED, THREAD_SEIZED, THREAD_STILL, THREAD_GONE };

struct tracee {
    pid_t id, inner_id;
    enum thread_state state;
};

struct holder {
    struct hold *hold;
    int timer;
    bool has_own_ids; /* the process is in another PID namespace */
    int64_t stop_deadline_ns;
    struct tracee *tracees;
    size_t count, capacity;
    int64_t seized_count;
};

static struct timespec as_timespec(int64_t ns)
{
    return (struct timespec){.tv_sec = ns / SECOND, .tv_nsec = ns % SECOND};
}

/* The timer sends SIGKILL, which also ends a holder that is stopped, or that waits in the kernel:
 * PTRACE_SEIZE waits for an exec, which in turn waits for the threads that we have. */
static void end_by(const struct holder *holder, int64_t deadline_ns)
{
    struct itimerspec when = {0};
    if (deadline_ns < NEVER - TIMER_MARGIN)
        when.it_value = as_timespec(deadline_ns + TIMER_MARGIN);
    syscall(SYS_timer_settime, holder->timer, TIMER_ABSTIME, &when, NULL);
}

static bool give_up(struct holder *holder, enum stop_outcome outcome, int cause)
{
    holder->hold->outcome = outcome;
    holder->hold->cause = cause;
    return false;
}

/* False unless we trace it. `si_pid` stays 0 while it runs. */
static bool look_at(pid_t id, siginfo_t *report)
{
    report->si_pid = 0;
    return waitid(P_PID, (id_t)id, report, WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL) == 0;
}

static pid_t inner_id_of(pid_t id)
{
    char *status = proc_read(proc_path(id, "status").text, NULL);
    for (const char *at = proc_field(status, "NSpid:"); at && *at == '\t';)
        id = (pid_t)strtol(at, (char **)&at, 10);
    free(status);
    return id;
}

/* The main thread comes first, so of two holders only one gets any thread. */
static bool list_new_threads(struct holder *holder)
{
    DIR *folder = opendir(proc_path(holder->hold->pid, "task").text);
    if (!folder)
        return give_up(holder, errno == ENOENT ? STOP_ENDED : STOP_NO_HOLDER, errno);
    bool ok = true;
    for (const struct dirent *entry; ok && (entry = readdir(folder));) {
        pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);
        siginfo_t report;
        struct error ignored;
        if (id <= 0 || look_at(id, &report))
            continue;
        if (holder->count == HOLD_MAX_THREADS)
            ok = give_up(holder, STOP_TOO_MANY_THREADS, 0);
        else if (!array_reserve(&holder->tracees, &holder->capacity, holder->count + 1, &ignored))
            ok = give_up(holder, STOP_NO_HOLDER, ENOMEM);
        else
            holder->tracees[holder->count++] =
                (struct tracee){.id = id, .inner_id = holder->has_own_ids ? inner_id_of(id) : id};
    }
    closedir(folder);
    return ok;
}

static bool note_gone(struct holder *holder, struct tracee *tracee)
{
    tracee->state = THREAD_GONE;
    return tracee->id != holder->hold->pid || give_up(holder, STOP_ENDED, 0);
}

static bool seize(struct holder *holder, struct tracee *tracee)
{
    if (ptrace(PTRACE_SEIZE, tracee->id, NULL, NULL) == 0) {
        ptrace(PTRACE_INTERRUPT, tracee->id, NULL, NULL);
        tracee->state = THREAD_SEIZED;
        holder->seized_count++;
        return true;
    }
    /* A thread that has just ended is refused like one that we have no right to. */
    int cause = errno;
    char *status = proc_read(proc_path(tracee->id, "status").text, NULL);
    const char *state = proc_field(status, "State:\t");
    bool is_gone = cause == ESRCH || !state || *state == 'Z' || *state == 'X';
    int64_t tracer = proc_number(status, "TracerPid:");
    free(status);
    holder->hold->other_tracer = tracer > 0 ? (pid_t)tracer : 0;
    return is_gone ? note_gone(holder, tracee) : give_up(holder, STOP_REFUSED, cause);
}

static bool read_registers(pid_t id, struct dump_thread *thread)
{
    uint64_t words[64];
    struct iovec set = {words, sizeof words};
    return ptrace(PTRACE_GETREGSET, id, (void *)NT_PRSTATUS, &set) == 0 &&
           dump_thread_set_registers(thread, TRACED_MACHINE, words, set.iov_len / sizeof *words);
}

/* A new thread would run unseen. The flags of clone3 are not among its arguments. */
static bool may_start_code(long call, uint64_t first_argument)
{
    return call == SYS_execve || call == SYS_execveat || call == SYS_clone3 ||
           (call == SYS_clone && first_argument & CLONE_THREAD);
}

/* A thread in uninterruptible sleep, as on a dead network disk, stops only when it wakes, but runs
 * no code before that. In a system call it is in native code, so its references are on its stack.
 * The file has the call's number, six arguments, the stack pointer and the program counter. */
static bool read_blocked_call(pid_t id, struct dump_thread *thread)
{
    enum { STACK_POINTER_FIELD = 7 };
    char *text = proc_read(proc_path(id, "syscall").text, NULL), *at = text;
    long number = text ? strtol(text, &at, 10) : -1;
    bool is_blocked = at != text && number >= 0 && !may_start_code(number, strtoull(at, NULL, 16));
    for (int i = 0; is_blocked && i < STACK_POINTER_FIELD; i++)
        thread->stack_pointer = strtoull(at, &at, 16);
    free(text);
    return is_blocked && thread->stack_pointer;
}

static bool check_on(struct holder *holder, struct tracee *tracee)
{
    struct hold *hold = holder->hold;
    struct dump_thread *thread = &hold->threads[hold->thread_count];
    siginfo_t report;
    if (!look_at(tracee->id, &report) || (report.si_pid && report.si_code != CLD_TRAPPED))
        return note_gone(holder, tracee);
    *thread = (struct dump_thread){0};
    if (report.si_pid ? read_registers(tracee->id, thread)
                      : clock_now() - hold->start_ns > BLOCKED_PATIENCE &&
                            read_blocked_call(tracee->id, thread)) {
        thread->id = (uint32_t)tracee->inner_id;
        tracee->state = THREAD_STILL;
        hold->thread_count++;
    }
    return true;
}

static bool is_in_time(struct holder *holder)
{
    return clock_now() < holder->stop_deadline_ns || give_up(holder, STOP_LATE, 0);
}

static bool await_still(struct holder *holder, struct tracee *tracee)
{
    sigset_t news;
    sigemptyset(&news);
    sigaddset(&news, SIGCHLD);
    struct timespec a_while = as_timespec(MILLISECOND);
    while (tracee->state == THREAD_SEIZED) {
        if (!check_on(holder, tracee) || !is_in_time(holder))
            return false;
        if (tracee->state == THREAD_SEIZED)
            sigtimedwait(&news, NULL, &a_while);
    }
    return true;
}

/* A list that is read while threads come and go can miss one, so the kernel's count decides. A
 * thread that ended in our hands stays in that count. */
static bool stop_all(struct holder *holder)
{
    struct proc_path status = proc_path(holder->hold->pid, "status");
    for (size_t first = 0;;) {
        for (size_t i = first; i < holder->count; i++)
            if (!seize(holder, &holder->tracees[i]) || !is_in_time(holder))
                return false;
        for (; first < holder->count; first++)
            if (!await_still(holder, &holder->tracees[first]))
                return false;
        if (proc_file_number(status.text, "Threads:") == holder->seized_count)
            return true;
        if (!is_in_time(holder) || !list_new_threads(holder))
            return false;
    }
}

static bool is_recorder_stopped(const struct hold *hold)
{
    char text[128];
    ssize_t size = pread(hold->recorder_stat, text, sizeof text - 1, 0);
    text[size > 0 ? size : 0] = '\0';
    const char *name_end = strrchr(text, ')');
    return name_end && strncmp(name_end, ") T", 3) == 0;
}

static bool await_end_of_line(const struct hold *hold)
{
    struct pollfd line = {.fd = hold->line, .events = POLLIN};
    for (int64_t left; (left = hold->deadline_ns - clock_now()) > 0;) {
        struct timespec wait = as_timespec(clock_earlier(left, WATCH_INTERVAL));
        if (ppoll(&line, 1, &wait, NULL) > 0)
            return true;
        if (is_recorder_stopped(hold))
            break;
    }
    return false;
}

/* A thread of its own, as the end of one frees all tracees at once, with no memory to give back
 * first. With PTRACE_DETACH, those that run again would take the processor from us. */
static void *trace(void *context)
{
    struct holder *holder = context;
    struct hold *hold = holder->hold;
    char go;
    if (read(hold->line, &go, 1) != 1 || !list_new_threads(holder))
        return NULL;
    hold->deadline_ns = clock_after(hold->limit_ns);
    holder->stop_deadline_ns = clock_earlier(hold->deadline_ns, clock_after(STOP_PATIENCE));
    end_by(holder, holder->stop_deadline_ns);
    hold->start_ns = clock_now();
    if (stop_all(holder)) {
        end_by(holder, hold->deadline_ns);
        hold->outcome = STOP_HELD;
        send(hold->line, "", 1, MSG_NOSIGNAL);
        hold->has_lasted = await_end_of_line(hold);
    }
    hold->end_ns = clock_now();
    return NULL;
}

_Noreturn void holder_run(struct hold *hold)
{
    struct holder holder = {.hold = hold,
                            .has_own_ids = !proc_shares_namespace(hold->pid, "ns/pid")};
    struct sigevent expiry = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    pthread_t tracer;
    /* Out of the job, so that what stops that does not stop us. */
    setpgid(0, 0);
    prctl(PR_SET_NAME, TRACED_HOLDER_NAME);
    signal(SIGCHLD, SIG_DFL);
    /* Not the C library's call, which an older one keeps in librt. */
    if (syscall(SYS_timer_create, CLOCK_MONOTONIC, &expiry, &holder.timer) != 0) {
        give_up(&holder, STOP_NO_HOLDER, errno);
        _exit(0);
    }
    int cause = pthread_create(&tracer, NULL, trace, &holder);
    if (cause)
        give_up(&holder, STOP_NO_HOLDER, cause);
    else
        pthread_join(tracer, NULL);
    _exit(0);
}
