#include "record/fate.h"

#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"

enum { PIDFD_OPEN_CALL = 434 }; /* the same on every architecture; older headers lack it */

/* The first version of the kernel's `struct pidfd_info`. It has the status from Linux 6.15 on. */
struct kernel_report {
    uint64_t mask, group_id;
    uint32_t ids[11];
    int32_t wait_status;
};
#define GET_KERNEL_REPORT _IOWR(0xFF, 11, struct kernel_report)
enum { REPORT_HAS_STATUS = 1 << 3 };

void fate_watch(struct fate *fate, const struct process *process)
{
    *fate = (struct fate){.pid = process->pid,
                          .start_ticks = process->start_ticks,
                          .pidfd = (int)syscall(PIDFD_OPEN_CALL, process->pid, 0)};
    /* The pid may have gone to another process meanwhile. */
    if (fate->pidfd >= 0 && !process_is_alive(process)) {
        close(fate->pidfd);
        fate->pidfd = -1;
    }
}

void fate_close(struct fate *fate)
{
    if (fate->pid && fate->pidfd >= 0)
        close(fate->pidfd);
    *fate = (struct fate){0};
}

static void accept_status(struct fate *fate, int wait_status)
{
    fate->state = WIFSIGNALED(wait_status) ? FATE_KILLED : FATE_EXITED;
    fate->signal = WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : 0;
}

static void ask_after_reaping(struct fate *fate)
{
    struct kernel_report report = {.mask = REPORT_HAS_STATUS};
    if (ioctl(fate->pidfd, GET_KERNEL_REPORT, &report) == 0 && report.mask & REPORT_HAS_STATUS)
        accept_status(fate, report.wait_status);
    else
        fate->state = FATE_UNTOLD;
}

bool fate_is_sealed(struct fate *fate)
{
    if (fate->state != FATE_ALIVE && fate->state != FATE_ENDING)
        return true;
    struct process_stat stat;
    if (!process_read_stat(fate->pid, &stat) || stat.start_ticks != fate->start_ticks)
        ask_after_reaping(fate);
    else if (stat.is_zombie || (stat.is_exiting && stat.wait_status != 0))
        accept_status(fate, stat.wait_status);
    else if (stat.is_exiting || stat.has_fatal_signal)
        fate->state = FATE_ENDING;
    return fate->state != FATE_ALIVE && fate->state != FATE_ENDING;
}

bool fate_is_crash(const struct fate *fate)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGABRT, SIGSYS};
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        if (fate->state == FATE_KILLED && fate->signal == faults[i])
            return true;
    return false;
}

struct signal_name fate_signal_name(const struct fate *fate)
{
    /* Those that end a process. Only glibc has a function for this. */
    static const char *const names[] = {
        [SIGHUP] = "HUP",   [SIGINT] = "INT",   [SIGQUIT] = "QUIT", [SIGILL] = "ILL",
        [SIGTRAP] = "TRAP", [SIGABRT] = "ABRT", [SIGBUS] = "BUS",   [SIGFPE] = "FPE",
        [SIGKILL] = "KILL", [SIGUSR1] = "USR1", [SIGSEGV] = "SEGV", [SIGUSR2] = "USR2",
        [SIGPIPE] = "PIPE", [SIGALRM] = "ALRM", [SIGTERM] = "TERM", [SIGXCPU] = "XCPU",
        [SIGXFSZ] = "XFSZ", [SIGPROF] = "PROF", [SIGPWR] = "PWR",   [SIGSYS] = "SYS"};
    struct signal_name name;
    if ((size_t)fate->signal < COUNT_OF(names) && names[fate->signal])
        snprintf(name.text, sizeof name.text, "SIG%s", names[fate->signal]);
    else
        snprintf(name.text, sizeof name.text, "signal %d", fate->signal);
    return name;
}
