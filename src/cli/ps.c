#include <stdlib.h>
#include <unistd.h>

#include "base/array.h"
#include "base/console.h"
#include "base/memory_limit.h"
#include "cli/command.h"
#include "record/attach.h"

static const struct option_spec options[] = {
    {"all", 'a', OPTION_FLAG, NULL, false,
     "also list .NET processes that cannot be recorded, and why"},
    OPTION_SPEC_FORMAT,
    {0},
};

static void add_row(struct table *table, const struct process *process, const char *obstacle,
                    bool shows_obstacle)
{
    char user[64], *command_line = process_command_line(process, false);
    process_user(process, user, sizeof user);
    table_integer(table, process->pid);
    table_text(table, process->name);
    table_text(table, process->runtime == RUNTIME_MONO      ? "mono"
                      : process->runtime == RUNTIME_CORECLR ? "coreclr"
                                                            : "nativeaot");
    table_text(table, process->runtime_version[0] ? process->runtime_version : NULL);
    table_text(table, user);
    table_measured(table, memory_resident(process->pid));
    table_text(table, command_line);
    if (shows_obstacle)
        table_text(table, obstacle);
    free(command_line);
}

static bool run(const struct arguments *arguments, struct error *error)
{
    static const struct column columns[] = {
        {"pid", "pid", COLUMN_INTEGER},
        {"name", "name", COLUMN_TEXT},
        {"runtime", "runtime", COLUMN_TEXT},
        {"version", "version", COLUMN_TEXT},
        {"user", "user", COLUMN_TEXT},
        {"working_set_bytes", "memory", COLUMN_BYTES},
        {"command_line", "command", COLUMN_NAME},
        {"obstacle", "cannot be recorded", COLUMN_TEXT},
    };
    struct process *processes;
    size_t count, listed = 0;
    if (!process_list(&processes, &count, error))
        return false;
    bool lists_all = option_given(arguments, "all");
    enum table_format format = option_format(arguments);
    struct table *table = table_begin(stdout, format, columns, COUNT_OF(columns) - !lists_all);
    for (size_t i = 0; i < count; i++) {
        const char *obstacle = attach_obstacle(&processes[i]);
        if (obstacle && !lists_all)
            continue;
        add_row(table, &processes[i], obstacle, lists_all);
        listed++;
    }
    free(processes);
    if (!table_end(table, error))
        return false;
    if (format == FORMAT_TABLE && listed < count)
        console_note("%zu more cannot be recorded; `heapdb ps --all` says why", count - listed);
    else if (format == FORMAT_TABLE && count == 0)
        console_note("no .NET process is running%s",
                     geteuid() ? " as you; root sees those of all users" : "");
    return true;
}

const struct command ps_command = {
    .name = "ps",
    .group = GROUP_RECORD,
    .summary = "list the processes that can be recorded",
    .usage = "[OPTIONS]",
    .description =
        "Lists the .NET processes, and the Mono processes that were started with the\n"
        "agent. It reads /proc and disturbs none of them. Root also sees those of other\n"
        "users and of containers. Arguments are left out, as they often hold secrets.",
    .examples = "heapdb ps\n"
                "# why is mine missing?\n"
                "heapdb ps --all",
    .options = options,
    .run = run,
};
