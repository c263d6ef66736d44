#include "cli/usage.h"

#include <ctype.h>
#include <string.h>

#include "base/console.h"
#include "cli/arguments.h"
#include "cli/commands.h"

enum { LINE_WIDTH = 80, HELP_COLUMN = 28 };

const char usage_summary[] = "record, compare and query the heaps of .NET and Mono processes";

const char usage_description[] =
    "A FILE is a recording: a SQLite database with any number of snapshots. A SNAP\n"
    "is FILE (its latest snapshot that serves the command), FILE@ID or FILE@LABEL.\n"
    "In a GLOB, * matches any text and ? one character.\n";

const char usage_examples[] = "# why does this process grow?\n"
                              "heapdb diagnose -n Shop\n"
                              "# take two snapshots a while apart, and see what grew\n"
                              "heapdb collect -n Shop -o shop.heapdb\n"
                              "heapdb collect -n Shop -o shop.heapdb --full\n"
                              "heapdb diff shop.heapdb\n"
                              "# see what holds the memory\n"
                              "heapdb retained shop.heapdb\n";

bool piece_next(struct piece *piece, const char *separators)
{
    if (!piece->rest || !*piece->rest)
        return false;
    size_t size = strcspn(piece->rest, separators);
    piece->text = piece->rest;
    piece->size = (int)size;
    piece->rest += size + (piece->rest[size] != '\0');
    return true;
}

struct option_label option_label(const struct option_spec *spec)
{
    struct option_label label;
    char letter[8] = "";
    if (spec->letter)
        snprintf(letter, sizeof letter, "-%c, ", spec->letter);
    if (spec->type == OPTION_FLAG)
        snprintf(label.text, sizeof label.text, "%s--%s", letter, spec->name);
    else
        snprintf(label.text, sizeof label.text,
                 spec->value_is_optional ? "%s--%s[=%s]" : "%s--%s %s", letter, spec->name,
                 spec->value_name);
    return label;
}

static void print_title(FILE *out, const char *title)
{
    fputc('\n', out);
    console_heading(out, "%s:", title);
}

static void print_lines(FILE *out, const char *text)
{
    for (struct piece line = {.rest = text}; piece_next(&line, "\n");)
        fprintf(out, "%.*s\n", line.size, line.text);
}

static void print_examples(FILE *out, const char *examples)
{
    print_title(out, "Examples");
    for (struct piece line = {.rest = examples}; piece_next(&line, "\n");) {
        bool is_faint = line.text[0] == '#' && console_has_colour(out);
        fprintf(out, "  %s%.*s%s\n", is_faint ? console_style(STYLE_FAINT) : "", line.size,
                line.text, is_faint ? console_style(STYLE_PLAIN) : "");
    }
}

/* Continues a line that has reached `column`, with the text wrapped at `indent`. */
static void print_hanging(FILE *out, int column, int indent, const char *text)
{
    bool needs_new_line = column + 2 > indent;
    for (struct piece word = {.rest = text}; piece_next(&word, " \n");) {
        if (needs_new_line || (column > indent && column + 1 + word.size > LINE_WIDTH)) {
            fputc('\n', out);
            column = 0;
            needs_new_line = false;
        }
        int spaces = column < indent ? indent - column : 1;
        fprintf(out, "%*s%.*s", spaces, "", word.size, word.text);
        column += spaces + word.size;
    }
    fputc('\n', out);
}

void usage_print_overview(FILE *out)
{
    fprintf(out, "heapdb: %s\n\nUsage: heapdb COMMAND [OPTION]... [ARGUMENT]...\n", usage_summary);
    for (size_t group = 0; command_group_titles[group]; group++) {
        print_title(out, command_group_titles[group]);
        for (size_t i = 0; commands[i]; i++) {
            if (commands[i]->group == group)
                print_hanging(out, fprintf(out, "  %s", commands[i]->name), 15,
                              commands[i]->summary);
        }
    }
    fprintf(out, "\n%s", usage_description);
    print_examples(out, usage_examples);
    fputs("\n'heapdb COMMAND --help' explains a command; '--version' gives the version.\n", out);
}

void usage_print_command(FILE *out, const struct command *command)
{
    const char *lead = "Usage:";
    struct piece form = {.rest = *command->usage ? command->usage : "[OPTION]..."};
    for (; piece_next(&form, "\n"); lead = "   or:")
        fprintf(out, "%s heapdb %s %.*s\n", lead, command->name, form.size, form.text);
    fprintf(out, "\n%c%s.\n", toupper((uint8_t)command->summary[0]), command->summary + 1);
    if (command->description) {
        fputc('\n', out);
        print_lines(out, command->description);
    }
    print_title(out, "Options");
    const struct option_spec *spec;
    for (size_t i = 0; (spec = command_option(command, i)); i++) {
        int column = fprintf(out, "%*s%s", spec->letter ? 2 : 6, "", option_label(spec).text);
        print_hanging(out, column, HELP_COLUMN, spec->help);
    }
    if (command->examples)
        print_examples(out, command->examples);
}
