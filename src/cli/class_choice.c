#include "cli/class_choice.h"

#include <stdlib.h>
#include <string.h>

#include "base/console.h"
#include "base/pattern.h"
#include "base/type_fit.h"
#include "base/type_name.h"
#include "formats/gcdump_names.h"
#include "report/plain_names.h"
#include "store/classes.h"
#include "store/query.h"

enum { NAMES_LISTED = 8, NAMES_SUGGESTED = 3 };

/* `known` maps each class's name to whether a file with an imported dump has it. */
static bool add_known_names(struct store *store, struct map *known, struct error *error)
{
    int64_t has_import;
    struct class_catalog *catalog;
    if (!store_number(store, "SELECT EXISTS (SELECT 1 FROM snapshots WHERE trigger = 'import')",
                      NO_VALUES, &has_import, error) ||
        !class_catalog_load(store, 0, &catalog, error))
        return false;
    bool ok = true;
    for (uint32_t id = 1; ok && id < class_catalog_limit(catalog); id++) {
        const struct class_name *class = class_catalog_name(catalog, id);
        if (!class)
            continue;
        int64_t *is_imported = map_insert(known, class->name, strlen(class->name), error);
        ok = is_imported != NULL;
        if (ok)
            *is_imported |= has_import;
    }
    class_catalog_free(catalog);
    return ok;
}

static bool matches_any(const char *pattern, const struct map *known)
{
    for (size_t i = 0; i < known->count; i++)
        if (pattern_matches(pattern, map_key(known, i)))
            return true;
    return false;
}

/* The names with the lowest score so far. */
struct best {
    struct map *names;
    size_t score;
};

static bool best_offer(struct best *best, const char *name, size_t score, struct error *error)
{
    if (score > best->score)
        return true;
    if (score < best->score)
        map_free(best->names);
    best->score = score;
    return map_insert(best->names, name, strlen(name), error) != NULL;
}

static bool offer_fits(const char *typed, const struct map *known, struct best *best,
                       struct error *error)
{
    for (size_t i = 0; i < known->count; i++) {
        const char *name = map_key(known, i);
        unsigned fit = type_fit(typed, name);
        bool may_lack_outer = known->entries[i].value;
        if ((may_lack_outer || !(fit & FIT_OUTER_UNKNOWN)) && !best_offer(best, name, fit, error))
            return false;
    }
    return true;
}

static bool is_printed_as(struct span typed, const char *name, enum state_machine machine)
{
    for (int has_namesake = 0; has_namesake < 2; has_namesake++) {
        struct class_traits traits = {.machine = machine, .has_namesake = has_namesake};
        if (span_equals(typed, span_of_text(short_class(name, traits).text), true) ||
            span_equals(typed, span_of_text(plain_class_with(name, traits).text), true))
            return true;
    }
    return false;
}

/* For what our own output calls a class and C# does not: "async Webhooks.Send". Only a heap tells
 * what a bare state machine is for, so its box, whose name says it, comes first. */
static bool offer_printed_names(const char *typed, const struct map *known, struct best *best,
                                struct error *error)
{
    struct span text = span_of_text(typed);
    for (size_t i = 0; i < known->count; i++) {
        const char *name = map_key(known, i);
        bool is_certain = is_printed_as(text, name, MACHINE_UNKNOWN);
        if ((is_certain || is_printed_as(text, name, MACHINE_ASYNC) ||
             is_printed_as(text, name, MACHINE_ITERATOR)) &&
            !best_offer(best, name, !is_certain, error))
            return false;
    }
    return true;
}

static bool find_fits(struct class_glob *glob, const struct map *known, struct error *error)
{
    struct best best = {.names = &glob->names, .score = FIT_NONE - 1};
    if (!offer_fits(glob->typed, known, &best, error) ||
        (!glob->names.count && !offer_printed_names(glob->typed, known, &best, error)))
        return false;
    if (glob->names.count)
        return true;
    char *as_imported = gcdump_class_name(glob->typed);
    bool ok = as_imported ? offer_fits(as_imported, known, &best, error) : error_no_memory(error);
    free(as_imported);
    return ok;
}

struct name_list {
    char text[560];
};

/* 'A', 'B' or 'C', with as many as there is room for. */
static struct name_list list_names(const struct map *names, size_t most, const char *conjunction)
{
    enum { ROOM_FOR_THE_REST = 40, LONGEST_NAME = 400 };
    struct name_list list = {""};
    size_t shown = 0, used = 0;
    for (; shown < names->count && shown < most; shown++) {
        const char *name = map_key(names, shown);
        if (shown > 0 && used + strlen(name) + ROOM_FOR_THE_REST > sizeof list.text)
            break;
        const char *separator = shown + 1 == names->count ? conjunction : ", ";
        used += (size_t)snprintf(list.text + used, sizeof list.text - used, "%s'%.*s%s'",
                                 shown ? separator : "", LONGEST_NAME, name,
                                 strlen(name) > LONGEST_NAME ? "..." : "");
    }
    if (shown < names->count)
        snprintf(list.text + used, sizeof list.text - used, "%s%zu more", conjunction,
                 names->count - shown);
    return list;
}

static bool advise(struct class_glob *glob, const struct map *known, struct error *error)
{
    const char *typed = glob->typed;
    struct map nearest = {0};
    struct best best = {.names = &nearest, .score = SIZE_MAX - 1};
    bool is_pattern = strchr(typed, '*'), ok = true;
    for (size_t i = 0; ok && i < known->count; i++)
        ok = best_offer(&best, map_key(known, i), type_distance(typed, map_key(known, i)), error);
    char open[256];
    snprintf(open, sizeof open, "%s%s%s", *typed == '*' ? "" : "*", typed,
             *typed && typed[strlen(typed) - 1] == '*' ? "" : "*");
    if (*typed && (is_pattern || !nearest.count) && matches_any(open, known))
        snprintf(glob->advice, sizeof glob->advice, "to match part of a name, try '%s'", open);
    else if (nearest.count)
        snprintf(glob->advice, sizeof glob->advice, "try %s",
                 list_names(&nearest, NAMES_SUGGESTED, " or ").text);
    else
        snprintf(glob->advice, sizeof glob->advice, "check its spelling%s",
                 is_pattern ? " and case" : "");
    map_free(&nearest);
    return ok;
}

static bool resolve(struct class_glob *glob, const struct map *known, enum class_choice choice,
                    struct error *error)
{
    glob->is_known = matches_any(glob->typed, known);
    if (glob->is_known)
        return true;
    if (!find_fits(glob, known, error))
        return false;
    size_t count = glob->names.count;
    if (count == 0)
        return advise(glob, known, error);
    glob->is_known = true;
    struct name_list list = list_names(&glob->names, NAMES_LISTED, " and ");
    if (count > 1 && choice == CHOOSE_ONE)
        return error_set(error, "'%s' fits %zu classes, %s; name one, or write a pattern for all",
                         glob->typed, count, list.text);
    if (count > 1)
        console_note("'%s' fits %zu classes, and all are taken: %s", glob->typed, count, list.text);
    else
        console_note("taking '%s' as %s", glob->typed, list.text);
    return true;
}

bool choose_classes(const char *typed, struct store *const *stores, size_t store_count,
                    enum class_choice choice, struct class_glob *glob, struct error *error)
{
    *glob = (struct class_glob){.typed = typed, .advice = "report lists its classes"};
    if (!typed)
        return true;
    struct map known = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < store_count; i++)
        ok = add_known_names(stores[i], &known, error);
    ok = ok && resolve(glob, &known, choice, error);
    map_free(&known);
    return ok;
}
