/* Appends a recording with what a small real program does not give, or not without its paths:
 * strings, the highest addresses, every kind of root and slot, limits, a walk of malloc's heap,
 * and unknown live figures. */
#include <stdio.h>

#include "store/classes.h"
#include "store/recording.h"
#include "store/schema.h"
#include "store/snapshot_writer.h"

static bool add_objects(struct snapshot_writer *writer, uint32_t class_id, struct error *error)
{
    static const struct string_value text = {
        .length = 300, .hash = UINT64_MAX, .text = "gr\xc3\xbc\xc3\x9f", .text_size = 6};
    bool ok = true;
    for (uint32_t i = 0; ok && i < ROOT_KIND_COUNT; i++) {
        struct object object = {0xffff800000000000 + ((uint64_t)i << 33), (uint64_t)5 << 30,
                                class_id, i % 4, (uint8_t)(i % 5)};
        ok = snapshot_writer_add_object(writer, &object, error) &&
             snapshot_writer_add_ref(writer, ROOT_KIND_COUNT - i, (int64_t)i - 2, error) &&
             snapshot_writer_add_string(writer, &text, error) &&
             snapshot_writer_add_root(writer, &(struct root){i + 1, i, NULL, i == ROOT_STACK},
                                      error);
    }
    return ok;
}

static bool add_memory(struct snapshot_writer *writer, uint32_t class_id, struct error *error)
{
    struct process_memory memory = process_memory_blank();
    for (int64_t i = 0; i < MEMORY_PART_COUNT; i++)
        memory.parts[i] = (i + 1) << 30;
    memory.parts[MEMORY_MALLOC] = UNMEASURED;
    for (int i = 0; i < GC_HANDLE_KIND_COUNT; i++)
        memory.handles[i] = 10 + i;
    for (int i = 0; i < OPEN_FILE_KIND_COUNT; i++)
        memory.open_files[i] = 20 + i;
    memory.figures =
        (struct process_figures){1, 2, UNMEASURED, UNMEASURED, 3, 4, 99, 5, 6, 7, "one arena"};
    bool ok = process_memory_add_image(&memory, "/app/Rare.dll", 8192, error) &&
              process_memory_add_size(&memory, (struct malloc_size){48, 9, 2}, error) &&
              process_memory_add_owner(&memory, (struct native_owner){class_id, 7, 336}, error) &&
              snapshot_writer_add_memory(writer, &memory, error);
    process_memory_clear(&memory);
    return ok;
}

static bool add_recording(struct store *store, struct error *error)
{
    int64_t id;
    struct class_stat live = {0, ROOT_KIND_COUNT, (int64_t)ROOT_KIND_COUNT * 5 << 30, 0, 0};
    struct snapshot full = snapshot_blank(), collection = snapshot_blank();
    struct snapshot_writer *writer;
    /* Each version has its own start, or a merge would take their recordings for one. */
    struct recording recording = {UNMEASURED, NULL, current_schema.version, UNMEASURED};
    full.gc_limit_bytes = (int64_t)48 << 30;
    full.memory_limit_bytes = (int64_t)64 << 30;
    collection.has_freed = collection.is_background_gc = true;
    return recording_begin(store, &recording, &id, error) &&
           class_intern(store, &(struct class_name){"Rare", "Rare.dll", "Plugin", 1},
                        &live.class_id, error) &&
           snapshot_writer_begin(store, id, &writer, error) &&
           add_objects(writer, live.class_id, error) && add_memory(writer, live.class_id, error) &&
           snapshot_writer_commit(writer, &full, &live, 1, error) &&
           snapshot_writer_begin(store, id, &writer, error) &&
           snapshot_writer_commit(
               writer, &collection,
               &(struct class_stat){live.class_id, UNMEASURED, UNMEASURED, 2, 48}, 1, error);
}

int main(int argc, char **argv)
{
    struct store *store;
    struct error error = {.message = "usage: add_rarities FILE"};
    if (argc == 2 && store_open(argv[1], STORE_APPEND, &store, &error) &&
        add_recording(store, &error) && store_close(store, &error))
        return 0;
    fprintf(stderr, "%s\n", error.message);
    return 1;
}
