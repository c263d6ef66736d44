#include "cli/sql_session.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/console.h"
#include "base/pattern.h"
#include "cli/line_editor.h"
#include "report/query_result.h"
#include "sql/vocabulary.h"

#define BLANKS " \t\r\n"

struct session {
    struct store *store;
    enum table_format format;
    char *pending; /* the lines of a statement that has not ended yet */
    size_t pending_size, pending_capacity;
    bool has_ended;
};

/* The end of the table whose first column is at `first`. */
static size_t table_end_in(const struct vocabulary *vocabulary, size_t first)
{
    size_t end = first;
    while (end < vocabulary->count &&
           strcmp(vocabulary->items[end].table, vocabulary->items[first].table) == 0)
        end++;
    return end;
}

static void print_definition(const struct vocabulary *vocabulary, size_t first, size_t end)
{
    sqlite3_str *text = sqlite3_str_new(NULL);
    for (size_t i = first; i < end; i++)
        sqlite3_str_appendf(text, "%s%s", i > first ? ", " : "", vocabulary->items[i].column);
    char *columns = sqlite3_str_finish(text);
    console_paragraph(stdout, "%s(%s)", vocabulary->items[first].table, columns ? columns : "");
    sqlite3_free(columns);
}

static bool list_names(struct session *session, const char *glob, bool with_columns,
                       struct error *error)
{
    static const struct column columns[] = {{"table", NULL, COLUMN_TEXT},
                                            {"column", NULL, COLUMN_TEXT}};
    struct vocabulary vocabulary;
    bool done = vocabulary_load(session->store, &vocabulary, error), is_found = false;
    bool for_people = session->format == FORMAT_TABLE;
    struct table *table =
        for_people ? NULL : table_begin(stdout, session->format, columns, with_columns ? 2 : 1);
    for (size_t first = 0, end; done && first < vocabulary.count; first = end) {
        const char *name = vocabulary.items[first].table;
        end = table_end_in(&vocabulary, first);
        if (*glob && !pattern_matches(glob, name))
            continue;
        is_found = true;
        if (for_people && with_columns)
            print_definition(&vocabulary, first, end);
        else if (for_people)
            console_line(stdout, "%s", name);
        else if (!with_columns)
            table_text(table, name);
        for (size_t i = first; table && with_columns && i < end; i++) {
            table_text(table, name);
            table_text(table, vocabulary.items[i].column);
        }
    }
    vocabulary_free(&vocabulary);
    if (done && is_found)
        return for_people || table_end(table, error);
    table_abandon(table);
    return done && error_set(error, "no table matches '%s'; '.tables' lists them", glob);
}

static bool run_tables(struct session *session, const char *argument, struct error *error)
{
    return list_names(session, argument, false, error);
}

static bool run_schema(struct session *session, const char *argument, struct error *error)
{
    return list_names(session, argument, true, error);
}

static bool run_format(struct session *session, const char *argument, struct error *error)
{
    static const char *const names[] = {
        [FORMAT_TABLE] = "table", [FORMAT_CSV] = "csv", [FORMAT_JSON] = "json"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (strcmp(argument, names[i]) == 0) {
            session->format = (enum table_format)i;
            return true;
        }
    }
    return error_set(error, "'%s' is not a format; use table, csv or json", argument);
}

static bool run_quit(struct session *session, const char *argument, struct error *error)
{
    (void)argument, (void)error;
    session->has_ended = true;
    return true;
}

static bool run_help(struct session *session, const char *argument, struct error *error);

static const struct dot_command {
    const char *name, *argument;
    const char *help; /* NULL for the sqlite3 shell's name for another command */
    bool (*run)(struct session *session, const char *argument, struct error *error);
} dot_commands[] = {
    {".tables", "[GLOB]", "list the tables and views", run_tables},
    {".schema", "[GLOB]", "list their columns", run_schema},
    {".format", "table|csv|json", "how to print rows", run_format},
    {".help", "", "show this help", run_help},
    {".quit", "", "leave; so does Ctrl-D", run_quit},
    {".mode", "", NULL, run_format},
    {".exit", "", NULL, run_quit},
};

static bool run_help(struct session *session, const char *argument, struct error *error)
{
    (void)session, (void)argument, (void)error;
    for (size_t i = 0; i < COUNT_OF(dot_commands) && dot_commands[i].help; i++)
        printf("%-8s%-16s%s\n", dot_commands[i].name, dot_commands[i].argument,
               dot_commands[i].help);
    puts("End a query with a semicolon. Ctrl-C stops one that is running.");
    return true;
}

