#include "dump/traced_rights.h"

#include <errno.h>
#include <inttypes.h>
#include <linux/capability.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/proc_files.h"

enum verdict { MAY_TRACE, IS_REFUSED, PTRACE_IS_FILTERED, READING_IS_FILTERED };
enum { YAMA_ONLY_DESCENDANTS = 1, YAMA_NOBODY = 3 };

/* Reading takes the same right as tracing. Nothing is at address 0, so success is EFAULT. */
static int try_to_read(pid_t pid)
{
    char byte;
    struct iovec here = {&byte, 1}, there = {NULL, 1};
    return process_vm_readv(pid, &here, 1, &there, 1, 0) < 0 ? errno : EFAULT;
}

/* In a child, as a seccomp filter may kill whoever tries. It writes each verdict that would hold
 * if it died now. No process has the id 0. */
static _Noreturn void probe(pid_t pid, int verdicts)
{
    prctl(PR_SET_DUMPABLE, 0); /* no core file */
    bool ok = write(verdicts, &(char){PTRACE_IS_FILTERED}, 1) == 1 &&
              ptrace(PTRACE_SEIZE, 0, NULL, NULL) < 0 && errno == ESRCH &&
              write(verdicts, &(char){READING_IS_FILTERED}, 1) == 1 && try_to_read(0) == ESRCH;
    if (ok) {
        int cause = try_to_read(pid);
        char verdict = cause == EFAULT || cause == ESRCH ? MAY_TRACE : IS_REFUSED;
        ok = write(verdicts, &verdict, 1) == 1;
    }
    _exit(!ok);
}

static bool run_probe(pid_t pid, enum verdict *verdict)
{
    int ends[2];
    if (pipe(ends) != 0)
        return false;
    pid_t child = fork();
    if (child == 0)
        probe(pid, ends[1]);
    close(ends[1]);
    while (child > 0 && waitpid(child, NULL, 0) < 0 && errno == EINTR)
        continue;
    char verdicts[4];
    ssize_t count = child > 0 ? read(ends[0], verdicts, sizeof verdicts) : 0;
    close(ends[0]);
    if (count > 0)
        *verdict = (enum verdict)verdicts[count - 1];
    return count > 0;
}

static uint64_t capabilities(const char *status, const char *key)
{
    const char *field = proc_field(status, key);
    return field ? strtoull(field, NULL, 16) : 0;
}

/* The real, the effective and the saved id must all be our real one. */
static bool has_other_id(const char *status, const char *key, unsigned long ours)
{
    const char *at = proc_field(status, key);
    for (int i = 0; at && i < 3; i++)
        if (strtoul(at, (char **)&at, 10) != ours)
            return true;
    return false;
}

static struct trace_rights read_rights(const struct process *process)
{
    char *ours = proc_read("/proc/self/status", NULL);
    char *its = proc_read(proc_path(process->pid, "status").text, NULL);
    /* The kernel gives the files of a process that is not dumpable to root. */
    struct stat memory;
    struct trace_rights rights = {
        .has_capability = capabilities(ours, "CapEff:") >> CAP_SYS_PTRACE & 1,
        .is_other_user = has_other_id(its, "Uid:", getuid()),
        .is_other_group = has_other_id(its, "Gid:", getgid()),
        .has_more_capabilities = capabilities(its, "CapPrm:") & ~capabilities(ours, "CapPrm:"),
        .is_undumpable = stat(proc_path(process->pid, "mem").text, &memory) == 0 &&
                         memory.st_uid != process->uid,
        .yama_scope = proc_file_number("/proc/sys/kernel/yama/ptrace_scope", "")};
    free(ours);
    free(its);
    return rights;
}

bool traced_explain_rights(const struct process *process, const struct trace_rights *rights,
                           struct error *error)
{
    pid_t pid = process->pid;
    char user[64];
    process_user(process, user, sizeof user);
    if (rights->yama_scope >= YAMA_NOBODY)
        return error_set(error,
                         "no right to trace process %d: kernel.yama.ptrace_scope is 3, which "
                         "forbids all tracing until a reboot; enable diagnostics for the agent",
                         pid);
    if (rights->has_capability)
        return error_set(error,
                         "no right to trace process %d, even with CAP_SYS_PTRACE: AppArmor or "
                         "SELinux forbids it, or the process is outside heapdb's user namespace; "
                         "run heapdb on the host",
                         pid);
    if (rights->is_other_user)
        return error_set(error,
                         "no right to trace process %d: it belongs to another user (%s); run "
                         "heapdb as that user, or with CAP_SYS_PTRACE",
                         pid, user);
    if (rights->is_other_group)
        return error_set(error,
                         "no right to trace process %d: it has another group (%u); run heapdb "
                         "with that group, or with CAP_SYS_PTRACE",
                         pid, process->gid);
    if (rights->has_more_capabilities || rights->is_undumpable)
        return error_set(error,
                         "no right to trace process %d: it %s; run heapdb with CAP_SYS_PTRACE", pid,
                         rights->has_more_capabilities ? "has capabilities that heapdb lacks"
                                                       : "is not dumpable");
    /* Yama does not hide a process's mappings. */
    if (rights->yama_scope >= YAMA_ONLY_DESCENDANTS && process->runtime != RUNTIME_HIDDEN)
        return error_set(error,
                         "no right to trace process %d: kernel.yama.ptrace_scope is %" PRId64
                         "; run heapdb with CAP_SYS_PTRACE",
                         pid, rights->yama_scope);
    return error_set(error,
                     "no right to trace process %d: %sAppArmor or SELinux forbids it; run heapdb "
                     "with CAP_SYS_PTRACE, or on the host",
                     pid, process->uid == 0 ? "it is not dumpable, or " : "");
}

bool traced_check_rights(const struct process *process, struct error *error)
{
    enum verdict verdict;
    if (!run_probe(process->pid, &verdict))
        return error_set(error, "cannot start a process: %s; raise the limit on processes",
                         strerror(errno));
    if (verdict == PTRACE_IS_FILTERED || verdict == READING_IS_FILTERED)
        return error_set(error,
                         "no right to trace process %d: a seccomp filter or sandbox denies heapdb "
                         "%s; allow that system call, as a container's SYS_PTRACE does",
                         process->pid,
                         verdict == PTRACE_IS_FILTERED ? "ptrace" : "process_vm_readv");
    if (verdict == MAY_TRACE && process->runtime != RUNTIME_HIDDEN)
        return true;
    struct trace_rights rights = read_rights(process);
    return traced_explain_rights(process, &rights, error);
}
