#include "sql/quoted_addresses.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "store/query.h"

enum { MAX_HEX_DIGITS = 16 };

struct token {
    char *text;
    size_t size;
};

struct statement {
    struct token *tokens;
    size_t count, capacity;
};

static bool is_name_part(char character)
{
    return isalnum((unsigned char)character) || character == '_' || character == '$' ||
           (unsigned char)character >= 0x80;
}

static char *skip_past(char *text, const char *end)
{
    char *found = strstr(text, end);
    return found ? found + strlen(end) : text + strlen(text);
}

static char *skip_blanks(char *text)
{
    for (;;) {
        text += strspn(text, " \t\n\f\r");
        if (strncmp(text, "--", 2) != 0 && strncmp(text, "/*", 2) != 0)
            return text;
        text = skip_past(text + 2, *text == '-' ? "\n" : "*/");
    }
}

static char *skip_token(char *text)
{
    char *end = text;
    if (*text == '[')
        return skip_past(text, "]");
    if (strchr("'\"`", *text)) {
        while (*end == *text) /* a doubled quote stands for itself */
            end = skip_past(end + 1, (char[]){*text, '\0'});
        return end;
    }
    while (is_name_part(*end))
        end++;
    if (end == text)
        end += strspn(text, "<>=!");
    return end == text ? text + 1 : end;
}

static bool split(char *sql, struct statement *statement, struct error *error)
{
    for (char *at = skip_blanks(sql); *at && (*at != ';' || statement->count == 0);) {
        if (!array_reserve(&statement->tokens, &statement->capacity, statement->count + 1, error))
            return false;
        char *end = skip_token(at);
        if (*at != ';')
            statement->tokens[statement->count++] = (struct token){at, (size_t)(end - at)};
        at = skip_blanks(end);
    }
    return true;
}

/* Whether a token is one of some words, each of which ends in a space. An index may lie past either
 * end, where there is no token. */
static bool is_among(const struct statement *statement, size_t index, const char *words)
{
    if (index >= statement->count)
        return false;
    const struct token *token = &statement->tokens[index];
    for (size_t size; (size = strcspn(words, " ")) > 0; words += size + 1)
        if (size == token->size && sqlite3_strnicmp(words, token->text, (int)size) == 0)
            return true;
    return false;
}

static bool is_address(const struct statement *statement, size_t index)
{
    return is_among(statement, index, "address \"address\" [address] `address` ");
}

static bool is_comparison(const struct statement *statement, size_t index)
{
    return is_among(statement, index, "= == != <> < <= > >= IS ");
}

static bool is_quoted_hex(const struct statement *statement, size_t index)
{
    if (index >= statement->count || is_among(statement, index - 1, "| ") ||
        is_among(statement, index + 1, "| "))
        return false;
    const struct token *token = &statement->tokens[index];
    if (sqlite3_strnicmp(token->text, "'0x", 3) != 0)
        return false;
    size_t digits = strspn(token->text + 3, "0123456789abcdefABCDEF");
    return digits >= 1 && digits <= MAX_HEX_DIGITS && token->size == digits + 4 &&
           token->text[digits + 3] == '\'';
}

static void unquote(const struct statement *statement, size_t index)
{
    if (!is_quoted_hex(statement, index))
        return;
    const struct token *token = &statement->tokens[index];
    token->text[0] = token->text[token->size - 1] = ' ';
}

/* The first of `words` from this index on that is not within brackets, or the count. */
static size_t find_outside_brackets(const struct statement *statement, size_t index,
                                    const char *words)
{
    for (int depth = 0; index < statement->count; index++) {
        if (depth == 0 && is_among(statement, index, words))
            break;
        depth += is_among(statement, index, "( ") - is_among(statement, index, ") ");
    }
    return index;
}

static void unquote_after(const struct statement *statement, size_t column)
{
    size_t at = column + 1 + is_among(statement, column + 1, "NOT ");
    if (is_comparison(statement, at)) {
        unquote(statement, at + 1 + is_among(statement, at + 1, "NOT "));
    } else if (is_among(statement, at, "BETWEEN ")) {
        unquote(statement, at + 1);
        unquote(statement, find_outside_brackets(statement, at, "AND ") + 1);
    } else if (is_among(statement, at++, "IN ") && is_among(statement, at, "( ")) {
        do {
            unquote(statement, at + 1);
            at = find_outside_brackets(statement, at + 1, ", ) ");
        } while (is_among(statement, at, ", "));
    }
}

static void unquote_before(const struct statement *statement, size_t column)
{
    size_t at = column - 1;
    while (is_among(statement, at, ". "))
        at -= 2;
    if (is_among(statement, at, "NOT "))
        at--;
    if (is_comparison(statement, at))
        unquote(statement, at - 1);
}

/* As in `printf(...) AS address`, `'0x10' address` and `WITH wanted(address) AS (...)`. */
static bool names_a_column(const struct statement *statement, size_t column)
{
    if (is_among(statement, column - 1, "AS ) END ") ||
        (column > 0 && statement->tokens[column - 1].text[0] == '\''))
        return true;
    size_t end = column + 1;
    while (is_among(statement, end, ", "))
        end += 2;
    return is_among(statement, end, ") ") && is_among(statement, end + 1, "AS ") &&
           is_among(statement, end + 2, "( NOT MATERIALIZED SELECT ");
}

/* False, which ends the visits, for a table that the statement names. */
static bool is_unused(void *context, sqlite3_stmt *table, struct error *error)
{
    (void)error;
    const struct statement *statement = context;
    const char *name = row_text(table, 0);
    for (size_t i = 0; name && i < statement->count; i++) {
        const struct token *token = &statement->tokens[i];
        size_t quote = !is_name_part(*token->text);
        if (token->size == strlen(name) + 2 * quote &&
            sqlite3_strnicmp(token->text + quote, name, (int)strlen(name)) == 0)
            return false;
    }
    return true;
}

/* Whether an `address` in the statement may be a column of the user's own that holds text. */
static bool may_be_text(struct store *store, struct statement *statement)
{
    for (size_t i = 0; i < statement->count; i++)
        if (is_address(statement, i) && names_a_column(statement, i))
            return true;
    return !store_each(
        store,
        "SELECT t.name FROM pragma_table_list t, pragma_table_info(t.name, t.schema) c"
        " WHERE c.name LIKE 'address' AND c.type NOT LIKE '%INT%'",
        NO_VALUES, is_unused, statement, &(struct error){0});
}

bool quoted_addresses_unquote(struct store *store, char *sql, struct error *error)
{
    struct statement statement = {0};
    bool ok = split(sql, &statement, error), has_any = false;
    for (size_t i = 0; ok && i < statement.count; i++)
        has_any |= is_quoted_hex(&statement, i);
    if (has_any && !may_be_text(store, &statement)) {
        for (size_t i = 0; i < statement.count; i++) {
            if (!is_address(&statement, i))
                continue;
            unquote_before(&statement, i);
            unquote_after(&statement, i);
        }
    }
    free(statement.tokens);
    return ok;
}
