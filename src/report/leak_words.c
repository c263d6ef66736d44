#include "report/leak_words.h"

#include <stdio.h>
#include <string.h>

#include "analysis/leak_order.h"
#include "base/units.h"
#include "report/birthplace_words.h"
#include "report/plain_names.h"

struct label leak_class_text(const char *class)
{
    /* The framework's namespaces are long, and its names are well known without them. */
    return name_is_framework(class) ? short_class(class, (struct class_traits){0})
                                    : plain_class(class);
}

struct label plain_holder(const struct holder_name *name)
{
    const char *class = name->class.text, *member = name->member.text;
    const struct class_name by_name = {.name = class};
    if (name->form == NAME_FIELD && class_kind_is_user(class_kind_of(&by_name, NULL, NULL)))
        return plain_member(class, member);
    struct holder_name plain = {.form = name->form,
                                .class = leak_class_text(class),
                                .member = name->form == NAME_FIELD    ? plain_field(member)
                                          : name->form == NAME_TARGET ? leak_class_text(member)
                                                                      : plain_root(member)};
    return holder_name_text(&plain);
}

struct label leak_headline(const struct leak_suspect *suspect)
{
    if (suspect->holder.form == NAME_NONE)
        return leak_class_text(suspect->class);
    struct label label;
    bool needs_mark =
        suspect->is_conservative && !strstr(suspect->holder.member.text, "(conservative)");
    bool has_via = suspect->via.form != NAME_NONE;
    snprintf(label.text, sizeof label.text, "%.600s%s%.400s%s", plain_holder(&suspect->holder).text,
             has_via ? " via " : "", has_via ? plain_holder(&suspect->via).text : "",
             needs_mark ? " (conservative)" : "");
    return label;
}

struct label leak_birthplace_line(const struct leak_suspect *suspect, size_t index)
{
    const struct birthplace *birthplace = &suspect->birthplace;
    if (index == 0 && birthplace->is_sampled && !birthplace->samples)
        return (struct label){"No sample fell on them, so the line that allocates them is not "
                              "known; record for longer."};
    if (!suspect->birthplace_class)
        return birthplace_line(birthplace, index);
    return index ? birthplace_line(birthplace, index - 1)
                 : label_of("No sample fell on them, but on the %.900s that piles up with them:",
                            leak_class_text(suspect->birthplace_class).text);
}

const char *leak_mention_reason(const struct leak_suspect *mention)
{
    switch (mention->finding) {
    case FINDING_LEVELLED:
        return "grew, and levelled off";
    case FINDING_ONCE:
        return "rose only in the last snapshot";
    case FINDING_SMALL:
        return "cannot be told from a warm-up yet";
    case FINDING_SIDE_EFFECT:
        return "rises with a suspect, and probably for its sake";
    case FINDING_OUR_GC:
        return "put there by heapdb's own forced GC";
    default:
        return "comes and goes";
    }
}

struct label leak_forecast_text(const struct leak_report *report)
{
    const struct leak_forecast *forecast = &report->forecast;
    size_t count = leak_entry_count(report);
    bool omits_findings = forecast->is_gc_limit && report->findings->count;
    const char *rate = omits_findings                  ? "the rate of the objects alone"
                       : leak_entries_left_out(report) ? "the rates of all suspects together"
                       : count > 1                     ? "these rates together"
                                                       : "this rate";
    struct label label = {""};
    if (forecast->limit_bytes != UNMEASURED)
        snprintf(label.text, sizeof label.text, "At %s, %s limit of %s is reached in about %s.",
                 rate, forecast->is_gc_limit ? "the GC's" : "the process's memory",
                 units_size(forecast->limit_bytes).text, units_duration(forecast->left_ns).text);
    return label;
}
