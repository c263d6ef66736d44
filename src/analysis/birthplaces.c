#include "analysis/birthplaces.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "store/live_samples.h"
#include "store/query.h"

#define SMALLEST_SHARE 0.1

struct loader {
    const struct heap *heap;
    struct birthplaces *birthplaces;
    struct label program; /* empty if it is not known */
    struct map stacks;    /* the site of each */
};

/* A walk up one stack, for the nearest frame of the most telling kind of code. */
struct climb {
    const char *program;
    bool is_over, has_frame;
    enum class_kind kind;
    struct label method, file;
    int64_t line;
};

/* A task that completes may run its waiters on the spot. Who completed it did not call them. */
static bool resumes_a_waiter(const char *method)
{
    return strstr(method, "System.Threading.Tasks.Task.RunContinuations") == method ||
           strstr(method, "System.Threading.Tasks.AwaitTaskContinuation.") == method ||
           (strstr(method, "StateMachineBox<") && strstr(method, ">.MoveNext"));
}

static bool climb_frame(void *context, sqlite3_stmt *row, struct error *error)
{
    (void)error;
    struct climb *climb = context;
    const char *method = row_text(row, 0), *file = row_text(row, 2);
    /* An unknown frame might be the user's, so none above it is blamed. */
    climb->is_over |= !method || (climb->has_frame && resumes_a_waiter(method));
    if (climb->is_over)
        return true;
    enum class_kind kind = code_kind_of(method, row_text(row, 1), climb->program);
    if (climb->has_frame && kind <= climb->kind)
        return true;
    climb->has_frame = true;
    climb->kind = kind;
    climb->method = label_of("%s", method);
    climb->line = row_figure(row, 3);
    climb->file = label_of("%s", file && climb->line > 0 ? file : "");
    return true;
}

static bool copy_text(char **copy, const char *text, struct error *error)
{
    return !text || !*text || (*copy = strdup(text)) || error_no_memory(error);
}

static void free_site(struct birthplace_site *site)
{
    free(site->method);
    free(site->file);
}

static bool number_site(struct birthplaces *birthplaces, const struct climb *climb, int64_t *number,
                        struct error *error)
{
    char key[2 * sizeof(struct label) + 32];
    int size = snprintf(key, sizeof key, "%s\n%s\n%lld", climb->method.text, climb->file.text,
                        (long long)climb->line);
    if (!array_reserve(&birthplaces->sites, &birthplaces->site_capacity,
                       birthplaces->site_keys.count + 2, error))
        return false;
    int64_t *known = map_insert(&birthplaces->site_keys, key, (size_t)size, error);
    if (!known)
        return false;
    bool is_new = !*known;
    *number = *known = is_new ? (int64_t)birthplaces->site_keys.count : *known;
    struct birthplace_site *site = &birthplaces->sites[*number];
    if (is_new) {
        *site = (struct birthplace_site){.line = climb->line,
                                         .is_users = class_kind_is_user(climb->kind)};
        return copy_text(&site->method, climb->method.text, error) &&
               copy_text(&site->file, climb->file.text, error);
    }
    return true;
}

static bool find_site(struct loader *loader, int64_t stack_id, int64_t *site, struct error *error)
{
    struct climb climb = {.program = *loader->program.text ? loader->program.text : NULL};
    return store_each(loader->heap->store,
                      "SELECT m.name, m.module, f.file, f.line "
                      "FROM frames f LEFT JOIN methods m USING (method_id) "
                      "WHERE f.stack_id = ? AND m.is_wrapper IS NOT 1 AND m.is_dynamic IS NOT 1 "
                      "ORDER BY f.depth",
                      VALUES(sql_integer(stack_id)), climb_frame, &climb, error) &&
           number_site(loader->birthplaces, &climb, site, error);
}

static bool add_sample(struct loader *loader, const struct live_sample *sample, struct error *error)
{
    struct birthplaces *birthplaces = loader->birthplaces;
    if (!heap_is_reached(loader->heap, sample->object_id) || sample->bytes <= 0)
        return true;
    int64_t *site = map_insert(&loader->stacks, &sample->stack_id, sizeof sample->stack_id, error);
    if (!site || (!*site && !find_site(loader, sample->stack_id, site, error)) ||
        !array_reserve(&birthplaces->samples, &birthplaces->capacity,
                       (size_t)birthplaces->count + 2, error))
        return false;
    birthplaces->samples[++birthplaces->count] =
        (struct birthplace_sample){.object_id = sample->object_id,
                                   .site = (uint32_t)*site,
                                   .time_ns = sample->time_ns,
                                   .bytes = sample->bytes};
    return true;
}

