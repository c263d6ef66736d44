#include "report/path_summary.h"

#include <stdlib.h>
#include <string.h>

#include "base/console.h"
#include "report/birthplace_words.h"

/* Roots beyond --top may read like those that are shown, so more are looked at. */
enum { SPARE_ROOTS = 50 };

/* Gives the place of the first path that reads like this one; that is `next` for a new one. */
static bool find_alike(struct map *seen, const struct path *path, bool is_full, size_t next,
                       size_t *place, struct error *error)
{
    char *text = is_full ? path_text(path) : path_gist(path);
    int64_t *known = text ? map_insert(seen, text, strlen(text), error) : NULL;
    if (!text)
        error_no_memory(error);
    free(text);
    if (!known)
        return false;
    *known = *known ? *known : (int64_t)next + 1;
    *place = (size_t)*known - 1;
    return true;
}

static int compare_groups(const void *left, const void *right)
{
    const struct path_group *a = left, *b = right;
    if (!a->path.root_kind != !b->path.root_kind)
        return a->path.root_kind ? -1 : 1;
    if (a->bytes != b->bytes)
        return a->bytes > b->bytes ? -1 : 1;
    return (path_end(&a->path) > path_end(&b->path)) - (path_end(&a->path) < path_end(&b->path));
}

bool path_groups_merge_alike(struct path_groups *groups, struct error *error)
{
    struct map seen = {0};
    size_t kept = 0;
    bool ok = true;
    for (size_t i = 0; i < groups->count; i++) {
        struct path_group group = groups->groups[i];
        size_t place = kept;
        ok = ok && find_alike(&seen, &group.path, false, kept, &place, error);
        if (place == kept) {
            groups->groups[kept++] = group;
            continue;
        }
        groups->groups[place].count += group.count;
        groups->groups[place].bytes += group.bytes;
        sample_set_join(&groups->birthplaces, &groups->groups[place].samples, group.samples);
        path_stand_for(&groups->groups[place].path, &group.path);
        path_free(&group.path);
    }
    groups->count = kept;
    map_free(&seen);
    if (kept > 1)
        qsort(groups->groups, kept, sizeof *groups->groups, compare_groups);
    return ok;
}

static void print_total(FILE *out, const struct heap *heap, const struct path_groups *groups)
{
    uint64_t count = groups->left_out_count, bytes = groups->left_out_bytes;
    for (size_t i = 0; i < groups->count; i++) {
        count += groups->groups[i].count;
        bytes += groups->groups[i].bytes;
    }
    console_line(out, "%s: %s, %s", snapshot_label(heap).text, counted(count, "object").text,
                 units_size((int64_t)bytes).text);
}

bool path_group_print_birthplace(FILE *out, struct birthplaces *birthplaces,
                                 const struct path_group *group, struct error *error)
{
    /* So many bytes go without a sample less than once in a hundred times. */
    enum { SURELY_SAMPLED = 512 << 10 };
    if (!birthplaces->is_sampled || !group->path.root_kind)
        return true;
    struct birthplace birthplace;
    bool ok = birthplace_of(birthplaces, group->samples, &birthplace, error);
    for (size_t i = 0; ok && i < birthplace.site_count; i++)
        console_line(out, "  %s", birthplace_line(&birthplace, i).text);
    if (ok && !birthplace.samples)
        console_line(out, "  no allocation sample: too few bytes, or older than the recording");
    else if (ok && group->bytes > 2 * (uint64_t)birthplace.bytes + SURELY_SAMPLED)
        console_line(
            out, "  the samples stand for only %s; the rest is probably older than the recording",
            units_size(birthplace.bytes).text);
    birthplace_free(&birthplace);
    return ok;
}

static bool print_group(FILE *out, const struct heap *heap, struct path_group *group, bool is_full,
                        struct error *error)
{
    uint32_t id = path_end(&group->path);
    struct object object;
    if (!object_reader_get(heap->reader, id, &object, error) ||
        !path_count_items(heap, &group->path, error))
        return false;
    putc('\n', out);
    console_line(out, "%s, %s, %s %s", counted(group->count, "object").text,
                 units_size((int64_t)group->bytes).text, group->count == 1 ? "at" : "such as",
                 object_handle(id, &object).text);
    path_print(out, &group->path, 2, is_full);
    return true;
}

