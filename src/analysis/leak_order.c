#include "analysis/leak_order.h"

#include <string.h>

static bool has_finding(const struct process_findings *findings, const struct leak_suspect *suspect)
{
    for (size_t i = 0; i < findings->count; i++)
        if (findings->items[i].holder && findings->items[i].holder->holder_id == suspect->holder_id)
            return true;
    return false;
}

bool leak_next_entry(struct leak_cursor *cursor, struct leak_entry *entry)
{
    const struct leak_list *suspects = &cursor->report->suspects;
    const struct process_findings *findings = cursor->report->findings;
    while (cursor->suspect_at < suspects->count &&
           has_finding(findings, &suspects->items[cursor->suspect_at]))
        cursor->suspect_at++;
    const struct leak_suspect *suspect =
        cursor->suspect_at < suspects->count ? &suspects->items[cursor->suspect_at] : NULL;
    const struct process_finding *finding =
        cursor->finding_at < findings->count ? &findings->items[cursor->finding_at] : NULL;
    if (cursor->number == cursor->report->top || (!suspect && !finding))
        return false;
    if (finding && (!suspect || suspect->is_conservative ||
                    process_finding_weight(finding) > suspect->growth_bytes)) {
        *entry = (struct leak_entry){finding->holder, finding};
        cursor->finding_at++;
    } else {
        *entry = (struct leak_entry){suspect, NULL};
        cursor->suspect_at++;
    }
    cursor->number++;
    return true;
}

struct leak_figures leak_entry_figures(const struct leak_report *report, struct leak_entry entry)
{
    const struct process_series *series = &report->findings->series;
    struct leak_figures figures = {.count = report->compared_count, .are_bytes = true};
    if (!entry.finding) {
        memcpy(figures.values, entry.suspect->bytes, sizeof figures.values);
        figures.bytes_per_hour = entry.suspect->bytes_per_hour;
        return figures;
    }
    figures.count = series->count;
    figures.are_bytes = entry.finding->growth_bytes > 0;
    for (size_t i = 0; i < series->count; i++)
        figures.values[i] = (figures.are_bytes ? entry.finding->bytes : entry.finding->counts)[i] +
                            (entry.suspect ? entry.suspect->bytes[series->compared_at[i]] : 0);
    figures.bytes_per_hour = figures.are_bytes && !entry.finding->has_stopped
                                 ? leak_rate(series->inputs, series->count, figures.values)
                                 : UNMEASURED;
    return figures;
}

size_t leak_entry_count(const struct leak_report *report)
{
    size_t count = report->suspects.count + report->suspects.left_out;
    for (size_t i = 0; report->findings && i < report->findings->count; i++) {
        const struct leak_suspect *holder = report->findings->items[i].holder;
        count += !holder || holder->finding != FINDING_LEAK;
    }
    return count;
}
