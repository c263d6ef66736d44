#include "base/type_fit.h"

#include "base/text.h"
#include "base/type_name.h"

enum { MAX_NESTING = 40 };

static unsigned fit_words(const struct type_name *typed, const struct type_name *class)
{
    unsigned fit = typed->word_count < class->word_count ? FIT_SHORTENED : 0;
    if (typed->word_count > class->word_count) {
        if (class->word_count != 1)
            return FIT_NONE;
        fit = FIT_OUTER_UNKNOWN;
    }
    for (size_t i = typed->word_count, j = class->word_count; i > 0 && j > 0; i--, j--) {
        if (!span_equals(typed->words[i - 1], class->words[j - 1], true))
            return FIT_NONE;
        if (!span_equals(typed->words[i - 1], class->words[j - 1], false))
            fit |= FIT_OTHER_CASE;
    }
    return fit;
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than MAX_NESTING */
static unsigned fit_type(struct span typed_text, struct span class_text, unsigned depth)
{
    if (depth > 0 && (span_is(typed_text, "") || span_is(typed_text, "*")))
        return 0;
    struct type_name typed, class;
    if (depth > MAX_NESTING || !type_name_parse(typed_text, &typed) ||
        !type_name_parse(class_text, &class) || class.is_nullable ||
        !span_equals(typed.suffix, class.suffix, false))
        return FIT_NONE;
    if (typed.is_nullable) {
        bool is_wrapped = class.word_count == 2 && class.argument_count == 1 &&
                          span_is(class.words[0], "System") && span_is(class.words[1], "Nullable");
        typed.stem.end--;
        /* string? is a string. For other classes, a name does not tell whether ? wraps them. */
        if (!is_wrapped && !span_is(typed.stem, "string") && !span_is(typed.stem, "object"))
            return FIT_NONE;
        return fit_type(typed.stem, is_wrapped ? class.arguments[0] : class.stem, depth + 1);
    }
    unsigned fit = fit_words(&typed, &class);
    if (typed.argument_count == 0)
        return class.argument_count ? fit | FIT_ANY_ARGUMENTS : fit;
    if (typed.argument_count != class.argument_count)
        return FIT_NONE;
    for (size_t i = 0; fit < FIT_NONE && i < typed.argument_count; i++)
        fit |=
            fit_type(typed.arguments[i], class.arguments[i], depth + 1) & ~(unsigned)FIT_SHORTENED;
    return fit;
}

unsigned type_fit(const char *typed, const char *class_name)
{
    return fit_type(span_of_text(typed), span_of_text(class_name), 0);
}

/* Between the last words, which name the classes themselves. */
static size_t word_distance(const struct type_name *typed, const struct type_name *class)
{
    const struct type_name *names[] = {typed, class};
    char words[2][64];
    for (size_t i = 0; i < 2; i++) {
        if (names[i]->word_count == 0)
            return SIZE_MAX;
        struct span word = names[i]->words[names[i]->word_count - 1];
        snprintf(words[i], sizeof words[i], "%.*s", (int)(word.end - word.start), word.start);
    }
    struct suggestion suggestion = {.typed = words[0]};
    suggestion_offer(&suggestion, words[1]);
    return suggestion.best ? suggestion.distance : SIZE_MAX;
}

enum { OTHER_SHAPE = 3 }; /* counts for more than any slip in a word */

static size_t argument_distance(struct span typed_text, struct span class_text)
{
    struct type_name typed, class;
    if (fit_type(typed_text, class_text, 1) < FIT_NONE)
        return 0;
    bool is_near = type_name_parse(typed_text, &typed) && type_name_parse(class_text, &class) &&
                   word_distance(&typed, &class) != SIZE_MAX;
    return is_near ? 1 : OTHER_SHAPE;
}

size_t type_distance(const char *typed_name, const char *class_name)
{
    struct type_name typed, class;
    if (!type_name_parse(span_of_text(typed_name), &typed) ||
        !type_name_parse(span_of_text(class_name), &class))
        return SIZE_MAX;
    size_t distance = word_distance(&typed, &class);
    if (distance == SIZE_MAX)
        return SIZE_MAX;
    if (!span_equals(typed.suffix, class.suffix, false))
        distance += OTHER_SHAPE;
    if (typed.argument_count != class.argument_count)
        return distance + OTHER_SHAPE * (typed.argument_count + 1);
    for (size_t i = 0; i < typed.argument_count; i++)
        distance += argument_distance(typed.arguments[i], class.arguments[i]);
    return distance;
}
