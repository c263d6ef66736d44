#include "report/provenance.h"

#include <inttypes.h>
#include <string.h>
#include <time.h>

#include "base/array.h"
#include "base/console.h"
#include "store/query.h"

static void copy_text(char *copy, const char *text)
{
    snprintf(copy, PROVENANCE_TEXT_CAPACITY, "%s", text ? text : "");
}

static bool read_row(void *context, sqlite3_stmt *row, struct error *error)
{
    (void)error;
    struct provenance *provenance = context;
    provenance->recording_id = row_figure(row, 0);
    provenance->pid = row_figure(row, 1);
    provenance->started_unix_ns = sqlite3_column_int64(row, 2);
    copy_text(provenance->process_key, row_text(row, 3));
    const struct {
        const char *key;
        char *value;
    } wanted[] = {
        {"process.name", provenance->name},
        {"command_line", provenance->command_line},
        {"runtime.flavor", provenance->flavor},
        {"runtime.version", provenance->version},
        {"os", provenance->os},
        {"arch", provenance->arch},
    };
    const char *key = row_text(row, 4);
    for (size_t i = 0; key && i < COUNT_OF(wanted); i++) {
        if (strcmp(key, wanted[i].key) == 0)
            copy_text(wanted[i].value, row_text(row, 5));
    }
    return true;
}

bool provenance_load(struct store *store, int64_t recording_id, struct provenance *provenance,
                     struct error *error)
{
    *provenance = (struct provenance){0};
    return store_each(store,
                      "SELECT recording_id, pid, started_unix_ns, process_key, key, value"
                      " FROM recordings LEFT JOIN metadata USING (recording_id)"
                      " WHERE recording_id = ?1",
                      VALUES(sql_integer(recording_id)), read_row, provenance, error) &&
           (provenance->recording_id == recording_id ||
            store_damaged(store, "a snapshot has lost its recording", error));
}

bool provenance_follow(struct store *store, int64_t recording_id, struct provenance *provenance,
                       struct error *error)
{
    return provenance->recording_id == recording_id ||
           provenance_load(store, recording_id, provenance, error);
}

static bool is_of_dump(const struct provenance *provenance)
{
    return strncmp(provenance->process_key, "dump/", strlen("dump/")) == 0;
}

bool provenance_may_be_same_process(const struct provenance *a, const struct provenance *b)
{
    /* A dump has a key of its own kind, which says nothing beside that of a live process. */
    if (*a->process_key && *b->process_key && is_of_dump(a) == is_of_dump(b))
        return strcmp(a->process_key, b->process_key) == 0;
    return a->pid == UNMEASURED || b->pid == UNMEASURED || a->pid == b->pid;
}

int64_t provenance_unix_ns(const struct provenance *provenance, int64_t time_ns)
{
    int64_t unix_ns;
    return __builtin_add_overflow(provenance->started_unix_ns, time_ns, &unix_ns) ? INT64_MAX
                                                                                  : unix_ns;
}

/* The entry assembly if there is one, else the program; without folders. */
static const char *program_name(const char *command_line, int *size)
{
    const char *name = command_line, *end = strstr(name, ".dll");
    if (!end)
        end = strstr(name, ".exe");
    end = end ? end + strlen(".dll") : name + strcspn(name, " ");
    for (const char *at = command_line; at < end; at++) {
        if (*at == '/' || *at == ' ')
            name = at + 1;
    }
    *size = (int)(end - name);
    return name;
}

struct provenance_text provenance_process(const struct provenance *provenance)
{
    struct provenance_text result;
    int size = (int)strlen(provenance->name);
    const char *name = size > 0 ? provenance->name : program_name(provenance->command_line, &size);
    if (size > 0 && provenance->pid != UNMEASURED)
        snprintf(result.text, sizeof result.text, "%.*s (pid %" PRId64 ")", size, name,
                 provenance->pid);
    else if (size > 0)
        snprintf(result.text, sizeof result.text, "%.*s", size, name);
    else if (provenance->pid != UNMEASURED)
        snprintf(result.text, sizeof result.text, "pid %" PRId64, provenance->pid);
    else
        snprintf(result.text, sizeof result.text, "an unknown process");
    return result;
}

