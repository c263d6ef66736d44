#include "cli/manual.h"

#include <ctype.h>
#include <string.h>

#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/usage.h"

static const char closing_sections[] =
    ".SH EXIT STATUS\n"
    ".TP\n0\nDone.\n"
    ".TP\n1\nFailed.\n"
    ".TP\n2\nWrong usage.\n"
    ".TP\n3\n\\fBcheck\\fR found a breach.\n"
    ".PP\n\\fBrecord \\-\\- COMMAND\\fR passes on its command's status.\n"
    ".SH ENVIRONMENT\n"
    ".TP\n.B HEAPDB_THREADS\nHow many threads store and analyse a full snapshot, from 1 to 8.\n"
    ".TP\n.B HEAPDB_WALKERS\nHow many threads of a CoreCLR process walk its heap, from 1 to 8.\n"
    ".TP\n.B NO_COLOR\nTurns colour off.\n"
    ".TP\n.B XDG_CACHE_HOME\nWhere derived data is kept, by default \\fI\\(ti/.cache\\fR.\n"
    ".TP\n.B XDG_STATE_HOME\nWhere history is kept, by default \\fI\\(ti/.local/state\\fR.\n"
    ".SH FILES\n"
    ".TP\n.I $XDG_CACHE_HOME/heapdb\nDominators and indexes of snapshots; safe to remove.\n"
    ".TP\n.I $XDG_STATE_HOME/heapdb/sql_history\nThe lines typed at the SQL prompt.\n"
    ".SH SEE ALSO\n"
    ".BR sqlite3 (1),\n.BR dotnet (1),\n.BR mono (1)\n";

/* Keeps troff from obeying the text, or from changing what a reader would copy. */
static void print_text(FILE *out, const char *text, size_t size)
{
    if (size > 0 && text[0] == '.')
        fputs("\\&", out);
    for (size_t i = 0; i < size; i++) {
        const char *special = text[i] == '\\'   ? "\\e"
                              : text[i] == '-'  ? "\\-"
                              : text[i] == '\'' ? "\\(aq"
                              : text[i] == '`'  ? "\\(ga"
                              : text[i] == '~'  ? "\\(ti"
                                                : NULL;
        if (special)
            fputs(special, out);
        else
            fputc(text[i], out);
    }
}

static void print_line(FILE *out, const char *before, const char *text, const char *after)
{
    fputs(before, out);
    print_text(out, text, strlen(text));
    fprintf(out, "%s\n", after);
}

static void print_paragraphs(FILE *out, const char *text)
{
    bool starts_paragraph = true;
    for (struct piece line = {.rest = text}; piece_next(&line, "\n");) {
        if (line.size > 0) {
            fputs(starts_paragraph ? ".PP\n" : "", out);
            print_text(out, line.text, (size_t)line.size);
            fputc('\n', out);
        }
        starts_paragraph = line.size == 0;
    }
}

static void print_examples(FILE *out, const char *examples)
{
    fputs(".RS 4\n.nf\n", out);
    for (struct piece line = {.rest = examples}; piece_next(&line, "\n");) {
        print_text(out, line.text, (size_t)line.size);
        fputc('\n', out);
    }
    fputs(".fi\n.RE\n", out);
}

static void print_command(FILE *out, const struct command *command)
{
    fprintf(out, ".SS %s\n.nf\n", command->name);
    struct piece form = {.rest = *command->usage ? command->usage : "[OPTION]..."};
    while (piece_next(&form, "\n")) {
        fprintf(out, "\\fBheapdb %s\\fR ", command->name);
        print_text(out, form.text, (size_t)form.size);
        fputc('\n', out);
    }
    fprintf(out, ".fi\n.PP\n%c", toupper((uint8_t)command->summary[0]));
    print_line(out, "", command->summary + 1, ".");
    print_paragraphs(out, command->description);
    const struct option_spec *spec;
    for (size_t i = 0; (spec = command_option(command, i)) && command_option(command, i + 1); i++) {
        print_line(out, ".TP\n\\fB", option_label(spec).text, "\\fR");
        print_line(out, "", spec->help, "");
    }
    if (command->examples) {
        fputs(".PP\nExamples:\n", out);
        print_examples(out, command->examples);
    }
}

void manual_print(FILE *out)
{
    fputs(".TH HEAPDB 1 \"\" \"" PACKAGE_STRING "\" \"User Commands\"\n.nh\n.ad l\n", out);
    print_line(out, ".SH NAME\nheapdb \\- ", usage_summary, "");
    fputs(".SH SYNOPSIS\n\\fBheapdb\\fR COMMAND [OPTION]... [ARGUMENT]...\n.br\n"
          "\\fBheapdb\\fR [COMMAND] \\fB\\-\\-help\\fR\n.br\n"
          "\\fBheapdb \\-\\-version\\fR\n"
          ".SH DESCRIPTION\n"
          "heapdb takes snapshots of the managed heap of a running process, stores them,\n"
          "and shows what grew and why it is alive.\n"
          "Data goes to stdout; progress and warnings go to stderr.\n",
          out);
    print_paragraphs(out, usage_description);
    print_paragraphs(out,
                     "A size is written like 500MB, 1.5g or 64KiB: kB, MB and GB are powers of\n"
                     "1000, and the others of 1024.\n"
                     "A duration is written like 500ms, 90s, 1h30m or 00:05:00.");
    for (size_t group = 0; command_group_titles[group]; group++) {
        fputs(".SH ", out);
        for (const char *letter = command_group_titles[group]; *letter; letter++)
            fputc(toupper((uint8_t)*letter), out);
        fputc('\n', out);
        for (size_t i = 0; commands[i]; i++) {
            if (commands[i]->group == group)
                print_command(out, commands[i]);
        }
    }
    fputs(".SH EXAMPLES\n", out);
    print_examples(out, usage_examples);
    fputs(closing_sections, out);
}
