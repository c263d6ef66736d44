#include "cli/commands.h"

#include <string.h>

#include "base/text.h"

#define ITEM(name) extern const struct command name##_command;
#include "cli/command_list.h"
#undef ITEM

const struct command *const commands[] = {
#define ITEM(name) &name##_command,
#include "cli/command_list.h"
#undef ITEM
    NULL,
};

const char *const command_group_titles[] = {
    [GROUP_RECORD] = "Record a process",
    [GROUP_READ] = "Read a recording",
    [GROUP_EXPLAIN] = "Find out why objects are alive",
    [GROUP_EXCHANGE] = "Work with other tools",
    [GROUP_HELP] = "Get help",
    NULL,
};

/* Words that people bring from other tools. */
static const struct {
    const char *word, *command;
} synonyms[] = {
    {"dump", "collect"}, {"snapshot", "collect"}, {"attach", "collect"},  {"dumpheap", "report"},
    {"top", "report"},   {"analyze", "report"},   {"compare", "diff"},    {"ls", "list"},
    {"query", "sql"},    {"gcroot", "paths"},     {"dumpobj", "show"},    {"monitor", "record"},
    {"run", "record"},   {"convert", "export"},   {"dumpasync", "async"}, {NULL, NULL},
};

bool command_find(const char *name, const struct command **command, struct error *error)
{
    struct suggestion suggestion = {.typed = name};
    for (size_t i = 0; commands[i]; i++) {
        *command = commands[i];
        if (strcmp(commands[i]->name, name) == 0)
            return true;
        suggestion_offer(&suggestion, commands[i]->name);
    }
    for (size_t i = 0; synonyms[i].word; i++) {
        if (strcmp(synonyms[i].word, name) == 0)
            suggestion.best = synonyms[i].command;
    }
    if (suggestion.best)
        return error_usage(error, "unknown command '%s'; did you mean '%s'?", name,
                           suggestion.best);
    return error_usage(error, "unknown command '%s'; 'heapdb --help' lists the commands", name);
}