/* The other roots that reach the objects. `seen` has the texts of the `shown` paths that are
 * already printed; a root whose path reads like one of them is only counted. */
static bool print_further(FILE *out, const struct path_groups *further, struct map *seen,
                          size_t shown, const struct paths_options *options, struct error *error)
{
    size_t *roots = memory_array(shown + further->count, sizeof *roots); /* by place */
    bool ok = roots || error_no_memory(error);
    for (size_t i = 0, place; ok && i < further->count; i++)
        if ((ok = find_alike(seen, &further->groups[i].path, options->is_full, shown + i, &place,
                             error)))
            roots[place]++;
    size_t printed = 0, left_out = further->left_out, as_above = 0;
    for (size_t place = 0; ok && place < shown + further->count; place++) {
        if (place < shown || printed == options->further_top || roots[place] == 0) {
            *(place < shown ? &as_above : &left_out) += roots[place];
            continue;
        }
        fputs(printed++ ? "" : "\nAlso reached from:\n", out);
        path_print(out, &further->groups[place - shown].path, 2, options->is_full);
        if (roots[place] > 1)
            console_line(out, "    (from %s like this)", counted(roots[place], "root").text);
    }
    free(roots);
    if (ok && left_out + as_above > 0)
        fprintf(out, "%s %s; --top 0%s shows all.\n",
                printed ? "  and from" : "\nAlso reached from",
                counted(left_out + as_above, "more root").text,
                as_above && !options->is_full ? " --full-paths" : "");
    return ok;
}

void path_groups_explain(FILE *out, const struct heap *heap, const struct path_groups *groups,
                         size_t shown)
{
    bool has_unreached = false, has_conservative = false;
    for (size_t i = 0; i < shown && i < groups->count; i++) {
        has_unreached |= !groups->groups[i].path.root_kind;
        has_conservative |= groups->groups[i].path.is_conservative;
    }
    if (has_conservative)
        explain_conservative_roots(out);
    if (has_unreached && !heap->snapshot.has_all_roots)
        fputs("\nA path with no root starts at its topmost holder. For all roots, collect with "
              "--next-gc or --full --gc.\n",
              out);
}

static bool print_groups(FILE *out, const struct heap *heap, struct path_groups *groups,
                         const struct path_groups *further, const struct paths_options *options,
                         struct error *error)
{
    struct map seen = {0};
    size_t shown = groups->count < options->top ? groups->count : options->top, place;
    uint64_t hidden_count = groups->left_out_count, hidden_bytes = groups->left_out_bytes;
    bool ok = true;
    print_total(out, heap, groups);
    for (size_t i = 0; ok && i < shown; i++) {
        struct path_group *group = &groups->groups[i];
        ok = print_group(out, heap, group, options->is_full, error) &&
             path_group_print_birthplace(out, &groups->birthplaces, group, error) &&
             (options->is_full || find_alike(&seen, &group->path, false, i, &place, error));
    }
    for (size_t i = shown; i < groups->count; i++) {
        hidden_count += groups->groups[i].count;
        hidden_bytes += groups->groups[i].bytes;
    }
    if (ok && hidden_count) {
        putc('\n', out);
        console_line(out, "Not shown: %s, %s, in other groups; --top 0 shows all.",
                     counted(hidden_count, "object").text, units_size((int64_t)hidden_bytes).text);
    }
    ok = ok && print_further(out, further, &seen, shown, options, error);
    map_free(&seen);
    if (ok)
        path_groups_explain(out, heap, groups, shown);
    return ok && console_flush(out, error);
}

bool path_summary_print(FILE *out, const struct heap *heap, const uint64_t *targets,
                        const struct paths_options *options, struct error *error)
{
    struct path_groups groups, further = {0};
    size_t root_count = options->further_top;
    root_count += root_count < SIZE_MAX - SPARE_ROOTS ? SPARE_ROOTS : 0;
    bool ok = paths_trace(heap, targets, options->top, options->is_full ? 0 : PATH_SPARE_HOPS,
                          &groups, error) &&
              (options->is_full || path_groups_merge_alike(&groups, error)) &&
              paths_find_further(heap, targets, &groups, root_count, &further, error) &&
              print_groups(out, heap, &groups, &further, options, error);
    path_groups_free(&groups);
    path_groups_free(&further);
    return ok;
}
