#include "record/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"
#include "base/console.h"
#include "record/agent_files.h"
#include "record/runtime_kind.h"
#include "record/signals.h"
#include "record/sockets.h"
#include "wire/rendezvous.h"
#include "wire/wire.h"

/* The runtime's variables, less their prefix. */
#define PROFILERS_ENABLED "ENABLE_NOTIFICATION_PROFILERS"
#define PROFILER_LIST "NOTIFICATION_PROFILERS"
/* Every runtime reads the old prefix. From .NET 11 on, a variable with the new one hides it. */
#define OLD_PREFIX "CORECLR_"
#define NEW_PREFIX "DOTNET_"

/* Where a list for the architecture is set, the runtime reads only that one. */
static const char *const profiler_lists[] = {PROFILER_LIST, PROFILER_LIST "_64",
                                             PROFILER_LIST "_ARM64"};

enum { STATUS_OF_SIGNAL = 128 };

static bool set_variable(const char *name, const char *value, struct error *error)
{
    return setenv(name, value, 1) == 0 || error_no_memory(error);
}

static bool append_to_variable(const char *name, const char *item, const char *separator,
                               struct error *error)
{
    const char *old = getenv(name);
    if (!old || !old[0])
        return set_variable(name, item, error);
    char *value;
    if (asprintf(&value, "%s%s%s", old, separator, item) < 0)
        return error_no_memory(error);
    bool ok = set_variable(name, value, error);
    free(value);
    return ok;
}

static bool variable_has(const char *name, const char *text)
{
    const char *value = getenv(name);
    return value && strstr(value, text);
}

struct variable_name {
    char text[64];
};

static struct variable_name prefixed(const char *prefix, const char *setting)
{
    struct variable_name name;
    snprintf(name.text, sizeof name.text, "%s%s", prefix, setting);
    return name;
}

/* NULL for an empty variable too, as the runtime has it. */
static const char *setting_under(const char *prefix, const char *setting)
{
    const char *value = getenv(prefixed(prefix, setting).text);
    return value && value[0] ? value : NULL;
}

/* What a runtime reads that tries `prefix` first. */
static const char *setting_in_effect(const char *prefix, const char *setting)
{
    const char *value = setting_under(prefix, setting);
    return value ? value : setting_under(OLD_PREFIX, setting);
}

/* Makes a runtime that tries `prefix` first load `entry`, and the profilers that it would have. */
static bool add_profiler(const char *prefix, const char *entry, struct error *error)
{
    const char *enabled = setting_in_effect(prefix, PROFILERS_ENABLED);
    bool were_enabled = enabled && strtoul(enabled, NULL, 16) != 0;
    for (size_t i = 0; i < COUNT_OF(profiler_lists); i++) {
        const char *list = setting_in_effect(prefix, profiler_lists[i]);
        if (!list && i > 0)
            continue;
        const char *kept = list && were_enabled ? list : "";
        char *value;
        if (asprintf(&value, "%s%s", strstr(kept, CLSID_TEXT_GUEST) ? "" : entry, kept) < 0)
            return error_no_memory(error);
        bool ok = set_variable(prefixed(prefix, profiler_lists[i]).text, value, error);
        free(value);
        if (!ok)
            return false;
    }
    return set_variable(prefixed(prefix, PROFILERS_ENABLED).text, "1", error);
}

static bool is_new_prefix_used(void)
{
    bool is_used = setting_under(NEW_PREFIX, PROFILERS_ENABLED) != NULL;
    for (size_t i = 0; i < COUNT_OF(profiler_lists); i++)
        is_used |= setting_under(NEW_PREFIX, profiler_lists[i]) != NULL;
    return is_used;
}

static bool prepare_coreclr(bool is_musl, struct error *error)
{
    char agent[PATH_MAX], entry[PATH_MAX + sizeof CLSID_TEXT_GUEST + 2];
    if (!agent_locate(AGENT_FOR_CORECLR, is_musl, agent, error))
        return false;
    if (strpbrk(agent, ";=:"))
        return error_set(error,
                         "the runtime cannot be told of an agent at %s; install heapdb in a folder "
                         "without ; = or :",
                         agent);
    snprintf(entry, sizeof entry, "%s=%s;", agent, CLSID_TEXT_GUEST);
    /* The new names go first, as they fall back on what the old ones were. */
    return (!is_new_prefix_used() || add_profiler(NEW_PREFIX, entry, error)) &&
           add_profiler(OLD_PREFIX, entry, error);
}

