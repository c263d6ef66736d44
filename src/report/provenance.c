#include "report/provenance.h"

#include <inttypes.h>
#include <string.h>
#include <time.h>

#include "base/array.h"
#include "base/console.h"

#define METADATA(key)                                                                              \
    "(SELECT value FROM metadata m WHERE m.recording_id = r.recording_id AND key = '" key "')"

bool provenance_load(struct store *store, int64_t recording_id, struct provenance *provenance,
                     struct error *error)
{
    sqlite3_stmt *row;
    if (!store_prepare(
            store,
            "SELECT pid, started_unix_ns, process_key, " METADATA("command_line") ", " METADATA(
                "ru"
                "nt"
                "im"
                "e."
                "fl"
                "av"
                "o"
                "r") ", " METADATA("runtime.version") ", " METADATA("os") ", " METADATA("arch") " F"
                                                                                                "RO"
                                                                                                "M "
                                                                                                "re"
                                                                                                "co"
                                                                                                "rd"
                                                                                                "in"
                                                                                                "gs"
                                                                                                " r"
                                                                                                " "
                                                                                                "WH"
                                                                                                "ER"
                                                                                                "E "
                                                                                                "re"
                                                                                                "co"
                                                                                                "rd"
                                                                                                "in"
                                                                                                "g_"
                                                                                                "id"
                                                                                                " ="
                                                                                                " "
                                                                                                "?",
            &row, error))
        return false;
    *provenance = (struct provenance){.recording_id = recording_id, .pid = UNMEASURED};
    sqlite3_bind_int64(row, 1, recording_id);
    int status = sqlite3_step(row);
    if (status == SQLITE_ROW) {
        if (sqlite3_column_type(row, 0) != SQLITE_NULL)
            provenance->pid = sqlite3_column_int64(row, 0);
        provenance->started_unix_ns = sqlite3_column_int64(row, 1);
        char *texts[] = {provenance->process_key, provenance->command_line, provenance->flavor,
                         provenance->version,     provenance->os,           provenance->arch};
        for (size_t i = 0; i < COUNT_OF(texts); i++) {
            const char *text = (const char *)sqlite3_column_text(row, 2 + (int)i);
            snprintf(texts[i], PROVENANCE_TEXT_CAPACITY, "%s", text ? text : "");
        }
    } else if (status == SQLITE_DONE) {
        (void)error_set(error, "%s lacks recording %" PRId64 "; it is damaged, so use another copy",
                        store_path(store), recording_id);
    } else {
        store_fail(store, error);
    }
    sqlite3_finalize(row);
    return status == SQLITE_ROW;
}

bool provenance_may_be_same_process(const struct provenance *a, const struct provenance *b)
{
    if (*a->process_key && *b->process_key)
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
    int size;
    const char *name = program_name(provenance->command_line, &size);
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

struct provenance_text provenance_time(int64_t unix_ns)
{
    struct provenance_text result = {"an unknown time"};
    time_t seconds = unix_ns / 1000000000;
    struct tm parts;
    if (seconds > 0 && gmtime_r(&seconds, &parts))
        strftime(result.text, sizeof result.text, "%Y-%m-%d %H:%M:%S UTC", &parts);
    return result;
}

void provenance_print_title(FILE *out, const char *lead, const struct store *store,
                            const struct snapshot *snapshot, const struct provenance *provenance)
{
    bool has_label = snapshot->label[0];
    console_heading(out, "%s%s@%" PRId64 "%s%s%s: %s, %s", lead, store_path(store),
                    snapshot->snapshot_id, has_label ? " (" : "", snapshot->label,
                    has_label ? ")" : "", provenance_process(provenance).text,
                    provenance_time(provenance_unix_ns(provenance, snapshot->time_ns)).text);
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
