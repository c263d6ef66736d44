#include <string.h>

#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/usage.h"

/* Bash splits --name=value into three words. Files are left to `complete -o default`. */
static const char bash_start[] =
    "_heapdb() {\n"
    "    local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}\n"
    "    local command=${COMP_WORDS[1]} words='' joined='' i\n"
    "    COMPREPLY=()\n"
    "    for ((i = 2; i < COMP_CWORD; i++)); do\n"
    "        [ \"${COMP_WORDS[i]}\" != -- ] || return 0\n"
    "    done\n"
    "    if [ \"$word\" = = ]; then\n"
    "        word='' joined=yes\n"
    "    elif [ \"$previous\" = = ]; then\n"
    "        previous=${COMP_WORDS[COMP_CWORD - 2]} joined=yes\n"
    "    fi\n"
    "    [ \"$COMP_CWORD\" != 1 ] || command=- previous=-\n"
    "    case $command,$previous,$joined,$word in\n"
    "    -,-,,-*) words='--help --version' ;;\n";

static const char bash_end[] = "    *) return 0 ;;\n"
                               "    esac\n"
                               "    compopt +o default 2>/dev/null\n"
                               "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$word\")\n"
                               "}\n"
                               "complete -o default -F _heapdb heapdb\n";

static void print_choices(const struct option_spec *spec)
{
    for (const char *at = spec->value_name; spec->type == OPTION_CHOICE && *at; at++)
        putchar(*at == '|' ? ' ' : *at);
}

static void print_command_names(void)
{
    for (size_t i = 0; commands[i]; i++)
        printf("%s%s", i > 0 ? " " : "", commands[i]->name);
}

static void print_bash_cases(const struct command *command)
{
    const struct option_spec *spec;
    for (size_t i = 0; (spec = command_option(command, i)); i++) {
        if (spec->type == OPTION_FLAG)
            continue;
        printf("    %s,--%s,%s*", command->name, spec->name, spec->value_is_optional ? "yes," : "");
        if (spec->letter && !spec->value_is_optional)
            printf(" | %s,-%c,*", command->name, spec->letter);
        if (spec->type == OPTION_PATH) {
            puts(") return 0 ;;");
            continue;
        }
        fputs(") words='", stdout);
        print_choices(spec);
        puts("' ;;");
    }
    printf("    %s,*,,-*) words='", command->name);
    for (size_t i = 0; (spec = command_option(command, i)); i++)
        printf("%s--%s", i > 0 ? " " : "", spec->name);
    puts("' ;;");
}

static void print_bash(void)
{
    fputs(bash_start, stdout);
    for (size_t i = 0; commands[i]; i++)
        print_bash_cases(commands[i]);
    puts("    completion,*) words='bash zsh' ;;");
    fputs("    -,* | help,*) words='", stdout);
    print_command_names();
    puts("' ;;");
    fputs(bash_end, stdout);
}

/* For inside single quotes, and there inside one of _arguments' fields. */
static void print_zsh_text(const char *text)
{
    for (; *text; text++) {
        if (*text == '\'')
            fputs("'\\''", stdout);
        else
            printf(strchr("[]:\\$`", *text) ? "\\%c" : "%c", *text == '\n' ? ' ' : *text);
    }
}

static void print_zsh_option(const struct option_spec *spec, bool as_letter)
{
    const char *joint = as_letter ? "+" : "=";
    if (spec->type == OPTION_FLAG || spec->value_is_optional)
        joint = spec->type == OPTION_FLAG ? "" : as_letter ? "-" : "=-";
    if (as_letter)
        printf("            '*-%c%s[", spec->letter, joint);
    else
        printf("            '*--%s%s[", spec->name, joint);
    print_zsh_text(spec->help);
    putchar(']');
    if (spec->type != OPTION_FLAG) {
        fputs(spec->value_is_optional ? "::" : ":", stdout);
        print_zsh_text(spec->value_name);
        fputs(spec->type == OPTION_PATH     ? ":_files"
              : spec->type == OPTION_CHOICE ? ":("
                                            : ": ",
              stdout);
        print_choices(spec);
        fputs(spec->type == OPTION_CHOICE ? ")" : "", stdout);
    }
    puts("' \\");
}

static void print_zsh_case(const struct command *command)
{
    printf("    %s)\n        _arguments -s -S \\\n", command->name);
    const struct option_spec *spec;
    for (size_t i = 0; (spec = command_option(command, i)); i++) {
        print_zsh_option(spec, false);
        if (spec->letter)
            print_zsh_option(spec, true);
    }
    if (strcmp(command->name, "help") == 0) {
        fputs("            '1:command:(", stdout);
        print_command_names();
        puts(")' ;;");
    } else if (strcmp(command->name, "completion") == 0) {
        puts("            '1:shell:(bash zsh)' ;;");
    } else {
        puts(command->max_operands > 0 ? "            '*:file:_files' ;;" : "            ;;");
    }
}

static void print_zsh(void)
{
    puts("#compdef heapdb\n\n_heapdb() {\n    local -a subcommands=(");
    for (size_t i = 0; commands[i]; i++) {
        printf("        '%s:", commands[i]->name);
        print_zsh_text(commands[i]->summary);
        puts("'");
    }
    puts("    )\n"
         "    if (( CURRENT == 2 )); then\n"
         "        if [[ $PREFIX == -* ]]; then\n"
         "            compadd -- --help --version\n"
         "        else\n"
         "            _describe command subcommands\n"
         "        fi\n"
         "        return\n"
         "    fi\n"
         "    shift words\n"
         "    (( CURRENT-- ))\n"
         "    case $words[1] in");
    for (size_t i = 0; commands[i]; i++)
        print_zsh_case(commands[i]);
    puts("    esac\n}\n\n"
         "if [[ $funcstack[1] == _heapdb ]]; then\n"
         "    _heapdb \"$@\"\n"
         "else\n"
         "    compdef _heapdb heapdb\n"
         "fi");
}

static bool run(const struct arguments *arguments, struct error *error)
{
    const char *shell = arguments->operands[0];
    if (strcmp(shell, "bash") == 0)
        print_bash();
    else if (strcmp(shell, "zsh") == 0)
        print_zsh();
    else
        return error_usage(error, "there is no completion for '%s'; use bash or zsh", shell);
    return true;
}

const struct command completion_command = {
    .name = "completion",
    .group = GROUP_HELP,
    .summary = "print a shell's completion script",
    .usage = "bash|zsh",
    .description = "'make install' and the Debian package already put both where shells find them.",
    .examples = "# for this shell only\n"
                "source <(heapdb completion bash)",
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
