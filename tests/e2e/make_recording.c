/* make-recording FILE: writes censuses through the store, from lines of tab-separated fields.
 *
 *   recording  PID  PROCESS_KEY  UNIX_SECONDS
 *   meta       KEY  VALUE
 *   class      NAME  MODULE  LOAD_CONTEXT           numbered from 0 in their order
 *   stat       CLASS  COUNT  BYTES  FREED  BYTES    holds until it is given again
 *   memory     LIST  ITEM  FIGURE  SECOND_FIGURE    for the next snapshot; see `add_memory`
 *   snapshot   TIME_NS  LABEL  GENERATION  WORKING_SET    a generation of -1 is no collection
 *   end        ENDED_BY
 *
 * %XX in a field stands for that byte, and empty text for NULL. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "store/classes.h"
#include "store/recording.h"
#include "store/snapshot_writer.h"

enum { MOST_CLASSES = 4096, MOST_FIELDS = 6 };

struct maker {
    struct store *store;
    int64_t recording_id;
    struct class_stat stats[MOST_CLASSES];
    size_t class_count;
    struct process_memory memory;
    const char *texts[MOST_FIELDS];
    int64_t numbers[MOST_FIELDS];
};

static void unescape(char *text)
{
    for (const char *at = text; *at; at++) {
        bool is_escape = at[0] == '%' && at[1] && at[2];
        *text++ = (char)(is_escape ? strtol((char[]){at[1], at[2], 0}, NULL, 16) : *at);
        at += is_escape ? 2 : 0;
    }
    *text = '\0';
}

static void split(struct maker *maker, char *line)
{
    for (size_t i = 0; i < MOST_FIELDS; i++) {
        char *field = strsep(&line, "\t\n");
        if (field)
            unescape(field);
        maker->texts[i] = field && *field ? field : NULL;
        maker->numbers[i] = field ? strtoll(field, NULL, 10) : 0;
    }
}

static bool set_figure(int64_t *figures, size_t count, const int64_t *numbers, struct error *error)
{
    if ((size_t)numbers[2] >= count)
        return error_set(error, "there is no such item");
    figures[numbers[2]] = numbers[3];
    return true;
}

static bool add_memory(struct maker *maker, struct error *error)
{
    struct process_memory *memory = &maker->memory;
    struct process_figures *figures = &memory->figures;
    const char *list = maker->texts[1] ? maker->texts[1] : "";
    const int64_t *numbers = maker->numbers;
    if (strcmp(list, "part") == 0)
        return set_figure(memory->parts, MEMORY_PART_COUNT, numbers, error);
    if (strcmp(list, "handles") == 0)
        return set_figure(memory->handles, GC_HANDLE_KIND_COUNT, numbers, error);
    if (strcmp(list, "image") == 0)
        return process_memory_add_image(memory, maker->texts[2], numbers[3], error);
    if (strcmp(list, "size") == 0)
        return process_memory_add_size(
            memory, (struct malloc_size){numbers[2], numbers[3], numbers[4]}, error);
    if (strcmp(list, "owner") == 0 && (size_t)numbers[2] < maker->class_count) {
        struct native_owner owner = {maker->stats[numbers[2]].class_id, numbers[3], numbers[4]};
        return process_memory_add_owner(memory, owner, error);
    }
    if (strcmp(list, "container") != 0)
        return error_set(error, "there is no list '%s'", list);
    figures->container_bytes = numbers[2];
    figures->container_anonymous_bytes = numbers[3];
    figures->container_file_bytes = numbers[4];
    figures->container_shared_bytes = numbers[5];
    return true;
}

static bool write_snapshot(struct maker *maker, struct error *error)
{
    struct snapshot snapshot = snapshot_blank();
    snapshot.time_ns = maker->numbers[1];
    snprintf(snapshot.label, sizeof snapshot.label, "%s", maker->texts[2] ? maker->texts[2] : "");
    snapshot.gc_generation = maker->numbers[3];
    snapshot.working_set_bytes = maker->numbers[4];
    snapshot.has_freed = snapshot.gc_generation >= 0;
    snapshot.after_full_gc = snapshot.gc_generation == 2;
    snapshot.pause_ns = 1500000;
    snprintf(snapshot.trigger, sizeof snapshot.trigger, snapshot.has_freed ? "gc" : "collect");
    struct snapshot_writer *writer;
    bool ok = snapshot_writer_begin(maker->store, maker->recording_id, &writer, error) &&
              snapshot_writer_add_memory(writer, &maker->memory, error) &&
              snapshot_writer_commit(writer, &snapshot, maker->stats, maker->class_count, error);
    process_memory_clear(&maker->memory);
    return ok;
}

static bool obey(struct maker *maker, struct error *error)
{
    const char *word = maker->texts[0] ? maker->texts[0] : "", **texts = maker->texts;
    const int64_t *numbers = maker->numbers;
    if (strcmp(word, "recording") == 0) {
        struct recording recording = {numbers[1], texts[2], numbers[3] * 1000000000, UNMEASURED};
        return recording_begin(maker->store, &recording, &maker->recording_id, error);
    }
    if (strcmp(word, "meta") == 0)
        return recording_set_metadata(maker->store, maker->recording_id, texts[1], texts[2], error);
    if (strcmp(word, "class") == 0 && maker->class_count < MOST_CLASSES) {
        struct class_name class = {texts[1], texts[2], texts[3], 0};
        return class_intern(maker->store, &class, &maker->stats[maker->class_count++].class_id,
                            error);
    }
    if (strcmp(word, "stat") == 0 && (size_t)numbers[1] < maker->class_count) {
        struct class_stat *stat = &maker->stats[numbers[1]];
        *stat = (struct class_stat){stat->class_id, numbers[2], numbers[3], numbers[4], numbers[5]};
        return true;
    }
    if (strcmp(word, "memory") == 0)
        return add_memory(maker, error);
    if (strcmp(word, "snapshot") == 0)
        return write_snapshot(maker, error);
    if (strcmp(word, "end") == 0)
        return recording_end(maker->store, maker->recording_id, texts[1], error);
    return error_set(error, "cannot follow a line that starts with '%s'", word);
}

int main(int word_count, char **words)
{
    static struct maker maker;
    maker.memory = process_memory_blank();
    struct error error = {.message = "usage: make-recording FILE"};
    bool done = word_count == 2 && store_open(words[1], STORE_APPEND, &maker.store, &error) &&
                store_begin(maker.store, &error);
    char *line = NULL;
    size_t capacity = 0;
    while (done && getline(&line, &capacity, stdin) >= 0) {
        split(&maker, line);
        done = obey(&maker, &error);
    }
    free(line);
    done = done && store_commit(maker.store, &error) && store_close(maker.store, &error);
    if (!done)
        fprintf(stderr, "%s\n", error.message);
    return done ? EXIT_DONE : EXIT_FAILED;
}
