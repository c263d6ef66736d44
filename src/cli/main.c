#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/console.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/usage.h"
#include "formats/input.h"

static volatile sig_atomic_t saw_closed_pipe;

static void note_signal(int signal_number)
{
    if (signal_number == SIGPIPE)
        saw_closed_pipe = 1;
}

/* Turns a signal that would end us in mid-write into a failed write, so that files are closed
 * properly. Unlike SIG_IGN, a handler is not passed on to a program that we launch. */
static void fail_writes_instead_of(int signal_number)
{
    struct sigaction inherited, action = {.sa_handler = note_signal, .sa_flags = SA_RESTART};
    if (sigaction(signal_number, NULL, &inherited) == 0 && inherited.sa_handler == SIG_DFL)
        sigaction(signal_number, &action, NULL);
}

/* Otherwise a recording could be opened as a closed stdout, and be printed into. */
static void occupy_closed_streams(void)
{
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++) {
        if (fcntl(stream, F_GETFD) < 0 && open("/dev/null", O_RDONLY | O_CLOEXEC) < 0)
            return;
    }
}

static bool run_command(const char *name, char **words, struct error *error)
{
    const struct command *command;
    if (!command_find(name, &command, error))
        return false;
    struct arguments arguments;
    bool done = arguments_parse(command, words, &arguments, error);
    if (done)
        input_set_sysroot(option_text(&arguments, "sysroot"));
    if (done && option_given(&arguments, "help"))
        usage_print_command(stdout, command);
    else if (done)
        done = command->run(&arguments, error);
    arguments_free(&arguments);
    return done;
}

static bool run(char **words, struct error *error)
{
    const char *first = words[0];
    if (!first) {
        usage_print_overview(stderr);
        return error_usage(error, "%s", "");
    }
    if (strcmp(first, "--version") == 0 || strcmp(first, "-V") == 0) {
        puts(PACKAGE_STRING);
        return true;
    }
    if (strcmp(first, "--help") == 0 || strcmp(first, "-h") == 0)
        return run_command("help", words + 1, error);
    if (first[0] == '-')
        return error_usage(error, "'%s' comes before any command; see 'heapdb --help'", first);
    return run_command(first, words + 1, error);
}

int main(int word_count, char **words)
{
    occupy_closed_streams();
    fail_writes_instead_of(SIGPIPE);
    fail_writes_instead_of(SIGXFSZ);

    struct error error = {.exit_status = EXIT_FAILED};
    bool done = run(words + (word_count > 0), &error) && console_flush(stdout, &error);
    console_progress_end();
    if (done)
        return EXIT_DONE;
    if (saw_closed_pipe && ferror(stdout) && error.exit_status == EXIT_FAILED) {
        /* The reader has seen enough: end quietly, as any filter does. */
        signal(SIGPIPE, SIG_DFL);
        raise(SIGPIPE);
    }
    if (error.message[0])
        console_note("%s", error.message);
    return error.exit_status;
}
