#include "cli/arguments.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/array.h"
#include "base/text.h"
#include "base/units.h"

struct given_option {
    const struct option_spec *spec;
    const char *text; /* NULL without a value */
    int64_t number;
};

struct parser {
    const struct command *command;
    char **words; /* those still to come */
    struct arguments *arguments;
    size_t option_capacity;
    struct error *error;
};

static const struct option_spec file_options[] = {
    {.name = "sysroot",
     .type = OPTION_PATH,
     .value_name = "DIR",
     .help = "the process's files, for a core of the kernel or gcore"},
    {0}};

const struct option_spec *command_option(const struct command *command, size_t index)
{
    static const struct option_spec help[] = {
        {.name = "help", .letter = 'h', .help = "show this help"}, {0}};
    bool reads_files = command->group != GROUP_RECORD && command->group != GROUP_HELP;
    const struct option_spec *lists[] = {command->options, command->shared_options,
                                         reads_files ? file_options : NULL, help};
    for (size_t list = 0; list < COUNT_OF(lists); list++) {
        for (const struct option_spec *spec = lists[list]; spec && spec->name; spec++) {
            if (index-- == 0)
                return spec;
        }
    }
    return NULL;
}

static bool parse_choice(const char *choices, const char *text, int64_t *position,
                         struct error *error)
{
    *position = 0;
    for (const char *choice = choices; *choice; ++*position) {
        size_t size = strcspn(choice, "|");
        if (size == strlen(text) && strncasecmp(choice, text, size) == 0)
            return true;
        choice += size + (choice[size] == '|');
    }
    return error_usage(error, "'%s' is not a choice; use %s", text, choices);
}

static bool parse_value(struct given_option *option, struct error *error)
{
    switch (option->spec->type) {
    case OPTION_COUNT:
        return units_parse_count(option->text, &option->number, error);
    case OPTION_SIZE:
        return units_parse_size(option->text, &option->number, error);
    case OPTION_DURATION:
        return units_parse_duration(option->text, &option->number, error);
    case OPTION_CHOICE:
        return parse_choice(option->spec->value_name, option->text, &option->number, error);
    case OPTION_PATH:
        return *option->text || error_usage(error, "the path is empty; name a file");
    default:
        return true;
    }
}

/* In `--alloc exact`, GNU's rule makes `exact` an operand, which nobody means. */
static bool check_stray_value(const struct parser *parser, const struct option_spec *spec)
{
    struct given_option guess = {.spec = spec, .text = *parser->words};
    struct error ignored;
    if (!guess.text || spec->type == OPTION_TEXT || !parse_value(&guess, &ignored))
        return true;
    return error_usage(parser->error,
                       "the value of --%s is optional, so it needs '='; write --%s=%s", spec->name,
                       spec->name, guess.text);
}

/* `attached` is the value that came in the option's own word, or NULL. */
static bool add_option(struct parser *parser, const struct option_spec *spec, const char *attached)
{
    struct error *error = parser->error;
    struct given_option option = {.spec = spec, .text = attached};
    if (spec->type == OPTION_FLAG && attached)
        return error_usage(error, "--%s takes no value; leave out '=%s'", spec->name, attached);
    if (spec->value_is_optional && !attached && !check_stray_value(parser, spec))
        return false;
    if (spec->type != OPTION_FLAG && !attached && !spec->value_is_optional) {
        if (!*parser->words)
            return error_usage(error, "--%s needs a value; write --%s %s", spec->name, spec->name,
                               spec->value_name);
        option.text = *parser->words++;
    }
    if (option.text && !parse_value(&option, error))
        return error_usage(error, "--%s: %s", spec->name, error->message);
    struct arguments *arguments = parser->arguments;
    if (!array_reserve(&arguments->options, &parser->option_capacity, arguments->option_count + 1,
                       error))
        return false;
    arguments->options[arguments->option_count++] = option;
    return true;
}

static bool refuse_option(const struct parser *parser, const char *dashes, const char *name,
                          size_t size)
{
    char typed[128];
    snprintf(typed, sizeof typed, "%.*s", (int)size, name);
    if (parser->arguments->operand_count > 0 && strstr(parser->command->usage, "-- COMMAND"))
        return error_usage(parser->error,
                           "unknown option '%s%s'; if it is for %s, put -- before the command",
                           dashes, typed, parser->arguments->operands[0]);
    struct suggestion suggestion = {.typed = typed};
    const struct option_spec *spec;
    for (size_t i = 0; size > 1 && (spec = command_option(parser->command, i)); i++)
        suggestion_offer(&suggestion, spec->name);
    if (suggestion.best)
        return error_usage(parser->error, "unknown option '%s%s'; did you mean '--%s'?", dashes,
                           typed, suggestion.best);
    return error_usage(parser->error, "unknown option '%s%s'; see 'heapdb %s --help'", dashes,
                       typed, parser->command->name);
}

