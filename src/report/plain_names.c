#include "report/plain_names.h"

#include <ctype.h>
#include <string.h>

#include "analysis/collection_parts.h"
#include "base/array.h"
#include "base/console.h"
#include "base/text.h"
#include "base/type_name.h"

/* Type arguments that lie deeper are left out, which also bounds the recursion. */
enum { DEEPEST_ARGUMENTS = 4 };
enum { LONGEST_BRIEF_ROOT = 44 };

#define LAMBDAS "lambdas of "

struct writer {
    struct label label;
    size_t size;
    struct class_traits traits;
};

static struct span after_last(struct span span, const char *stops)
{
    const char *at = span_find_last(span, stops);
    return at < span.end ? span_after(span, at) : span;
}

static void put_span(struct writer *writer, struct span span)
{
    size_t room = sizeof writer->label.text - 1 - writer->size;
    size_t size = span_size(span) < room ? span_size(span) : room;
    memcpy(writer->label.text + writer->size, span.start, size);
    writer->size += size;
}

static void put(struct writer *writer, const char *text)
{
    put_span(writer, span_of_text(text));
}

/* The compiler's names read "<source>kind", such as "<Send>d__4". */
struct mangled {
    struct span source, kind;
};

static bool unmangle(struct span name, struct mangled *mangled)
{
    if (!span_begins(name, "<"))
        return false;
    struct span inside = span_after(name, name.start);
    const char *close = span_find(inside, ">");
    *mangled = (struct mangled){span_before(inside, close), span_after(inside, close)};
    return span_size(mangled->kind) > 0;
}

/* Fields that have no name in the source, by how Roslyn's and mcs's names for them start. */
static const char *word_for_field(struct span name)
{
    static const char *const words[][2] = {
        {"<>4__this", "this"},         {"$this", "this"},
        {"<>f__this", "this"},         {"<>2__current", "Current"},
        {"$current", "Current"},       {"<>u__", "(awaited)"},
        {"$awaiter", "(awaited)"},     {"<>t__builder", "(its task)"},
        {"$builder", "(its task)"},    {"CS$<>8__", "(captured)"},
        {"<>8__", "(captured)"},       {"<>f__ref", "(captured)"},
        {"<>7__wrap", "(temporary)"},  {"<>s__", "(temporary)"},
        {"$locvar", "(temporary)"},    {"<>9", "(lambda)"},
        {"<>f__am$cache", "(lambda)"}, {"<>f__mg$cache", "(lambda)"},
    };
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (span_begins(name, words[i][0]))
            return words[i][1];
    return NULL;
}

static struct span source_of_field(struct span name)
{
    struct mangled mangled;
    if (!unmangle(name, &mangled))
        return name;
    if (span_size(mangled.source) && !isdigit((uint8_t)*mangled.source.start))
        return after_last(mangled.source, ".");
    /* "<>3__limit" is an iterator's parameter, and "<0>__Parse" a cached delegate. */
    const char *mark = memmem(mangled.kind.start, span_size(mangled.kind), "__", 2);
    return mark ? span_after(name, mark + 1) : name;
}

/* A field inside a struct is named with the fields that lead to it: "Token._source". */
static void put_field(struct writer *writer, struct span field)
{
    if (span_begins(field, "StateMachine."))
        field = span_after(field, span_find(field, "."));
    for (;;) {
        const char *dot = span_find(field, "."), *word = word_for_field(field);
        put_span(writer, word ? span_of_text(word) : source_of_field(span_before(field, dot)));
        if (dot == field.end || (word && *word == '('))
            return;
        put(writer, ".");
        field = span_after(field, dot);
    }
}

struct label plain_field(const char *field)
{
    struct writer writer = {0};
    put_field(&writer, span_of_text(field ? field : ""));
    return writer.label;
}

