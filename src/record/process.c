#include "record/process.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/proc_files.h"
#include "record/runtime_kind.h"

enum { STAT_FLAGS = 9, STAT_START_TIME = 22, STAT_EXIT_SIGNAL = 38, STAT_EXIT_CODE = 52 };
enum { KERNEL_PF_EXITING = 0x4, KERNEL_PF_SIGNALED = 0x400 };

static bool is_one_of(const char *text, const char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(text, words[i]) == 0)
            return true;
    return false;
}

static bool is_assembly(const char *path)
{
    const char *dot = strrchr(path, '.');
    return dot && (strcasecmp(dot, ".dll") == 0 || strcasecmp(dot, ".exe") == 0);
}

static bool is_host(const char *program)
{
    static const char *const hosts[] = {"dotnet", "mono", "mono-sgen", "mono-boehm", "cli"};
    return is_one_of(basename(program), hosts, COUNT_OF(hosts));
}

/* The assembly is the first argument that is not for the host itself. */
static void read_host_arguments(struct process *process, const char *arguments, const char *end)
{
    static const char *const with_value[] = {"--depsfile",
                                             "--runtimeconfig",
                                             "--additionalprobingpath",
                                             "--additional-deps",
                                             "--fx-version",
                                             "--roll-forward",
                                             "--config",
                                             "--roll-forward-on-no-candidate-fx"};
    bool is_value = false;
    for (const char *at = arguments + strlen(arguments) + 1; at < end; at += strlen(at) + 1) {
        if (!is_value && at[0] != '-' && strcmp(at, "exec") != 0) {
            snprintf(process->assembly, sizeof process->assembly, "%s", is_assembly(at) ? at : "");
            return;
        }
        if (strcmp(at, "--runtimeconfig") == 0 && at + strlen(at) + 1 < end)
            snprintf(process->config_file, sizeof process->config_file, "%s", at + strlen(at) + 1);
        is_value = !is_value && is_one_of(at, with_value, COUNT_OF(with_value));
    }
}

void process_set_names(struct process *process, const char *arguments, size_t size)
{
    snprintf(process->program, sizeof process->program, "%s", arguments);
    if (is_host(arguments))
        read_host_arguments(process, arguments, arguments + size);
    const char *name = basename(process->assembly[0] ? process->assembly : process->program);
    size_t length = strlen(name) - (is_assembly(name) ? strlen(".dll") : 0);
    memcpy(process->name, name, length < NAME_MAX ? length : NAME_MAX);
}

static void read_names(struct process *process)
{
    size_t size;
    char *arguments = proc_read(proc_path(process->pid, "cmdline").text, &size);
    if (arguments)
        process_set_names(process, arguments, size);
    free(arguments);
}

bool process_read_stat(pid_t pid, struct process_stat *stat)
{
    char *text = proc_read(proc_path(pid, "stat").text, NULL);
    const char *at = text ? strrchr(text, ')') : NULL;
    bool exists = at && at[1];
    *stat = (struct process_stat){.is_stopped = exists && strchr("Tt", at[2]),
                                  .is_zombie = exists && strchr("ZX", at[2])};
    for (int field = 3; exists && (at = strchr(at + 1, ' ')); field++) {
        uint64_t number = strtoull(at, NULL, 10);
        if (field == STAT_FLAGS) {
            stat->is_exiting = number & KERNEL_PF_EXITING;
            stat->has_fatal_signal = number & KERNEL_PF_SIGNALED;
        }
        if (field == STAT_START_TIME)
            stat->start_ticks = number;
        if (field == STAT_EXIT_SIGNAL)
            stat->exit_signal = (int)number;
        if (field == STAT_EXIT_CODE)
            stat->wait_status = (int)number;
    }
    free(text);
    return exists;
}

/* False for a process that is gone, or only waits to be reaped. */
static bool read_stat(struct process *process)
{
    struct process_stat stat;
    if (!process_read_stat(process->pid, &stat) || stat.is_zombie)
        return false;
    process->is_stopped = stat.is_stopped;
    process->start_ticks = stat.start_ticks;
    process->is_forked_walker = stat.exit_signal == 0;
    return true;
}

/* The number at `index` of a line of several, or its last; 0 without the line. */
static unsigned long nth_number(const char *line, size_t index)
{
    unsigned long number = 0;
    for (size_t i = 0; line && i <= index && *line == '\t'; i++)
        number = strtoul(line, (char **)&line, 10);
    return number;
}

static bool read_identity(pid_t pid, struct process *process)
{
    *process = (struct process){.pid = pid};
    char *status = proc_read(proc_path(pid, "status").text, NULL);
    if (!status)
        return false;
    process->pid = (pid_t)nth_number(proc_field(status, "Tgid:"), 0);
    process->inner_pid = (pid_t)nth_number(proc_field(status, "NSpid:"), SIZE_MAX);
    if (process->inner_pid == 0)
        process->inner_pid = process->pid;
    process->uid = (uid_t)nth_number(proc_field(status, "Uid:"), 1);
    process->gid = (gid_t)nth_number(proc_field(status, "Gid:"), 1);
    free(status);
    read_names(process);
    return read_stat(process);
}

bool process_inspect(pid_t pid, struct process *process, struct error *error)
{
    if (!read_identity(pid, process))
        return error_set(error, "no such process: %d; see `heapdb ps`", pid);
    runtime_kind_detect(process);
    return true;
}

