#include "report/birthplace_words.h"

#include <string.h>

#include "report/plain_names.h"

/* A share of fewer samples than this is shown with their number. */
enum { MANY_SAMPLES = 30 };

const char *source_file_name(const char *path)
{
    const char *name = path;
    for (const char *at = path; *at; at++)
        if (*at == '/' || *at == '\\')
            name = at + 1;
    return name;
}

static struct label with_line(const char *method, const char *file, int64_t line)
{
    return file ? label_of("%.600s (%.380s:%lld)", method, file, (long long)line)
                : label_of("%s", method);
}

struct label birthplace_line(const struct birthplace *birthplace, size_t index)
{
    if (index >= birthplace->site_count)
        return (struct label){""};
    const struct birthplace_site *site = &birthplace->sites[index];
    struct label place = {"an unknown place"}, basis = {""};
    if (site->method)
        place = with_line(plain_method(site->method).text,
                          site->file ? source_file_name(site->file) : NULL, site->line);
    bool follows_its_line = index && !site->file && site->method && site[-1].file &&
                            site[-1].method && strcmp(site->method, site[-1].method) == 0;
    if (follows_its_line)
        place = (struct label){"an unknown line of that method"};
    if (birthplace->samples < MANY_SAMPLES)
        basis =
            label_of(" of %zu sample%s", birthplace->samples, birthplace->samples == 1 ? "" : "s");
    return label_of("%s at %.800s, %.0f%%%s%s", index ? "      and" : "allocated", place.text,
                    100 * site->share, basis.text,
                    site->method && !site->is_users ? "; no caller is known to be yours" : "");
}

void birthplace_cells(struct table *table, const struct birthplace *birthplace)
{
    const struct birthplace_site *site = birthplace->sites;
    if (birthplace->site_count && site->method) {
        table_text(table, with_line(site->method, site->file, site->line).text);
        table_real(table, 100 * site->share);
    } else {
        table_null(table);
        table_null(table);
    }
    table_measured(table, birthplace->is_sampled ? (int64_t)birthplace->samples : UNMEASURED);
}
