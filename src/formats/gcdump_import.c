#include "formats/gcdump_import.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/console.h"
#include "base/map.h"
#include "formats/gcdump_names.h"
#include "formats/gcdump_roots.h"
#include "store/classes.h"
#include "store/recording.h"

/* It reads the events of a collection that it forces, and stops at GCDUMP_NODE_LIMIT nodes. */
#define EVENT_TOOL "dotnet-gcdump"

enum { GCDUMP_NODE_LIMIT = 10000000, PROGRESS_STEP = 1 << 16 };

struct placed_node {
    uint64_t address;
    uint32_t node;
};

struct import {
    struct store *store;
    struct gcdump dump;
    struct gcdump_groups groups;
    uint32_t *object_ids;        /* by node */
    struct placed_node *objects; /* in address order */
    uint32_t object_count, undefined_count;
    struct class_stat *stats; /* by type */
};

static bool was_made_by(const struct gcdump *dump, const char *tool)
{
    return dump->tool && strcmp(dump->tool, tool) == 0;
}

static int compare_places(const void *left, const void *right)
{
    const struct placed_node *a = left, *b = right;
    if (a->address != b->address)
        return a->address < b->address ? -1 : 1;
    return (a->node > b->node) - (a->node < b->node);
}

static bool number_objects(struct import *import, struct error *error)
{
    const struct gcdump *dump = &import->dump;
    import->object_ids = calloc(dump->node_count, sizeof *import->object_ids);
    import->objects = calloc(dump->node_count, sizeof *import->objects);
    import->stats = calloc(dump->type_count, sizeof *import->stats);
    if (!import->object_ids || !import->objects || !import->stats)
        return error_no_memory(error);
    if (!gcdump_find_groups(dump, import->object_ids, &import->groups, error))
        return false;
    for (uint32_t index = 0; index < dump->node_count; index++) {
        if (import->object_ids[index] == NODE_GROUP)
            continue;
        struct gcdump_node node = gcdump_node(dump, index);
        if (node.type == 0 && node.size == 0) {
            import->undefined_count++;
            continue;
        }
        import->stats[node.type].live_count++;
        import->stats[node.type].live_bytes += node.size;
        import->objects[import->object_count++] =
            (struct placed_node){.address = gcdump_address(dump, index), .node = index};
    }
    qsort(import->objects, import->object_count, sizeof *import->objects, compare_places);
    for (uint32_t i = 0; i < import->object_count; i++)
        import->object_ids[import->objects[i].node] = i + 1;
    return true;
}

/* Size bands become one class, while types that the dump itself names alike stay apart. */
static bool intern_class(struct import *import, uint32_t index, struct map *seen,
                         struct error *error)
{
    const struct gcdump_type *type = &import->dump.types[index];
    const char *given = type->name && *type->name ? type->name : "<unknown>";
    const char *module = gcdump_module_name(type->module);
    char *key;
    int key_size = asprintf(&key, "%s\n%s", given, module ? module : "");
    if (key_size < 0)
        return error_no_memory(error);
    int64_t *namesakes = map_insert(seen, key, (size_t)key_size, error);
    free(key);
    if (!namesakes)
        return false;
    bool is_ours = was_made_by(&import->dump, GCDUMP_OUR_TOOL);
    char *name = is_ours ? strdup(given) : gcdump_class_name(given);
    if (!name)
        return error_no_memory(error);
    struct class_name class = {.name = name, .module = module, .variant = (*namesakes)++};
    bool ok = class_intern(import->store, &class, &import->stats[index].class_id, error);
    free(name);
    return ok;
}

static bool intern_classes(struct import *import, struct error *error)
{
    struct map seen = {0};
    bool ok = true;
    for (uint32_t i = 0; ok && i < import->dump.type_count; i++)
        ok = !import->stats[i].live_count || intern_class(import, i, &seen, error);
    map_free(&seen);
    return ok;
}