struct label plain_item(const char *collection, const char *field)
{
    /* A sorted collection's node has its item in a property, and a dictionary's item is a pair. */
    struct label name = plain_field(field);
    size_t pair_size = strncmp(name.text, "Item.", strlen("Item.")) == 0 ? strlen("Item") : 0;
    const char *role = collection_role_of(name.text + pair_size);
    size_t size = strcspn(collection, "<");
    bool has_keys = memmem(collection, size, "Dictionary", strlen("Dictionary")) ||
                    memmem(collection, size, "Hashtable", strlen("Hashtable"));
    if (role && has_keys && strcmp(role, "item") != 0)
        return label_of("[].%s", role);
    if (pair_size)
        return label_of("[]%s", name.text + pair_size);
    return !*name.text || (role && !has_keys) ? (struct label){"[]"} : name;
}

/* "Send" for "Send", "<Send>b__0" (a lambda in it) and "<Main>$"; "Send.Retry" for the local
 * function "<Send>g__Retry|0". */
static void put_method(struct writer *writer, struct span name)
{
    struct mangled mangled;
    struct span local = {name.end, name.end};
    bool is_lambda = false;
    for (int depth = 0; depth < DEEPEST_ARGUMENTS && unmangle(name, &mangled); depth++) {
        if (span_begins(mangled.kind, "g__"))
            local = (struct span){mangled.kind.start + 3, span_find(mangled.kind, "|")};
        is_lambda |= span_begins(mangled.kind, "b__") || span_begins(mangled.kind, "m__");
        name = mangled.source;
    }
    put(writer, span_size(name) ? "." : "");
    put_span(writer, after_last(name, "-"));
    put(writer, span_size(local) ? "." : "");
    put_span(writer, local);
    put(writer, is_lambda ? " (lambda)" : "");
}

/* The state machine in "...+AsyncStateMachineBox<Shop.Webhooks+<Send>d__4>". */
static bool unbox(struct span *class)
{
    struct span box = after_last(*class, "+");
    const char *open = span_find(box, "<");
    if (!(span_begins(*class, "System.Runtime.CompilerServices.") ||
          span_begins(*class, "AsyncStateMachineBox<")) ||
        open == box.end || box.end[-1] != '>' ||
        !memmem(box.start, span_size(span_before(box, open)), "StateMachineBox",
                strlen("StateMachineBox")))
        return false;
    /* A .gcdump leaves out the outer class, and puts its arguments first in the same list. */
    *class = after_last((struct span){open + 1, box.end - 1}, ",");
    class->start += span_begins(*class, " ");
    return true;
}

/* What to put before the class that the compiler made this one for; NULL if it has no word. */
static const char *word_for_class(const struct mangled *mangled, enum state_machine machine)
{
    if (span_begins(mangled->kind, "c__DisplayClass") ||
        span_begins(mangled->kind, "c__AnonStorey"))
        return "closure of ";
    if (span_begins(mangled->kind, "c__async"))
        return "async ";
    if (span_begins(mangled->kind, "c__Iterator"))
        return "iterator ";
    if (span_begins(mangled->kind, "d"))
        return machine == MACHINE_ASYNC      ? "async "
               : machine == MACHINE_ITERATOR ? "iterator "
                                             : "state of ";
    bool is_cache = span_begins(mangled->kind, "c") || span_begins(mangled->kind, "O");
    return is_cache && span_size(mangled->source) == 0 ? LAMBDAS : NULL;
}

/* The class that the programmer wrote, around any that the compiler nested in it. */
static struct span written_class(struct span class)
{
    const char *plus = span_find(class, "+");
    while (plus < class.end && !span_begins(span_after(class, plus), "<"))
        plus = span_find(span_after(class, plus), "+");
    return span_before(class, plus);
}

static void put_class(struct writer *writer, struct span class, bool has_namespace, int depth);

// NOLINTNEXTLINE(misc-no-recursion): DEEPEST_ARGUMENTS bounds it
static void put_arguments(struct writer *writer, struct span list, int depth)
{
    put(writer, depth < DEEPEST_ARGUMENTS ? "<" : "<...");
    while (depth < DEEPEST_ARGUMENTS && span_size(list)) {
        const char *comma = span_find(list, ",");
        put_class(writer, span_before(list, comma), writer->traits.has_namesake, depth + 1);
        put(writer, comma < list.end ? ", " : "");
        list = span_after(list, comma);
        list.start += span_begins(list, " ");
    }
    put(writer, ">");
}

