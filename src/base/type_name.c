#include "base/type_name.h"

#include <ctype.h>
#include <stdint.h>
#include <string.h>

#include "base/array.h"

static const struct {
    const char *keyword, *class;
} keywords[] = {
    {"bool", "Boolean"},  {"byte", "Byte"},     {"sbyte", "SByte"},     {"char", "Char"},
    {"short", "Int16"},   {"ushort", "UInt16"}, {"int", "Int32"},       {"uint", "UInt32"},
    {"long", "Int64"},    {"ulong", "UInt64"},  {"nint", "IntPtr"},     {"nuint", "UIntPtr"},
    {"float", "Single"},  {"double", "Double"}, {"decimal", "Decimal"}, {"string", "String"},
    {"object", "Object"},
};

const char *type_keyword_for(struct span class)
{
    if (!span_begins(class, "System."))
        return NULL;
    class.start += strlen("System.");
    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        if (span_is(class, keywords[i].class))
            return keywords[i].keyword;
    return NULL;
}

static const char *find_closing(const char *opening, const char *end)
{
    return span_find((struct span){opening + 1, end}, ">])");
}

static const char *find_suffix(struct span text)
{
    const char *suffix = text.end;
    for (;;) {
        const char *at = span_trim((struct span){text.start, suffix}).end;
        if (at - text.start < 2 || !strchr("]*", at[-1]))
            return suffix;
        if (*--at == ']') {
            while (at > text.start && strchr(", *", at[-1]))
                at--;
            if (at == text.start || *--at != '[')
                return suffix;
        }
        suffix = at;
    }
}

/* Drops the assembly of reflection's [System.Int32, mscorlib], and the name of a tuple's item. */
static struct span bare_argument(struct span text, bool is_in_tuple)
{
    text = span_trim(text);
    if (text.start < text.end && *text.start == '[') {
        text = (struct span){text.start + 1, find_closing(text.start, text.end)};
        text.end = span_find(text, ",");
    } else if (is_in_tuple) {
        text.end = span_find(text, " ");
    }
    return text;
}

/* Reads the list whose opening bracket `rest` starts with. */
static bool read_arguments(struct span *rest, struct type_name *name)
{
    bool is_tuple = *rest->start == '(';
    const char *closing = find_closing(rest->start, rest->end);
    if (closing == rest->end)
        return false;
    for (const char *at = rest->start; at < closing;) {
        if (name->argument_count == TYPE_NAME_MAX_PARTS)
            return false;
        struct span argument = {at + 1, closing};
        at = argument.end = span_find(argument, ",");
        name->arguments[name->argument_count++] = bare_argument(argument, is_tuple);
    }
    rest->start = closing + 1;
    return true;
}

static bool read_word(struct span *rest, struct type_name *name)
{
    const char *at = rest->start;
    /* The compiler's own classes start with a bracket: <Send>d__3, <>c. */
    if (at < rest->end && *at == '<')
        at = find_closing(at, rest->end);
    while (at < rest->end && !strchr(".+/`<[", *at))
        at++;
    struct span word = span_trim((struct span){rest->start, at});
    if (word.start == word.end || span_find(word, " ") < word.end ||
        name->word_count == TYPE_NAME_MAX_PARTS)
        return false;
    name->words[name->word_count++] = word;
    rest->start = at;
    return true;
}

/* The 2 of Dictionary`2, or 0. */
static size_t read_arity(struct span *rest)
{
    size_t arity = 0;
    if (rest->start == rest->end || *rest->start != '`')
        return 0;
    while (++rest->start < rest->end && isdigit((uint8_t)*rest->start) &&
           arity <= TYPE_NAME_MAX_PARTS)
        arity = arity * 10 + (size_t)(*rest->start - '0');
    return arity;
}

static bool read_words(struct span rest, struct type_name *name)
{
    size_t arity = 0;
    for (;; rest.start++) {
        if (!read_word(&rest, name))
            return false;
        arity += read_arity(&rest);
        if (rest.start < rest.end && strchr("<[", *rest.start) && !read_arguments(&rest, name))
            return false;
        if (rest.start == rest.end)
            break;
        if (!strchr(".+/", *rest.start))
            return false;
    }
    if (arity > TYPE_NAME_MAX_PARTS)
        return false;
    while (name->argument_count < arity)
        name->arguments[name->argument_count++] = (struct span){rest.end, rest.end};
    return true;
}

static void name_system_class(struct type_name *name, const char *class)
{
    name->words[0] = span_of_text("System");
    name->words[1] = span_of_text(class);
    name->word_count = 2;
}

bool type_name_parse(struct span text, struct type_name *name)
{
    text = span_trim(text);
    name->word_count = name->argument_count = 0;
    name->suffix = (struct span){find_suffix(text), text.end};
    struct span stem = name->stem = span_trim((struct span){text.start, name->suffix.start});
    if (stem.start == stem.end)
        return false;
    name->is_nullable = stem.end[-1] == '?';
    if (name->is_nullable)
        return true;
    if (*stem.start == '(') {
        name_system_class(name, "ValueTuple");
        return read_arguments(&stem, name) && stem.start == stem.end;
    }
    for (size_t i = 0; i < COUNT_OF(keywords); i++) {
        if (*stem.start == *keywords[i].keyword && span_is(stem, keywords[i].keyword)) {
            name_system_class(name, keywords[i].class);
            return true;
        }
    }
    return read_words(stem, name);
}
