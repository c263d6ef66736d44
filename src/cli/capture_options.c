#include "cli/capture_options.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "wire/wire.h"

const struct option_spec capture_option_specs[] = {
    {"pid", 'p', OPTION_COUNT, "PID", false, "the process to attach to"},
    {"name", 'n', OPTION_TEXT, "NAME", false,
     "the process to attach to, by its name in `heapdb ps`"},
    {"output", 'o', OPTION_PATH, "FILE", false,
     "the file to create or add to (default: NAME-PID.heapdb)"},
    {"full", 0, OPTION_FLAG, NULL, false,
     "store every object, reference and root, not only class totals"},
    {"gc", 0, OPTION_FLAG, NULL, false,
     "force a full collection first: no garbage; on CoreCLR, precise stacks"},
    {"next-gc", 0, OPTION_DURATION, "TIMEOUT", true,
     "wait for the program's own next collection (default: 60s): on CoreCLR, precise stacks with "
     "no forced GC; on Mono, all roots; "
     "implies --full"},
    {"fork", 0, OPTION_FLAG, NULL, false,
     "pause only to fork, and walk the child's copy of the heap (CoreCLR)"},
    {"native", 0, OPTION_FLAG, NULL, false,
     "also walk malloc's heap, in a forked child: used and free, sizes, and owning classes"},
    {"strings", 0, OPTION_FLAG, NULL, false,
     "store the start of each string, which may be secret; implies --full"},
    {"values", 0, OPTION_FLAG, NULL, false,
     "store the values of fields, which may be secret; implies --strings"},
    {"max-pause", 0, OPTION_DURATION, "DURATION", false,
     "give up a walk that would pause the process for longer (default: 2s; 0: no limit)"},
    {"meta", 0, OPTION_TEXT, "KEY=VALUE", false, "add your own metadata; may be repeated"},
    {"keep-args", 0, OPTION_FLAG, NULL, false,
     "store the process's arguments, which may be secret"},
    {"agent-dir", 0, OPTION_PATH, "FOLDER", false,
     "where to put the agent for the process to load, as that process sees it"},
    {0},
};

static bool read_metadata(const struct arguments *arguments, struct capture_options *options,
                          struct error *error)
{
    static const char scope[] = "profile.scope=";
    options->metadata = calloc(arguments->option_count + 1, sizeof *options->metadata);
    if (!options->metadata)
        return error_no_memory(error);
    for (const char *pair; (pair = option_text_at(arguments, "meta", options->metadata_count));) {
        if (pair[0] == '=' || !strchr(pair, '='))
            return error_usage(error, "--meta takes KEY=VALUE, not \"%s\"", pair);
        if (strncmp(pair, scope, strlen(scope)) == 0 && strcmp(pair + strlen(scope), "app") != 0 &&
            strcmp(pair + strlen(scope), "common") != 0)
            return error_usage(error, "profile.scope is app or common, not \"%s\"",
                               pair + strlen(scope));
        options->metadata[options->metadata_count++] = pair;
    }
    return true;
}

static uint32_t flag_if(const struct arguments *arguments, const char *name, uint32_t flags)
{
    return option_given(arguments, name) ? flags : 0;
}

bool capture_options_read(const struct arguments *arguments, struct capture_options *options,
                          struct error *error)
{
    int64_t pid = option_number(arguments, "pid", 0);
    *options = (struct capture_options){
        .pid = (pid_t)pid,
        .name = option_text(arguments, "name"),
        .output = option_text(arguments, "output"),
        .agent_dir = option_text(arguments, "agent-dir"),
        .keeps_arguments = option_given(arguments, "keep-args"),
        .take_flags = flag_if(arguments, "full", TAKE_FULL) | flag_if(arguments, "gc", TAKE_GC) |
                      flag_if(arguments, "next-gc", TAKE_NEXT_GC | TAKE_FULL) |
                      flag_if(arguments, "fork", TAKE_FORK) |
                      flag_if(arguments, "native", TAKE_NATIVE) |
                      flag_if(arguments, "strings", TAKE_STRINGS | TAKE_FULL) |
                      flag_if(arguments, "values", TAKE_VALUES | TAKE_STRINGS | TAKE_FULL),
        .max_pause_ns = option_number(arguments, "max-pause", 2 * SECOND),
        .next_gc_wait_ns = option_number(arguments, "next-gc", 60 * SECOND),
    };
    if (option_given(arguments, "pid") && (pid <= 0 || pid > INT_MAX))
        return error_usage(error, "%s is no process id; see `heapdb ps`",
                           option_text(arguments, "pid"));
    if (options->pid && options->name)
        return error_usage(error, "-p and -n both name a process; give one of them");
    if (options->take_flags & TAKE_GC && options->take_flags & TAKE_NEXT_GC)
        return error_usage(
            error, "--gc forces a collection and --next-gc waits for one; give one of them");
    if (options->next_gc_wait_ns == 0)
        return error_usage(error, "--next-gc needs time to wait; give it a timeout above 0");
    if (options->output && !options->output[0])
        return error_usage(error, "-o needs a file name");
    if (options->agent_dir && options->agent_dir[0] != '/')
        return error_usage(error, "--agent-dir needs an absolute path, as the process sees it");
    return read_metadata(arguments, options, error);
}

struct shell_word shell_word(const char *word)
{
    struct shell_word quoted;
    bool is_plain = !strpbrk(word, " \t\n!\"#$&'()*;<>?[\\]^`{|}~");
    char *at = stpcpy(quoted.text, is_plain ? "" : "'");
    if (word[0] == '-')
        at = stpcpy(at, "./");
    for (; *word && at < quoted.text + sizeof quoted.text - 8; word++) {
        if (*word == '\'')
            at = stpcpy(at, "'\\'");
        *at++ = *word;
    }
    stpcpy(at, is_plain ? "" : "'");
    return quoted;
}