static bool keep_program(void *loader, sqlite3_stmt *row, struct error *error)
{
    (void)error;
    ((struct loader *)loader)->program = label_of("%s", row_text(row, 0) ? row_text(row, 0) : "");
    return true;
}

bool birthplaces_load(const struct heap *heap, struct birthplaces *birthplaces, struct error *error)
{
    *birthplaces =
        (struct birthplaces){.is_sampled = heap->snapshot.live_sample_count != UNMEASURED};
    if (!birthplaces->is_sampled)
        return true;
    struct loader loader = {.heap = heap, .birthplaces = birthplaces};
    struct live_sample *samples = NULL;
    size_t count = 0;
    bool ok =
        store_each(heap->store,
                   "SELECT value FROM metadata WHERE recording_id = ? AND key = 'process.name'",
                   VALUES(sql_integer(heap->snapshot.recording_id)), keep_program, &loader,
                   error) &&
        snapshot_live_samples(heap->store, heap->snapshot.snapshot_id, &samples, &count, error);
    for (size_t i = 0; ok && i < count; i++)
        ok = add_sample(&loader, &samples[i], error);
    free(samples);
    map_free(&loader.stacks);
    return ok;
}

void birthplaces_free(struct birthplaces *birthplaces)
{
    for (size_t i = 1; i <= birthplaces->site_keys.count; i++)
        free_site(&birthplaces->sites[i]);
    free(birthplaces->sites);
    free(birthplaces->samples);
    map_free(&birthplaces->site_keys);
    *birthplaces = (struct birthplaces){0};
}

void sample_set_add(struct birthplaces *birthplaces, struct sample_set *set, uint32_t sample)
{
    birthplaces->samples[sample].next = 0;
    sample_set_join(birthplaces, set, (struct sample_set){sample, sample});
}

void sample_set_join(struct birthplaces *birthplaces, struct sample_set *set,
                     struct sample_set other)
{
    if (!other.first)
        return;
    *(set->first ? &birthplaces->samples[set->last].next : &set->first) = other.first;
    set->last = other.last;
}

/* Among all, or among the lines of one method. The sites' own figures serve as the sums, and are
 * zero between calls. */
static struct birthplace_site *largest_site(const struct birthplaces *birthplaces,
                                            struct sample_set set, const char *method)
{
    struct birthplace_site *largest = NULL;
    for (uint32_t i = set.first; i; i = birthplaces->samples[i].next) {
        struct birthplace_site *site = &birthplaces->sites[birthplaces->samples[i].site];
        if (site->samples && (!largest || site->share > largest->share) &&
            (!method || (site->file && site->method && strcmp(site->method, method) == 0)))
            largest = site;
    }
    return largest;
}

bool birthplace_of(struct birthplaces *birthplaces, struct sample_set set,
                   struct birthplace *birthplace, struct error *error)
{
    *birthplace = (struct birthplace){.is_sampled = birthplaces->is_sampled};
    const struct birthplace_sample *samples = birthplaces->samples;
    for (uint32_t i = set.first; i; i = samples[i].next) {
        birthplace->samples++;
        birthplace->bytes += samples[i].bytes;
    }
    for (uint32_t i = set.first; i; i = samples[i].next) {
        birthplaces->sites[samples[i].site].samples++;
        birthplaces->sites[samples[i].site].share += (double)samples[i].bytes;
    }
    bool ok = true;
    while (ok && birthplace->site_count < BIRTHPLACE_MAX_SITES) {
        struct birthplace_site *site = largest_site(birthplaces, set, NULL);
        if (!site ||
            (birthplace->site_count && site->share < SMALLEST_SHARE * (double)birthplace->bytes))
            break;
        /* Optimised code often has no line. One that is known of the same method comes first. */
        struct birthplace_site *with_line =
            site->method && !site->file ? largest_site(birthplaces, set, site->method) : NULL;
        site = with_line ? with_line : site;
        struct birthplace_site *copy = &birthplace->sites[birthplace->site_count++];
        *copy = *site;
        copy->method = copy->file = NULL;
        copy->share /= (double)birthplace->bytes;
        site->samples = 0;
        ok = copy_text(&copy->method, site->method, error) &&
             copy_text(&copy->file, site->file, error);
    }
    for (uint32_t i = set.first; i; i = samples[i].next) {
        birthplaces->sites[samples[i].site].samples = 0;
        birthplaces->sites[samples[i].site].share = 0;
    }
    return ok;
}

void birthplace_free(struct birthplace *birthplace)
{
    for (size_t i = 0; i < birthplace->site_count; i++)
        free_site(&birthplace->sites[i]);
    *birthplace = (struct birthplace){0};
}