static bool run_dot_command(struct session *session, const char *line, struct error *error)
{
    char name[32] = "", argument[256] = "";
    sscanf(line, "%31[^" BLANKS ";] %255[^" BLANKS ";]", name, argument);
    for (size_t i = 0; name[1] && i < COUNT_OF(dot_commands); i++) {
        if (strncmp(dot_commands[i].name, name, strlen(name)) == 0)
            return dot_commands[i].run(session, argument, error) && console_flush(stdout, error);
    }
    return error_set(error, "unknown command '%s'; '.help' lists them", name);
}

static bool run_pending(struct session *session, struct error *error)
{
    if (session->pending_size == 0)
        return true;
    session->pending_size = 0;
    return query_result_print(stdout, session->store, session->pending, session->format, error);
}

static bool take_line(struct session *session, const char *line, struct error *error)
{
    const char *start = line + strspn(line, BLANKS);
    if (session->pending_size == 0 && (!*start || strncmp(start, "--", 2) == 0))
        return true;
    if (session->pending_size == 0 && *start == '.')
        return run_dot_command(session, start, error);
    size_t size = strlen(line);
    if (!array_reserve(&session->pending, &session->pending_capacity,
                       session->pending_size + size + 1, error))
        return false;
    memcpy(session->pending + session->pending_size, line, size + 1);
    session->pending_size += size;
    return !strchr(line, ';') || !sqlite3_complete(session->pending) || run_pending(session, error);
}

bool sql_session_run_script(struct store *store, enum table_format format, FILE *script,
                            bool names_lines, struct error *error)
{
    struct session session = {.store = store, .format = format};
    char *line = NULL;
    size_t capacity = 0, line_number = 0, statement_line = 0;
    bool done = true;
    while (done && !session.has_ended && getline(&line, &capacity, script) >= 0) {
        line_number++;
        if (session.pending_size == 0)
            statement_line = line_number;
        done = take_line(&session, line, error);
    }
    done = done && run_pending(&session, error);
    if (!done && names_lines && error->message[0])
        error_format(error, error->exit_status, "line %zu: %s", statement_line, error->message);
    if (done && ferror(script))
        done = error_set(error, "cannot read the queries; check what stdin comes from");
    free(line);
    free(session.pending);
    return done;
}

static sqlite3 *volatile interruptible;
static volatile sig_atomic_t was_interrupted;

static void interrupt(int signal_number)
{
    (void)signal_number;
    was_interrupted = 1;
    sqlite3_interrupt(interruptible);
}

/* Ctrl-C must end a wait for a line, but must not make a write of rows fail. */
static void catch_interrupts(int flags)
{
    was_interrupted = 0;
    sigaction(SIGINT, &(struct sigaction){.sa_handler = interrupt, .sa_flags = flags}, NULL);
}

static void add_word(struct map *words, const char *word)
{
    struct error ignored;
    map_insert(words, word, strlen(word), &ignored);
}

static void gather_words(struct store *store, struct map *words)
{
    struct vocabulary vocabulary;
    struct error ignored;
    if (vocabulary_load(store, &vocabulary, &ignored)) {
        for (size_t i = 0; i < vocabulary.count; i++) {
            add_word(words, vocabulary.items[i].table);
            add_word(words, vocabulary.items[i].column);
        }
    }
    vocabulary_free(&vocabulary);
    for (size_t i = 0; i < COUNT_OF(dot_commands); i++)
        add_word(words, dot_commands[i].name);
    add_word(words, "method_at");
}

/* False when the output has failed, so that going on is of no use. */
static bool converse(struct session *session, struct line_editor *editor, struct error *error)
{
    catch_interrupts(0);
    const char *line = line_editor_read(editor, session->pending_size ? "   ...> " : "heapdb> ");
    if (!line)
        fputc('\n', stderr);
    if (!line && was_interrupted) {
        session->pending_size = 0;
        return true;
    }
    session->has_ended = !line;
    catch_interrupts(SA_RESTART);
    if (line ? take_line(session, line, error) : run_pending(session, error))
        return true;
    if (ferror(stdout))
        return false;
    if (was_interrupted)
        fputc('\n', stderr);
    console_note("%s", error->message);
    return true;
}

bool sql_session_run_prompt(struct store *store, enum table_format format, struct error *error)
{
    struct session session = {.store = store, .format = format};
    struct map words = {0};
    struct line_editor *editor = line_editor_open(&words);
    if (!editor)
        return error_no_memory(error);
    console_paragraph(stderr, "End a query with a semicolon. '.tables' lists the tables, and "
                              "'.help' the rest.");
    struct sigaction previous;
    sigaction(SIGINT, NULL, &previous);
    interruptible = store_db(store);
    bool done = true;
    while (done && !session.has_ended) {
        gather_words(store, &words);
        done = converse(&session, editor, error);
    }
    sigaction(SIGINT, &previous, NULL);
    line_editor_close(editor);
    map_free(&words);
    free(session.pending);
    return done;
}