struct provenance_text provenance_platform(const struct provenance *provenance)
{
    struct provenance_text result;
    snprintf(result.text, sizeof result.text, "%s%s%s%s%s%s%s",
             *provenance->flavor ? provenance->flavor : "an unknown runtime",
             *provenance->version ? " " : "", provenance->version,
             *provenance->os || *provenance->arch ? " on " : "", provenance->os,
             *provenance->os && *provenance->arch ? " " : "", provenance->arch);
    return result;
}

struct provenance_text provenance_collection(const struct snapshot *snapshot)
{
    struct provenance_text result;
    if (snapshot->is_background_gc || snapshot->after_full_gc)
        snprintf(result.text, sizeof result.text, "%s GC",
                 snapshot->is_background_gc ? "bg" : "full");
    else if (snapshot->gc_generation != UNMEASURED)
        snprintf(result.text, sizeof result.text, "gen %" PRId64 " GC", snapshot->gc_generation);
    else
        result.text[0] = '\0';
    return result;
}

const char *provenance_garbage_cure(const struct provenance *provenance,
                                    const struct snapshot *snapshot)
{
    if (!snapshot->is_full && strcmp(snapshot->method, "dump") == 0)
        return "--reachable tells it apart";
    /* A full snapshot that needs a cure shows that its runtime gives not all roots without a GC. */
    if (!snapshot->is_full && strcmp(provenance->flavor, "coreclr") == 0)
        return "'heapdb collect --full' tells it apart, and --gc clears it first";
    return "'heapdb collect --gc' clears it first";
}

struct provenance_text provenance_time(int64_t unix_ns, enum time_style style)
{
    static const char *const formats[] = {[TIME_ISO] = "%Y-%m-%dT%H:%M:%S",
                                          [TIME_DATE_AND_CLOCK] = "%Y-%m-%d %H:%M:%S",
                                          [TIME_DAY_AND_CLOCK] = "%m-%d %H:%M:%S",
                                          [TIME_CLOCK] = "%H:%M:%S"};
    struct provenance_text result;
    int64_t ms = unix_ns < 0 ? 0 : unix_ns / 1000000;
    time_t seconds = ms / 1000;
    struct tm parts = {0};
    gmtime_r(&seconds, &parts);
    size_t size = strftime(result.text, sizeof result.text, formats[style], &parts);
    if (style == TIME_ISO || style == TIME_CLOCK)
        snprintf(result.text + size, sizeof result.text - size, ".%03d%s", (int)(ms % 1000),
                 style == TIME_ISO ? "Z" : "");
    return result;
}

void provenance_print_title(FILE *out, const char *lead, const struct store *store,
                            const struct snapshot *snapshot, const struct provenance *provenance)
{
    bool has_label = snapshot->label[0];
    console_heading(
        out, "%s%s@%" PRId64 "%s%s%s: %s, %s UTC", lead, store_path(store), snapshot->snapshot_id,
        has_label ? " (" : "", snapshot->label, has_label ? ")" : "",
        provenance_process(provenance).text,
        provenance_time(provenance_unix_ns(provenance, snapshot->time_ns), TIME_DATE_AND_CLOCK)
            .text);
}

static bool known_to_differ(const char *a, const char *b)
{
    return *a && *b && strcmp(a, b) != 0;
}

void provenance_warn_of_platforms(const struct provenance *before, const struct provenance *after)
{
    if (known_to_differ(before->flavor, after->flavor) ||
        known_to_differ(before->version, after->version) ||
        known_to_differ(before->os, after->os) || known_to_differ(before->arch, after->arch))
        console_warn("comparing %s with %s; some differences may come from the platform, not from "
                     "the program",
                     provenance_platform(before).text, provenance_platform(after).text);
}