/* `*next` follows the ascending addresses through the segments. */
static void place_object(const struct gcdump *dump, uint32_t *next, struct object *object)
{
    object->generation = GENERATION_UNKNOWN;
    object->space = SPACE_UNKNOWN;
    while (*next < dump->segment_count && dump->segments[*next].end <= object->address)
        ++*next;
    if (*next == dump->segment_count || object->address < dump->segments[*next].start)
        return;
    for (int generation = GCDUMP_PINNED; generation >= 0; generation--) {
        if (object->address < dump->segments[*next].generation_ends[generation]) {
            object->generation = (uint8_t)(generation > 2 ? 2 : generation);
            object->space = generation == GCDUMP_PINNED  ? SPACE_PINNED
                            : generation == GCDUMP_LARGE ? SPACE_LARGE
                                                         : SPACE_SMALL;
            return;
        }
    }
}

static bool write_objects(const struct import *import, struct snapshot_writer *writer,
                          struct error *error)
{
    uint32_t segment = 0;
    for (uint32_t i = 0; i < import->object_count; i++) {
        if (i % PROGRESS_STEP == 0)
            console_progress("importing", i, import->object_count);
        struct gcdump_node node = gcdump_node(&import->dump, import->objects[i].node);
        struct object object = {.address = import->objects[i].address,
                                .size = node.size,
                                .class_id = import->stats[node.type].class_id};
        place_object(&import->dump, &segment, &object);
        if (!snapshot_writer_add_object(writer, &object, error))
            return false;
        while (node.children_left) {
            uint32_t to_id = import->object_ids[gcdump_next_child(&import->dump, &node)];
            if (to_id != NODE_UNDEFINED && to_id != NODE_GROUP &&
                !snapshot_writer_add_ref(writer, to_id, SLOT_UNKNOWN, error))
                return false;
        }
    }
    return true;
}

/* Scales the figures of a sampled dump, and packs those of the types that have objects. */
static bool finish_stats(struct import *import, struct snapshot *snapshot, size_t *count,
                         struct error *error)
{
    const struct gcdump *dump = &import->dump;
    double total = 0;
    for (uint32_t i = 0; i < dump->type_count; i++) {
        struct class_stat stat = import->stats[i];
        if (!stat.live_count)
            continue;
        float own = dump->types[i].multiplier;
        double count_factor = fmax(own > 0 ? own : dump->count_multiplier, 1);
        double size_factor = fmax(own > 0 ? own : dump->size_multiplier, 1);
        total += (double)stat.live_count * count_factor + (double)stat.live_bytes * size_factor;
        if (total > 0x1p62)
            return error_set(error, "the dump's sampling factors are absurd; take it again");
        if (count_factor > 1 || size_factor > 1) {
            snapshot->is_estimate = true;
            stat.live_count = llround((double)stat.live_count * count_factor);
            stat.live_bytes = llround((double)stat.live_bytes * size_factor);
        }
        stat.freed_count = stat.freed_bytes = UNMEASURED;
        import->stats[(*count)++] = stat;
    }
    return true;
}

static void describe_snapshot(const struct import *import, struct snapshot *snapshot)
{
    const struct gcdump *dump = &import->dump;
    snprintf(snapshot->trigger, sizeof snapshot->trigger, "import");
    snprintf(snapshot->method, sizeof snapshot->method, "import");
    snapshot->time_ns = 0;
    snapshot->is_full = true;
    if (dump->working_set_bytes > 0)
        snapshot->working_set_bytes = dump->working_set_bytes;

    bool is_from_events = was_made_by(dump, EVENT_TOOL);
    bool is_cut_off = is_from_events && dump->node_count >= GCDUMP_NODE_LIMIT;
    snapshot->after_full_gc = is_from_events;
    snapshot->has_all_roots = !is_cut_off;
    if (was_made_by(dump, GCDUMP_OUR_TOOL)) {
        snapshot->after_full_gc = dump->log && strstr(dump->log, GCDUMP_LOG_AFTER_FULL_GC);
        snapshot->has_all_roots = dump->log && strstr(dump->log, GCDUMP_LOG_ALL_ROOTS);
    }
    if (is_cut_off || (dump->log && strstr(dump->log, "exceeded the maximum number of node")))
        snprintf(snapshot->note, sizeof snapshot->note,
                 "the dump looks cut off at its tool's limit on objects, so its figures are too "
                 "low; take the heap with heapdb collect --full");
    else if (snapshot->is_estimate)
        snprintf(snapshot->note, sizeof snapshot->note,
                 "the dump was sampled: per-class figures are estimates, and paths and retained "
                 "sizes cover only its %" PRIu32 " objects",
                 import->object_count);
}

