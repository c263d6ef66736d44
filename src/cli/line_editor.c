#include "cli/line_editor.h"

#include <stdio.h>
#include <stdlib.h>

#ifdef HAVE_EDITLINE

#include <ctype.h>
#include <histedit.h>
#include <limits.h>
#include <locale.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/console.h"
#include "base/text.h"

enum { HISTORY_LINES = 1000 };

struct line_editor {
    EditLine *editline;
    History *history;
    char history_path[PATH_MAX]; /* empty without a home */
    const struct map *words;
    const char *prompt;
};

static struct line_editor *editor_of(EditLine *editline)
{
    void *editor = NULL;
    el_get(editline, EL_CLIENTDATA, &editor);
    return editor;
}

static const char *give_prompt(EditLine *editline)
{
    return editor_of(editline)->prompt;
}

static void list_matches(const struct map *words, const char *start, size_t size)
{
    size_t width = console_width(stderr), used = 0;
    fputc('\n', stderr);
    for (size_t i = 0; i < words->count; i++) {
        const char *word = map_key(words, i);
        if (strncasecmp(word, start, size) != 0)
            continue;
        size_t needed = strlen(word) + 2;
        if (used > 0 && used + needed >= width) {
            fputc('\n', stderr);
            used = 0;
        }
        text_write_escaped(stderr, word, strlen(word));
        fputs("  ", stderr);
        used += needed;
    }
    fputc('\n', stderr);
}

/* Adds what all matching words have in common, or lists them when that is nothing. */
static unsigned char complete_word(EditLine *editline, int key)
{
    (void)key;
    const struct map *words = editor_of(editline)->words;
    const LineInfo *line = el_line(editline);
    const char *start = line->cursor;
    while (start > line->buffer && (isalnum((unsigned char)start[-1]) || start[-1] == '_'))
        start--;
    if (start == line->buffer + 1 && start[-1] == '.')
        start--;
    size_t size = (size_t)(line->cursor - start), matches = 0;
    char common[128] = "";
    for (size_t i = 0; size > 0 && i < words->count; i++) {
        const char *word = map_key(words, i);
        if (strncasecmp(word, start, size) != 0)
            continue;
        if (matches++ == 0)
            snprintf(common, sizeof common, "%s", word + size);
        size_t same = 0;
        while (common[same] && common[same] == word[size + same])
            same++;
        common[same] = '\0';
    }
    if (*common)
        return el_insertstr(editline, common) == 0 ? CC_REFRESH : CC_ERROR;
    if (matches < 2)
        return CC_REFRESH_BEEP;
    list_matches(words, start, size);
    return CC_REDISPLAY;
}

static void find_history(char *path, size_t capacity)
{
    const char *state = getenv("XDG_STATE_HOME"), *home = getenv("HOME");
    int size = 0;
    if (state && *state == '/')
        size = snprintf(path, capacity, "%s/heapdb/sql_history", state);
    else if (home && *home == '/')
        size = snprintf(path, capacity, "%s/.local/state/heapdb/sql_history", home);
    if (size <= 0 || (size_t)size >= capacity) {
        *path = '\0';
        return;
    }
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
}

struct line_editor *line_editor_open(const struct map *words)
{
    /* Names are UTF-8 whatever the locale, and libedit drops the bytes that it cannot decode. */
    if (!console_has_unicode() || !setlocale(LC_CTYPE, ""))
        setlocale(LC_CTYPE, "C.UTF-8");
    struct line_editor *editor = calloc(1, sizeof *editor);
    if (!editor)
        return NULL;
    editor->words = words;
    editor->history = history_init();
    editor->editline = el_init("heapdb", stdin, isatty(STDOUT_FILENO) ? stdout : stderr, stderr);
    if (!editor->history || !editor->editline) {
        line_editor_close(editor);
        return NULL;
    }
    HistEvent event;
    history(editor->history, &event, H_SETSIZE, HISTORY_LINES);
    history(editor->history, &event, H_SETUNIQUE, 1);
    find_history(editor->history_path, sizeof editor->history_path);
    history(editor->history, &event, H_LOAD, editor->history_path);

    EditLine *editline = editor->editline;
    el_set(editline, EL_CLIENTDATA, editor);
    el_set(editline, EL_PROMPT, give_prompt);
    el_set(editline, EL_EDITOR, "emacs");
    el_set(editline, EL_SIGNAL, 1);
    el_set(editline, EL_HIST, history, editor->history);
    el_set(editline, EL_ADDFN, "complete-word", "complete a table or column name", complete_word);
    el_set(editline, EL_BIND, "^I", "complete-word", NULL);
    el_set(editline, EL_BIND, "^R", "em-inc-search-prev", NULL);
    el_set(editline, EL_BIND, "^W", "ed-delete-prev-word", NULL);
    el_set(editline, EL_BIND, "\033[3~", "ed-delete-next-char", NULL);
    el_source(editline, NULL);
    return editor;
}

void line_editor_close(struct line_editor *editor)
{
    if (editor->editline)
        el_end(editor->editline);
    if (editor->history)
        history_end(editor->history);
    free(editor);
}

const char *line_editor_read(struct line_editor *editor, const char *prompt)
{
    int size;
    editor->prompt = prompt;
    const char *line = el_gets(editor->editline, &size);
    if (!line || size <= 0)
        return NULL;
    if (line[strspn(line, " \t\n")]) {
        HistEvent event;
        history(editor->history, &event, H_ENTER, line);
        history(editor->history, &event, H_SAVE, editor->history_path);
    }
    return line;
}

#else

struct line_editor {
    char *line;
    size_t capacity;
};

struct line_editor *line_editor_open(const struct map *words)
{
    (void)words;
    return calloc(1, sizeof(struct line_editor));
}

void line_editor_close(struct line_editor *editor)
{
    free(editor->line);
    free(editor);
}

const char *line_editor_read(struct line_editor *editor, const char *prompt)
{
    fputs(prompt, stderr);
    clearerr(stdin);
    return getline(&editor->line, &editor->capacity, stdin) < 0 ? NULL : editor->line;
}

#endif