bool process_check_recordable(const struct process *process, struct error *error)
{
    char user[64];
    process_user(process, user, sizeof user);
    if (process->runtime == RUNTIME_HIDDEN && process->uid != geteuid())
        return error_set(
            error, "process %d belongs to another user (%s); run heapdb as that user or as root",
            process->pid, user);
    if (process->runtime == RUNTIME_HIDDEN)
        return error_set(
            error, "no permission to look into process %d; run heapdb as root, with CAP_SYS_PTRACE",
            process->pid);
    if (process->runtime == RUNTIME_NONE)
        return error_set(error, "process %d (%s) is not a .NET process; see `heapdb ps`",
                         process->pid, process->name);
    if (process->runtime == RUNTIME_NATIVE_AOT)
        return error_set(error,
                         "process %d (%s) is a NativeAOT program, which cannot load an agent; "
                         "record a build without PublishAot",
                         process->pid, process->name);
    if (process->is_stopped)
        return error_set(
            error, "process %d is stopped; resume it with `kill -CONT %d`, or in its debugger",
            process->pid, process->pid);
    return true;
}

static bool has_name(const struct process *process, const char *name)
{
    return strcmp(name, process->name) == 0 || strcmp(name, basename(process->program)) == 0 ||
           (process->assembly[0] && strcmp(name, basename(process->assembly)) == 0);
}

/* With a name: those that have it, hidden ones too. Names are cheaper to read than runtimes. */
static bool gather(const char *name, struct process **processes, size_t *count, struct error *error)
{
    DIR *folder = opendir("/proc");
    if (!folder)
        return error_set(error, "cannot read /proc: %s; mount it", strerror(errno));
    size_t capacity = 0;
    bool ok = true;
    *processes = NULL;
    *count = 0;
    for (const struct dirent *entry; ok && (entry = readdir(folder));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        struct process process;
        if (pid <= 0 || !read_identity(pid, &process) || !process.program[0] ||
            process.is_forked_walker || (name && !has_name(&process, name)))
            continue;
        runtime_kind_detect(&process);
        if (process.runtime == RUNTIME_NONE || (process.runtime == RUNTIME_HIDDEN && !name))
            continue;
        ok = array_reserve(processes, &capacity, *count + 1, error);
        if (ok)
            (*processes)[(*count)++] = process;
    }
    closedir(folder);
    if (!ok)
        free(*processes);
    return ok;
}

bool process_list(struct process **processes, size_t *count, struct error *error)
{
    return gather(NULL, processes, count, error);
}

bool process_find(const char *name, struct process *process, bool *is_found, struct error *error)
{
    struct process *matches;
    size_t count, visible = 0;
    if (!gather(name, &matches, &count, error))
        return false;
    char pids[256] = "";
    for (size_t i = 0; i < count; i++) {
        bool is_visible = matches[i].runtime != RUNTIME_HIDDEN;
        if (is_visible || visible == 0)
            *process = matches[i];
        if (is_visible)
            snprintf(pids + strlen(pids), sizeof pids - strlen(pids), "%s%d", visible++ ? ", " : "",
                     matches[i].pid);
    }
    free(matches);
    *is_found = count > 0;
    if (count == 0)
        error_format(error, EXIT_FAILED, "no .NET process is named %s; see `heapdb ps`", name);
    return visible < 2 ||
           error_set(error, "several processes are named %s (%s); choose one with -p", name, pids);
}

bool process_is_alive(const struct process *process)
{
    struct process now = {.pid = process->pid};
    return read_stat(&now) && now.start_ticks == process->start_ticks;
}

bool process_is_build_tool(const struct process *process)
{
    static const char *const tools[] = {"dotnet",
                                        "dotnet-watch",
                                        "MSBuild",
                                        "xbuild",
                                        "csc",
                                        "vbc",
                                        "fsc",
                                        "mcs",
                                        "rzc",
                                        "VBCSCompiler",
                                        "vstest.console",
                                        "datacollector",
                                        "NuGet.CommandLine.XPlat",
                                        "NuGet.Build.Tasks.Console",
                                        "crossgen2",
                                        "illink",
                                        "ilc"};
    return is_one_of(process->name, tools, COUNT_OF(tools));
}

char *process_variable(const struct process *process, const char *name)
{
    size_t size, length = strlen(name);
    char *all = proc_read(proc_path(process->pid, "environ").text, &size), *value = NULL;
    for (const char *at = all; all && !value && at < all + size; at += strlen(at) + 1)
        if (strncmp(at, name, length) == 0 && at[length] == '=')
            value = strdup(at + length + 1);
    free(all);
    return value;
}

char *process_command_line(const struct process *process, bool with_arguments)
{
    size_t size;
    char *line = with_arguments ? proc_read(proc_path(process->pid, "cmdline").text, &size) : NULL;
    for (size_t i = 0; line && i + 1 < size; i++)
        if (line[i] == '\0')
            line[i] = ' ';
    if (!line && asprintf(&line, "%s%s%s", process->program, process->assembly[0] ? " " : "",
                          process->assembly) < 0)
        return NULL;
    return line;
}

void process_user(const struct process *process, char *user, size_t capacity)
{
    /* Not getpwuid, which a static build cannot call. */
    char *accounts = proc_read("/etc/passwd", NULL), *rest = accounts;
    snprintf(user, capacity, "%u", process->uid);
    for (char *line; (line = strsep(&rest, "\n"));) {
        const char *name = strsep(&line, ":");
        if (strsep(&line, ":") && line && strtoul(line, NULL, 10) == process->uid) {
            snprintf(user, capacity, "%s", name);
            break;
        }
    }
    free(accounts);
}