/* One of the names between "+", with its type arguments. */
// NOLINTNEXTLINE(misc-no-recursion)
static void put_part(struct writer *writer, struct span part, int depth)
{
    struct mangled mangled;
    if (unmangle(part, &mangled) && span_begins(mangled.kind, "f__AnonymousType")) {
        put(writer, "anonymous");
        part.start = span_find(mangled.kind, "<");
    } else if (span_begins(part, "<")) {
        put_span(writer, part);
        return;
    }
    const char *open = span_find(part, "<");
    put_span(writer, span_before(part, open));
    if (open == part.end)
        return;
    struct span rest = span_after(part, open);
    const char *close = span_find(rest, ">");
    put_arguments(writer, span_before(rest, close), depth);
    put_span(writer, span_after(rest, close));
}

// NOLINTNEXTLINE(misc-no-recursion)
static void put_parts(struct writer *writer, struct span class, bool has_namespace, int depth)
{
    if (!has_namespace)
        class.start = after_last(span_before(class, span_find(class, "+")), ".").start;
    for (;;) {
        const char *plus = span_find(class, "+");
        put_part(writer, span_before(class, plus), depth);
        if (plus == class.end)
            return;
        put(writer, ".");
        class = span_after(class, plus);
    }
}

/* False, with nothing written, unless the compiler made the class for a method or its lambdas. */
// NOLINTNEXTLINE(misc-no-recursion)
static bool put_generated(struct writer *writer, struct span class, int depth)
{
    enum state_machine machine = depth ? MACHINE_UNKNOWN : writer->traits.machine;
    if (unbox(&class))
        machine = MACHINE_ASYNC;
    struct span written = written_class(class);
    struct mangled mangled;
    bool is_bare = span_begins(class, "<"); /* as in a .gcdump, which leaves out the outer class */
    const char *word =
        (is_bare || written.end < class.end) && unmangle(after_last(class, "+"), &mangled)
            ? word_for_class(&mangled, machine)
            : NULL;
    if (!word)
        return false;
    if (is_bare)
        written = span_of_text("?");
    put(writer, word);
    put_parts(writer, written, writer->traits.has_namesake, depth);
    put_method(writer, mangled.source);
    return true;
}

// NOLINTNEXTLINE(misc-no-recursion)
static void put_class(struct writer *writer, struct span class, bool has_namespace, int depth)
{
    const char *ranks = class.end;
    while (ranks > class.start && strchr("[,]*", ranks[-1]))
        ranks--;
    /* Older dumps have type arguments in square brackets. */
    if (*ranks == ']')
        ranks = class.end;
    struct span element = span_before(class, ranks);
    const char *keyword = has_namespace && depth == 0 ? NULL : type_keyword_for(element);
    if (keyword)
        put(writer, keyword);
    else if (!put_generated(writer, element, depth))
        put_parts(writer, element, has_namespace, depth);
    put_span(writer, (struct span){ranks, class.end});
}

struct label plain_class_with(const char *class, struct class_traits traits)
{
    struct writer writer = {.traits = traits};
    put_class(&writer, span_of_text(class), true, 0);
    return writer.label;
}

struct label plain_class(const char *class)
{
    return plain_class_with(class, (struct class_traits){0});
}

struct label short_class(const char *class, struct class_traits traits)
{
    struct writer writer = {.traits = traits};
    put_class(&writer, span_of_text(class), traits.has_namesake, 0);
    return writer.label;
}

struct label short_class_by_id(const struct heap *heap, uint32_t class_id)
{
    return short_class(heap_class_name(heap, class_id), class_traits_of(heap, class_id));
}

static void put_member(struct writer *writer, struct span class, struct span field,
                       bool has_namespace)
{
    struct writer generated = {0};
    if (put_generated(&generated, class, 0)) {
        if (!span_begins(span_of_text(generated.label.text), LAMBDAS)) {
            put_field(writer, field);
            put(writer, " in ");
        }
        put(writer, generated.label.text);
        return;
    }
    put_class(writer, class, has_namespace, 0);
    put(writer, span_begins(field, "[") ? "" : ".");
    put_field(writer, field);
}

struct label plain_member(const char *class, const char *field)
{
    if (!field || !*field)
        return plain_class(class);
    struct writer writer = {0};
    put_member(&writer, span_of_text(class), span_of_text(field), true);
    return writer.label;
}

