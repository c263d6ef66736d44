#include "dump/core_import.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/array.h"
#include "base/clock.h"
#include "dump/core_watch.h"
#include "dump/runtime.h"
#include "dump/snapshot.h"
#include "record/scratch.h"
#include "store/recording.h"

struct import {
    const struct core_source *source;
    struct dump_process *process;
    struct dump_runtime runtime;
    struct dump_snapshot *snapshot;
    struct output output;
};

/* No dump has the time in it. dotnet-dump puts it in the name, which outlasts a copy, but in a zone
 * that it does not tell: ours if the file's time agrees, and else that of a container, UTC. */
static int64_t find_time(const struct core_source *source)
{
    enum { LONGEST_WRITE_S = 900, LAST_YEAR = 2200 - 1900 };
    const char *name = strstr(basename(source->name), "core_");
    struct tm local = {.tm_isdst = -1};
    const char *end = name ? strptime(name, "core_%Y%m%d_%H%M%S", &local) : NULL;
    if (!end || end - name != sizeof "core_20260101_120000" - 1 || local.tm_year < 70 ||
        local.tm_year > LAST_YEAR)
        return source->modified_unix_ns;
    struct tm universal = local;
    int64_t seconds = mktime(&local), age = source->modified_unix_ns / SECOND - seconds;
    return (age >= 0 && age <= LONGEST_WRITE_S ? seconds : timegm(&universal)) * SECOND;
}

/* As in any recording, the arguments are left out, as they may hold secrets. */
static bool add_metadata(const struct import *import, struct error *error)
{
    char arguments[4 * PATH_MAX];
    struct process names = {0};
    process_set_names(&names, arguments,
                      core_arguments(import->process, arguments, sizeof arguments));
    char *command_line = process_command_line(&names, false);
    const char *const pairs[][2] = {
        {"os", "linux"},
        {"arch", import->process->machine == DUMP_X64 ? "x64" : "arm64"},
        {"process.name", names.name},
        {"command_line", command_line},
        {"heapdb.version", PACKAGE_VERSION},
        {"import.file", basename(import->source->name)},
    };
    bool ok = command_line || error_no_memory(error);
    for (size_t i = 0; ok && i < COUNT_OF(pairs); i++)
        ok = !*pairs[i][1] ||
             recording_set_metadata(import->output.store, import->output.recording_id, pairs[i][0],
                                    pairs[i][1], error);
    free(command_line);
    return ok;
}

static bool write_recording(struct import *import, const char *label, struct snapshot *snapshot,
                            struct error *error)
{
    struct output *output = &import->output;
    struct recording recording = {.pid =
                                      import->process->pid > 0 ? import->process->pid : UNMEASURED,
                                  .process_key = import->process->key,
                                  .started_unix_ns = find_time(import->source),
                                  .clock_origin_ns = UNMEASURED};
    struct dump_facts facts = {.tags = {.trigger = "import", .label = label},
                               .pause_ns = UNMEASURED,
                               .working_set_bytes = UNMEASURED};
    if (!store_begin(output->store, error))
        return false;
    bool ok = recording_begin(output->store, &recording, &output->recording_id, error) &&
              add_metadata(import, error) &&
              dump_snapshot_store(import->snapshot, output, &facts, snapshot, error) &&
              core_watch_check(import->source, error) &&
              recording_end(output->store, output->recording_id, "import", error) &&
              output_commit(output, error);
    /* The output's own group of writes lies within ours. */
    if (output->commit_due_ns)
        store_rollback(output->store);
    return store_finish(output->store, ok, error);
}

/* Beside the store's file if it has one, as the temporary folder may itself be memory. */
static void choose_folder(struct output *output)
{
    const char *path = sqlite3_db_filename(store_db(output->store), "main");
    const char *slash = path ? strrchr(path, '/') : NULL;
    snprintf(output->path, sizeof output->path, "%s", store_path(output->store));
    if (slash)
        snprintf(output->folder, sizeof output->folder, "%.*s", (int)(slash - path) + 1, path);
    else
        snprintf(output->folder, sizeof output->folder, "%s", scratch_temporary_folder());
}

static bool find_runtime(struct import *import, struct error *error)
{
    if (dump_runtime_find(&import->runtime, import->process, error))
        return core_add_assemblies(import->process, &import->runtime, error);
    /* If it took the runtime's own file to get further, that is the better thing to say. */
    if (clr_is(&import->runtime.layout, CLR_IS_READ_FROM_OUTSIDE) && !import->process->note)
        core_check_library(import->process, import->runtime.path, error);
    return false;
}

bool core_import(struct store *store, const struct core_source *source, enum dump_depth depth,
                 const char *label, struct snapshot *snapshot, struct error *error)
{
    static const uint32_t flags[] = {[DUMP_FULL] = TAKE_FULL,
                                     [DUMP_STRINGS] = TAKE_FULL | TAKE_STRINGS,
                                     [DUMP_VALUES] = TAKE_FULL | TAKE_STRINGS | TAKE_VALUES};
    struct import import = {.source = source, .output = {.store = store}};
    struct dump_request request = {.flags = flags[depth], .folder = import.output.folder};
    enum dump_outcome outcome;
    choose_folder(&import.output);
    core_watch_begin(source);
    bool ok =
        core_open(source, &import.process, error) && find_runtime(&import, error) &&
        dump_snapshot_open(import.process, &import.runtime, &request, &import.snapshot, error) &&
        dump_snapshot_read(import.snapshot, NEVER, &outcome, error) &&
        write_recording(&import, label, snapshot, error);
    dump_snapshot_close(import.snapshot);
    dump_runtime_free(&import.runtime);
    core_close(import.process);
    core_watch_end();
    return ok;
}