static bool prepare_mono(char *const *command, bool is_musl, struct launch *launch,
                         struct error *error)
{
    static const char option[] = "--profile=heapdb";
    char agent[PATH_MAX];
    launch->lacks_mono_agent = !agent_locate(AGENT_FOR_MONO, is_musl, agent, error);
    if (launch->lacks_mono_agent)
        return strncmp(basename(command[0]), "mono", strlen("mono")) != 0;
    *strrchr(agent, '/') = '\0';
    bool has_option = variable_has("MONO_ENV_OPTIONS", option);
    for (char *const *word = command; *word; word++)
        has_option |= strncmp(*word, option, strlen(option)) == 0;
    return append_to_variable("LD_LIBRARY_PATH", agent, ":", error) &&
           (has_option || append_to_variable("MONO_ENV_OPTIONS", option, " ", error));
}

static bool prepare_environment(char *const *command, const struct socket_name *name,
                                uint32_t follow_flags, struct launch *launch, struct error *error)
{
    char options[sizeof name->text + 32];
    snprintf(options, sizeof options, "connect=%s%s", name->text + 1,
             follow_flags & FOLLOW_ALLOC_EXACT     ? ",alloc=exact"
             : follow_flags & FOLLOW_ALLOC_SAMPLED ? ",alloc"
                                                   : "");
    bool is_musl = executable_needs_musl(strchr(command[0], '/') ? command[0] : "/bin/sh");
    return set_variable(RENDEZVOUS_OPTIONS_VARIABLE, options, error) &&
           prepare_coreclr(is_musl, error) && prepare_mono(command, is_musl, launch, error);
}

/* Returns 0, or the errno of fork or exec. */
static int spawn(char *const *command, pid_t *pid)
{
    int report[2], cause = 0;
    if (pipe2(report, O_CLOEXEC) != 0)
        return errno;
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    *pid = fork();
    if (*pid == 0) {
        signals_restore();
        sigprocmask(SIG_SETMASK, &before, NULL);
        execvp(command[0], command);
        cause = errno;
        _exit(write(report[1], &cause, sizeof cause) > 0 ? EXIT_FAILED : EXIT_USAGE);
    }
    cause = *pid < 0 ? errno : 0;
    signals_forward_to(*pid < 0 ? 0 : *pid);
    sigprocmask(SIG_SETMASK, &before, NULL);
    close(report[1]);
    if (read(report[0], &cause, sizeof cause) > 0) {
        signals_forward_to(0);
        waitpid(*pid, NULL, 0);
    }
    close(report[0]);
    return cause;
}

bool launch_start(char *const *command, uint32_t follow_flags, struct launch *launch,
                  struct error *error)
{
    struct socket_name name;
    *launch = (struct launch){.listener = -1};
    if (!socket_name_random(RENDEZVOUS_LAUNCH, &name, error) ||
        !prepare_environment(command, &name, follow_flags, launch, error) ||
        !socket_listen(&name, &launch->listener, error))
        return false;
    int cause = spawn(command, &launch->pid);
    if (cause == 0)
        return true;
    close(launch->listener);
    return error_set(error, "cannot run %s: %s; check the command after --", command[0],
                     strerror(cause));
}

int launch_accept(struct launch *launch, struct process *process)
{
    pid_t caller;
    struct error ignored;
    for (int socket; (socket = socket_accept(launch->listener, &caller)) >= 0; close(socket)) {
        if (!process_inspect(caller, process, &ignored))
            continue;
        /* A compiler is what the user wants when the command is that compiler. */
        bool is_the_command = caller == launch->pid && strcmp(process->name, "dotnet") != 0;
        if (is_the_command || !process_is_build_tool(process))
            return socket;
    }
    return -1;
}

void launch_turn_away(struct launch *launch)
{
    struct process process;
    for (int socket; (socket = launch_accept(launch, &process)) >= 0; close(socket))
        console_note("not recording %s (%d) as well; another heapdb can, with -p %d", process.name,
                     process.pid, process.pid);
}

static void reap(struct launch *launch, int flags)
{
    siginfo_t end = {0};
    /* Its pid stays its own until no signal can be passed to it any more. */
    if (launch->has_ended ||
        waitid(P_PID, (id_t)launch->pid, &end, WEXITED | WNOWAIT | flags) != 0 || end.si_pid == 0)
        return;
    signals_forward_to(0);
    waitpid(launch->pid, NULL, 0);
    launch->has_ended = true;
    launch->exit_status = end.si_status + (end.si_code == CLD_EXITED ? 0 : STATUS_OF_SIGNAL);
}

bool launch_has_ended(struct launch *launch)
{
    reap(launch, WNOHANG);
    return launch->has_ended;
}

void launch_wait(struct launch *launch)
{
    close(launch->listener);
    launch->listener = -1;
    reap(launch, 0);
}