static void put_frame(struct writer *writer, struct span class, struct span method,
                      bool has_namespace)
{
    struct span written = written_class(class);
    struct mangled mangled;
    if (!span_begins(method, "<") && written.end < class.end &&
        unmangle(after_last(class, "+"), &mangled) && span_size(mangled.source))
        method = mangled.source;
    put_parts(writer, written, has_namespace, 0);
    put_method(writer, method);
}

struct label plain_method(const char *method)
{
    struct writer writer = {0};
    struct span name = span_of_text(method);
    const char *dot = span_find_last(name, ".");
    if (dot == name.end || dot == name.start)
        return label_of("%s", method);
    dot -= dot[-1] == '.'; /* a constructor's name starts with one */
    put_frame(&writer, span_before(name, dot), span_after(name, dot), true);
    return writer.label;
}

struct label plain_callee(const char *method)
{
    static const char mark[] = " (lambda)";
    struct label name = plain_method(method);
    int size = (int)strlen(name.text) - (int)strlen(mark);
    return size > 0 && strcmp(name.text + size, mark) == 0
               ? label_of("lambda in %.*s", size, name.text)
               : name;
}

struct label plain_machine(const char *class)
{
    /* A .gcdump leaves out the outer class. */
    return plain_callee(label_of("%s%s.MoveNext", *class == '<' ? "?+" : "", class).text);
}

struct label label_with_method(const char *text, const char *method, bool is_full)
{
    if (!method)
        return label_of("%s", text);
    return label_of("%s %s %s", text, console_has_unicode() ? "→" : "->",
                    is_full ? method : plain_callee(method).text);
}

/* A stack root's method may be followed by its thread, whose name can have dots, and by a mark. */
static const char *end_of_frame(struct span name)
{
    const char *end = strstr(name.start, " on thread ");
    end = end ? end : strstr(name.start, CONSERVATIVE_MARK);
    return end ? end : name.end;
}

static struct label write_root(const char *label, bool has_namespace)
{
    struct writer writer = {0};
    struct span name = span_of_text(label);
    if (span_begins(name, "singleton "))
        return label_of("singleton %s", plain_class(label + strlen("singleton ")).text);
    bool is_stack = span_begins(name, "stack ") && !span_begins(name, "stack thread ");
    const char *kind = is_stack                              ? "stack "
                       : span_begins(name, "static ")        ? "static "
                       : span_begins(name, "thread static ") ? "thread static "
                                                             : "";
    put(&writer, kind);
    name.start += strlen(kind);
    struct span rest = {name.end, name.end};
    if (is_stack) {
        rest.start = end_of_frame(name);
        name.end = rest.start;
    }
    const char *dot = span_find_last(name, ".");
    if (!*kind || dot == name.end)
        put_span(&writer, name);
    else if (is_stack)
        put_frame(&writer, span_before(name, dot), span_after(name, dot), has_namespace);
    else
        put_member(&writer, span_before(name, dot), span_after(name, dot), has_namespace);
    put_span(&writer, rest);
    return writer.label;
}

struct label plain_root(const char *label)
{
    return write_root(label, true);
}

struct label brief_root(const char *label)
{
    struct label root = plain_root(label);
    return strlen(root.text) <= LONGEST_BRIEF_ROOT ? root : write_root(label, false);
}

struct label label_within(struct label label, size_t width)
{
    label.text[text_shorten(label.text, strlen(label.text), width, console_has_unicode())] = '\0';
    return label;
}

struct label string_start(const struct string_value *string, size_t most_characters)
{
    struct writer writer = {0};
    size_t at = 0, units = 0;
    put(&writer, "\"");
    for (size_t count = 0; at < string->text_size && count < most_characters; count++) {
        struct character character = text_decode(string->text + at, string->text_size - at);
        char escaped[TEXT_ESCAPE_GROWTH * 4 + 1];
        put_span(&writer, (struct span){escaped, escaped + text_escape(string->text + at,
                                                                       character.size, escaped)});
        at += character.size;
        units += character.code > 0xffff ? 2 : 1;
    }
    put(&writer, at < string->text_size || units < string->length ? "\"..." : "\"");
    return writer.label;
}