static bool parse_long_option(struct parser *parser, const char *name)
{
    size_t size = strcspn(name, "=");
    const char *attached = name[size] ? name + size + 1 : NULL;
    const struct option_spec *spec, *first = NULL, *second = NULL;
    static const char as_in_dotnet_tools[] = "process-id";
    if (size == strlen(as_in_dotnet_tools) && strncmp(name, as_in_dotnet_tools, size) == 0) {
        name = "pid";
        size = strlen(name);
    }
    for (size_t i = 0; size > 0 && (spec = command_option(parser->command, i)); i++) {
        if (strncmp(spec->name, name, size) != 0)
            continue;
        if (spec->name[size] == '\0')
            return add_option(parser, spec, attached);
        /* An abbreviation means the command's own option rather than one that all commands have. */
        if (!first || spec != file_options)
            *(first ? &second : &first) = spec;
    }
    if (!first)
        return refuse_option(parser, "--", name, size);
    if (second)
        return error_usage(parser->error, "'--%.*s' is ambiguous; write '--%s' or '--%s'",
                           (int)size, name, first->name, second->name);
    return add_option(parser, first, attached);
}

static bool parse_letters(struct parser *parser, const char *letters)
{
    for (const char *letter = letters; *letter; letter++) {
        const struct option_spec *spec;
        size_t index = 0;
        while ((spec = command_option(parser->command, index)) && spec->letter != *letter)
            index++;
        if (!spec)
            return refuse_option(parser, "-", letters, strcspn(letters, "="));
        if (spec->type != OPTION_FLAG)
            return add_option(parser, spec, letter[1] ? letter + 1 : NULL);
        if (!add_option(parser, spec, NULL))
            return false;
    }
    return true;
}

static bool check_operands(const struct command *command, const struct arguments *arguments,
                           struct error *error)
{
    int form_size = (int)strcspn(command->usage, "\n");
    if (arguments->operand_count < command->min_operands)
        return error_usage(error, "an argument is missing; usage: heapdb %s %.*s", command->name,
                           form_size, command->usage);
    if (arguments->operand_count > command->max_operands)
        return error_usage(error, "unexpected argument '%s'; usage: heapdb %s %.*s",
                           arguments->operands[command->max_operands], command->name, form_size,
                           command->usage);
    return true;
}

/* No option's name has white space, but a query that starts with a comment does. */
static bool is_option(const char *word)
{
    if (word[0] != '-' || word[1] == '\0')
        return false;
    return word[1] != '-' || strcspn(word, " \n") >= strcspn(word, "=");
}

bool arguments_parse(const struct command *command, char **words, struct arguments *arguments,
                     struct error *error)
{
    size_t word_count = 0;
    while (words[word_count])
        word_count++;
    *arguments = (struct arguments){.operands = calloc(word_count + 1, sizeof(char *))};
    if (!arguments->operands)
        return error_no_memory(error);
    struct parser parser = {
        .command = command, .words = words, .arguments = arguments, .error = error};
    bool options_have_ended = false;
    while (*parser.words) {
        char *word = *parser.words++;
        if (options_have_ended || !is_option(word))
            arguments->operands[arguments->operand_count++] = word;
        else if (strcmp(word, "--") == 0)
            options_have_ended = true;
        else if (word[1] == '-' ? !parse_long_option(&parser, word + 2)
                                : !parse_letters(&parser, word + 1))
            return false;
    }
    return option_given(arguments, "help") || check_operands(command, arguments, error);
}

void arguments_free(struct arguments *arguments)
{
    free(arguments->operands);
    free(arguments->options);
}

static const struct given_option *last_given(const struct arguments *arguments, const char *name)
{
    for (size_t i = arguments->option_count; i-- > 0;) {
        if (strcmp(arguments->options[i].spec->name, name) == 0)
            return &arguments->options[i];
    }
    return NULL;
}

bool option_given(const struct arguments *arguments, const char *name)
{
    return last_given(arguments, name) != NULL;
}

const char *option_text(const struct arguments *arguments, const char *name)
{
    const struct given_option *option = last_given(arguments, name);
    return option ? option->text : NULL;
}

const char *option_text_at(const struct arguments *arguments, const char *name, size_t index)
{
    for (size_t i = 0; i < arguments->option_count; i++) {
        const struct given_option *option = &arguments->options[i];
        if (option->text && strcmp(option->spec->name, name) == 0 && index-- == 0)
            return option->text;
    }
    return NULL;
}

int64_t option_number(const struct arguments *arguments, const char *name, int64_t fallback)
{
    const struct given_option *option = last_given(arguments, name);
    return option && option->text ? option->number : fallback;
}

enum table_format option_format(const struct arguments *arguments)
{
    return (enum table_format)option_number(arguments, "format", FORMAT_TABLE);
}

size_t option_top(const struct arguments *arguments, size_t for_people)
{
    int64_t top = option_number(arguments, "top", -1);
    if (top >= 0)
        return top == 0 ? SIZE_MAX : (size_t)top;
    return option_format(arguments) == FORMAT_TABLE ? for_people : SIZE_MAX;
}
