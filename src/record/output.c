#include "record/output.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/console.h"
#include "base/proc_files.h"
#include "base/units.h"
#include "record/scratch.h"
#include "store/recording.h"
#include "store/ring.h"

#define COMMIT_DELAY (250 * MILLISECOND)
#define FOLD_DELAY SECOND

bool output_check_folder(const char *folder, struct error *error)
{
    int probe;
    if (!scratch_open_file(folder, &probe, error))
        return false;
    close(probe);
    return true;
}

bool output_open(struct output *output, const char *path, struct error *error)
{
    strcpy(output->folder, ".");
    if (!path)
        return store_open("the snapshot", STORE_TEMPORARY, &output->store, error);
    if (snprintf(output->path, PATH_MAX, "%s", path) >= PATH_MAX)
        return error_set(error, "the output's path is too long; choose a shorter one");
    const char *slash = strrchr(path, '/');
    if (slash)
        snprintf(output->folder, PATH_MAX, "%.*s", slash == path ? 1 : (int)(slash - path), path);
    return output_check_folder(output->folder, error) &&
           store_open(path, STORE_APPEND, &output->store, error);
}

bool output_open_for(struct output *output, const struct capture_options *options,
                     const struct process *process, struct error *error)
{
    char path[NAME_MAX];
    snprintf(path, sizeof path, "%.200s-%d.heapdb", process->name, process->pid);
    /* A process chooses its own name. */
    for (char *at = path; *at; at++)
        if ((unsigned char)*at < ' ' || *at == 0x7f || (at == path && strchr(".-", *at)))
            *at = '_';
    return output_open(output, options->output ? options->output : path, error);
}

bool output_close(struct output *output, bool ok, struct error *error)
{
    struct error later;
    ok = store_close(output->store, ok ? error : &later) && ok;
    output->store = NULL;
    return ok;
}

bool output_prepare(struct output *output, struct error *error)
{
    if (output->commit_due_ns)
        return true;
    bool was_tentative = output->is_tentative;
    output->is_tentative = false;
    if ((was_tentative && !store_commit(output->store, error)) ||
        !store_begin(output->store, error))
        return false;
    output->commit_due_ns = clock_after(COMMIT_DELAY);
    return true;
}

static bool trim(struct output *output, struct error *error)
{
    bool fits;
    if (!ring_trim(output->store, output->recording_id, output->ring_bytes, &fits, error))
        return false;
    if (!fits && !output->has_warned_of_ring)
        console_warn("what must stay in %s is larger than %s; give --ring more room", output->path,
                     units_size(output->ring_bytes).text);
    output->has_warned_of_ring |= !fits;
    return true;
}

bool output_commit(struct output *output, struct error *error)
{
    if (!output->commit_due_ns)
        return true;
    output->commit_due_ns = 0;
    if (!output->fold_due_ns)
        output->fold_due_ns = clock_after(FOLD_DELAY);
    return store_commit(output->store, error) && (!output->ring_bytes || trim(output, error));
}

bool output_fold(struct output *output, struct error *error)
{
    if (!output_commit(output, error))
        return false;
    if (output->fold_due_ns)
        store_fold_log(output->store);
    output->fold_due_ns = 0;
    return true;
}

static const char *architecture(const char *machine)
{
    return strcmp(machine, "x86_64") == 0    ? "x64"
           : strcmp(machine, "aarch64") == 0 ? "arm64"
                                             : machine;
}

static bool add_metadata(struct output *output, const struct process *process, bool keeps_arguments,
                         struct error *error)
{
    struct utsname system;
    uname(&system);
    char *command_line = process_command_line(process, keeps_arguments);
    if (!command_line)
        return error_no_memory(error);
    const char *const pairs[][2] = {
        {"os", "linux"},
        {"os.version", system.release},
        {"arch", architecture(system.machine)},
        {"host", system.nodename},
        {"process.name", process->name},
        {"command_line", command_line},
        {"heapdb.version", PACKAGE_VERSION},
        {"profile.scope", "app"},
    };
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT_OF(pairs); i++)
        ok = recording_set_metadata(output->store, output->recording_id, pairs[i][0], pairs[i][1],
                                    error);
    free(command_line);
    return ok;
}

bool output_add_user_metadata(struct output *output, const struct capture_options *options,
                              struct error *error)
{
    bool ok = output_prepare(output, error);
    for (size_t i = 0; ok && i < options->metadata_count; i++) {
        const char *pair = options->metadata[i];
        size_t key_size = strcspn(pair, "=");
        char *key = strndup(pair, key_size);
        ok = key ? recording_set_metadata(output->store, output->recording_id, key,
                                          pair + key_size + 1, error)
                 : error_no_memory(error);
        free(key);
    }
    return ok;
}

bool output_begin_recording(struct output *output, const struct process *process,
                            const struct capture_options *options, struct error *error)
{
    char key[96], *boot = proc_read("/proc/sys/kernel/random/boot_id", NULL);
    snprintf(key, sizeof key, "%.36s/%d/%" PRIu64, boot ? boot : "", process->pid,
             process->start_ticks);
    free(boot);
    output->snapshot_count = 0;
    output->has_heard_hello = false;
    output->origin_ns = clock_now();
    struct recording recording = {.pid = process->pid,
                                  .process_key = key,
                                  .started_unix_ns = clock_read(CLOCK_REALTIME),
                                  .clock_origin_ns = output->origin_ns};
    if (!output_prepare(output, error) ||
        !recording_begin(output->store, &recording, &output->recording_id, error) ||
        !add_metadata(output, process, options->keeps_arguments, error))
        return false;
    /* An attach that fails is to leave an older file exactly as it was. */
    output->is_tentative = store_is_untouched_older_file(output->store);
    if (output->is_tentative)
        output->commit_due_ns = 0;
    return output_commit(output, error);
}

bool output_end_recording(struct output *output, const char *ended_by, bool ok, struct error *error)
{
    struct error later;
    if (output->is_tentative && !ended_by) {
        store_rollback(output->store);
        output->is_tentative = false;
        output->recording_id = 0;
    }
    if (output->recording_id && ended_by) {
        /* What is there is whole, even after a failure; so try to keep it. */
        ok = output_prepare(output, ok ? error : &later) &&
             recording_end(output->store, output->recording_id, ended_by, ok ? error : &later) &&
             ok;
    }
    ok = output_commit(output, ok ? error : &later) && ok;
    if (output->recording_id && !ended_by)
        ok = recording_discard(output->store, output->recording_id, ok ? error : &later) && ok;
    output->recording_id = 0;
    return ok;
}
