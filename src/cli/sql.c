#include "sql/sql.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/selection.h"
#include "cli/sql_session.h"

static bool run_queries(struct store *store, const struct arguments *arguments, struct error *error)
{
    enum table_format format = option_format(arguments);
    char *query = arguments->operands[1];
    if (!query && isatty(STDIN_FILENO))
        return sql_session_run_prompt(store, format, error);
    if (!query || strcmp(query, "-") == 0)
        return sql_session_run_script(store, format, stdin, true, error);
    if (!query[strspn(query, " \t\n")])
        return error_usage(error, "the query is empty; give one, or leave it out for a prompt");
    FILE *script = fmemopen(query, strlen(query), "r");
    if (!script)
        return error_no_memory(error);
    bool done = sql_session_run_script(store, format, script, false, error);
    fclose(script);
    return done;
}

static bool run(const struct arguments *arguments, struct error *error)
{
    /* What VACUUM INTO makes is a recording too, and as private. */
    umask(S_IRWXG | S_IRWXO);
    struct store *store;
    const char *query = arguments->operands[1];
    if ((!query || strcmp(query, "-") == 0) && input_is_file(arguments->operands[0], "-"))
        return error_usage(error, "stdin cannot bring both the file and the query; give the query "
                                  "as an argument");
    if (!select_whole_file(arguments->operands[0], NEED_CENSUS_OR_MORE, &store, error))
        return false;
    bool done = sql_register(store, error) && run_queries(store, arguments, error);
    select_close_file(store);
    return done;
}

static const struct option_spec options[] = {OPTION_SPEC_FORMAT, {0}};

const struct command sql_command = {
    .name = "sql",
    .group = GROUP_READ,
    .summary = "query a recording with SQL",
    .usage = "FILE [QUERY] [OPTION]...",
    .description =
        "Runs any SQLite query; the file is never changed. Without QUERY, it reads\n"
        "queries from stdin, or gives a prompt on a terminal. '.tables' and '.schema'\n"
        "list the tables and their columns; the main ones are snapshots, class_stats,\n"
        "objects, refs, roots and retention.\n"
        "\n"
        "Integers in a column named address, start or *_address print in hex. Bytes and\n"
        "nanoseconds stay plain numbers.",
    .examples = "# how one class grew\n"
                "heapdb sql shop.heapdb \"SELECT * FROM class_stats WHERE class = 'Shop.Order'\"\n"
                "# the columns of a table\n"
                "heapdb sql shop.heapdb '.schema objects'\n"
                "# queries from a file, as JSON\n"
                "heapdb sql shop.heapdb --format json < queries.sql",
    .options = options,
    .min_operands = 1,
    .max_operands = 2,
    .run = run,
};