static bool write_snapshot(struct import *import, int64_t recording_id, struct snapshot *snapshot,
                           struct error *error)
{
    struct snapshot_writer *writer = NULL;
    size_t stat_count = 0;
    bool ok =
        snapshot_writer_begin(import->store, recording_id, &writer, error) &&
        write_objects(import, writer, error) &&
        gcdump_write_roots(&import->dump, import->object_ids, &import->groups, writer, error) &&
        finish_stats(import, snapshot, &stat_count, error);
    console_progress_end();
    describe_snapshot(import, snapshot);
    if (ok && snapshot->has_all_roots && was_made_by(&import->dump, EVENT_TOOL))
        ok = gcdump_write_unlisted_roots(&import->dump, import->object_ids, writer, error);
    if (!ok) {
        snapshot_writer_abandon(writer);
        return false;
    }
    return snapshot_writer_commit(writer, snapshot, import->stats, stat_count, error);
}

static bool write_metadata(const struct import *import, const char *path, int64_t recording_id,
                           struct error *error)
{
    const struct gcdump *dump = &import->dump;
    char groups[24], undefined[24];
    snprintf(groups, sizeof groups, "%zu", import->groups.count);
    snprintf(undefined, sizeof undefined, "%" PRIu32, import->undefined_count);
    const char *const pairs[][2] = {
        {"command_line", dump->process},       {"host", dump->machine},
        {"heapdb.version", PACKAGE_VERSION},   {"import.file", gcdump_module_name(path)},
        {"import.tool", dump->tool},           {"import.root_groups", groups},
        {"import.undefined_nodes", undefined},
    };
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        if (pairs[i][1] && *pairs[i][1] &&
            !recording_set_metadata(import->store, recording_id, pairs[i][0], pairs[i][1], error))
            return false;
    return true;
}

static bool write_recording(struct import *import, const struct gcdump_source *source,
                            struct snapshot *snapshot, struct error *error)
{
    const struct gcdump *dump = &import->dump;
    bool has_time = dump->ticks > GCDUMP_UNIX_EPOCH_TICKS &&
                    dump->ticks - GCDUMP_UNIX_EPOCH_TICKS < INT64_MAX / 200;
    struct recording recording = {
        .pid = dump->pid > 0 ? dump->pid : UNMEASURED,
        .started_unix_ns =
            has_time ? (dump->ticks - GCDUMP_UNIX_EPOCH_TICKS) * 100 : source->modified_unix_ns,
        .clock_origin_ns = UNMEASURED,
    };
    int64_t id;
    if (!store_begin(import->store, error))
        return false;
    if (recording_begin(import->store, &recording, &id, error) &&
        write_metadata(import, source->path, id, error) && intern_classes(import, error) &&
        write_snapshot(import, id, snapshot, error) &&
        recording_end(import->store, id, "import", error))
        return store_commit(import->store, error);
    store_rollback(import->store);
    return false;
}

bool gcdump_import(struct store *store, const struct gcdump_source *source,
                   struct snapshot *snapshot, struct error *error)
{
    struct import import = {.store = store};
    *snapshot = snapshot_blank();
    snprintf(snapshot->label, sizeof snapshot->label, "%s", source->label ? source->label : "");
    bool ok = gcdump_parse(source->data, source->size, source->path, &import.dump, error) &&
              number_objects(&import, error) && write_recording(&import, source, snapshot, error);
    gcdump_free(&import.dump);
    free(import.groups.items);
    free(import.object_ids);
    free(import.objects);
    free(import.stats);
    return ok;
}
