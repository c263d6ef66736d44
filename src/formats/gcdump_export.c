/* Objects come first, so a node's index is its object's id less one; the groups of roots follow. */
#include "formats/gcdump_export.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/console.h"
#include "formats/buffer.h"
#include "formats/fast_writer.h"
#include "formats/gcdump.h"
#include "formats/gcdump_names.h"
#include "formats/origin.h"
#include "store/classes.h"
#include "store/objects.h"

struct exported_type {
    uint32_t class_id; /* 0 for a group of roots */
    char *group_name;
    uint32_t size, count;
    float multiplier;
};

struct outgoing {
    struct class_catalog *catalog;
    struct object_reader *reader;
    struct ref_chunk refs;
    size_t next_ref_chunk, next_ref;
    uint32_t *type_of_class; /* 0 until the class is met */
    struct exported_type *types;
    size_t type_count, type_capacity;
    struct gcdump_segment *segments;
    size_t segment_count, segment_capacity;
    int last_generation; /* of the last object, as in a segment; -1 for none */
    struct buffer node_offsets, node_data, addresses;
    struct buffer children; /* of the node that comes next */
    uint32_t node_count, child_count;
    uint64_t total_size, clipped_count;
};

static void add_packed(struct buffer *buffer, int32_t value)
{
    uint8_t bytes[5];
    size_t start = sizeof bytes - 1;
    bytes[start] = value & 0x7f;
    while (value < -0x40 || value >= 0x40) {
        value >>= 7;
        bytes[--start] = (uint8_t)(value | 0x80);
    }
    buffer_add(buffer, bytes + start, sizeof bytes - start);
}

static void add_child(struct outgoing *graph, uint32_t node)
{
    add_packed(&graph->children, (int32_t)(node - graph->node_count));
    graph->child_count++;
}

static bool add_node(struct outgoing *graph, uint32_t type, uint32_t size, uint64_t address,
                     struct error *error)
{
    bool has_own_size = size != graph->types[type].size;
    buffer_add_number(&graph->node_offsets, graph->node_data.size, 4);
    buffer_add_number(&graph->addresses, address, 8);
    add_packed(&graph->node_data, (int32_t)(type * 2 + has_own_size));
    if (has_own_size)
        add_packed(&graph->node_data, (int32_t)size);
    add_packed(&graph->node_data, (int32_t)graph->child_count);
    buffer_add(&graph->node_data, graph->children.data, graph->children.size);
    graph->children.size = graph->child_count = 0;
    graph->node_count++;
    graph->total_size += size;
    graph->types[type].count++;

    enum { ROOM_FOR_NAMES = 64 << 20 };
    if (graph->node_data.size + (uint64_t)graph->node_count * 12 > INT32_MAX - ROOM_FOR_NAMES)
        return error_set(error, "the snapshot does not fit in the 2 GiB of a .gcdump; export it "
                                "with --to sqlite or --to pprof");
    return buffer_check(&graph->node_data, error) && buffer_check(&graph->children, error) &&
           buffer_check(&graph->node_offsets, error) && buffer_check(&graph->addresses, error);
}

static bool add_type(struct outgoing *graph, uint32_t class_id, uint32_t size, uint32_t *type,
                     struct error *error)
{
    if (!array_reserve(&graph->types, &graph->type_capacity, graph->type_count + 1, error))
        return false;
    *type = (uint32_t)graph->type_count++;
    graph->types[*type] =
        (struct exported_type){.class_id = class_id, .size = size, .multiplier = 1};
    return true;
}

/* A segment for each run of objects of one generation. */
static bool extend_segments(struct outgoing *graph, const struct object *object,
                            struct error *error)
{
    int generation = object->space == SPACE_LARGE               ? GCDUMP_LARGE
                     : object->space == SPACE_PINNED            ? GCDUMP_PINNED
                     : object->space != SPACE_SMALL             ? -1
                     : object->generation == GENERATION_UNKNOWN ? -1
                                                                : object->generation;
    bool continues = generation == graph->last_generation;
    graph->last_generation = generation;
    if (generation < 0)
        return true;
    if (!continues) {
        if (!array_reserve(&graph->segments, &graph->segment_capacity, graph->segment_count + 1,
                           error))
            return false;
        graph->segments[graph->segment_count++].start = object->address;
    }
    struct gcdump_segment *segment = &graph->segments[graph->segment_count - 1];
    segment->end = segment->generation_ends[generation] = object->address + object->size;
    return true;
}

static bool add_references(struct outgoing *graph, uint32_t object_id, struct error *error)
{
    while (graph->refs.count) {
        for (; graph->next_ref < graph->refs.count; graph->next_ref++) {
            const struct ref *ref = &graph->refs.refs[graph->next_ref];
            if (ref->from_id != object_id)
                return true;
            add_child(graph, ref->to_id - 1);
        }
        graph->next_ref = 0;
        if (!object_reader_refs(graph->reader, graph->next_ref_chunk++, &graph->refs, error))
            return false;
    }
    return true;
}

static bool add_object(struct outgoing *graph, const struct object *object, struct error *error)
{
    graph->clipped_count += object->size > INT32_MAX;
    uint32_t size = object->size > INT32_MAX ? INT32_MAX : (uint32_t)object->size;
    uint32_t *type = &graph->type_of_class[object->class_id];
    return (*type || add_type(graph, object->class_id, size, type, error)) &&
           add_references(graph, graph->node_count + 1, error) &&
           add_node(graph, *type, size, object->address, error) &&
           extend_segments(graph, object, error);
}

static bool add_objects(struct outgoing *graph, const struct snapshot *snapshot,
                        struct error *error)
{
    uint32_t undefined;
    graph->type_of_class = calloc(class_catalog_limit(graph->catalog), sizeof(uint32_t));
    if (!graph->type_of_class)
        return error_no_memory(error);
    /* Readers take the first type, and the record at offset 0, to mean an undefined node. */
    buffer_add_number(&graph->node_data, 0, 2);
    if (!add_type(graph, 0, 0, &undefined, error) ||
        !object_reader_refs(graph->reader, graph->next_ref_chunk++, &graph->refs, error))
        return false;
    for (size_t index = 0;; index++) {
        struct object_chunk chunk;
        if (!object_reader_objects(graph->reader, index, &chunk, error))
            return false;
        if (!chunk.count)
            return true;
        console_progress("exporting", chunk.first_id, (uint64_t)snapshot->stored_object_count);
        for (uint32_t i = 0; i < chunk.count; i++)
            if (!add_object(graph, &chunk.objects[i], error))
                return false;
    }
}

static bool add_group(struct outgoing *graph, const char *before, const char *name,
                      const char *after, struct error *error)
{
    uint32_t type;
    char *group_name;
    if (!add_type(graph, 0, 0, &type, error))
        return false;
    if (asprintf(&group_name, "%s%s%s", before, name, after) < 0)
        return error_no_memory(error);
    graph->types[type].group_name = group_name;
    return add_node(graph, type, 0, 0, error);
}

static int compare_names(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) : !a - !b;
}

static int compare_roots(const void *left, const void *right)
{
    const struct root *a = left, *b = right;
    if (a->kind != b->kind)
        return (int)a->kind - (int)b->kind;
    return a->is_conservative != b->is_conservative ? b->is_conservative - a->is_conservative
                                                    : compare_names(a->name, b->name);
}

/* The roots are of one kind, and sorted: the conservative first, then by name, the nameless last.
 */
static bool add_kind(struct outgoing *graph, const struct root *roots, size_t count,
                     struct error *error)
{
    bool is_static = roots->kind == ROOT_STATIC || roots->kind == ROOT_THREAD_STATIC;
    uint32_t first_group = graph->node_count;
    size_t i = 0;
    while (i < count && (roots[i].name || roots[i].is_conservative)) {
        const struct root *first = &roots[i];
        for (; i < count && compare_roots(&roots[i], first) == 0; i++)
            add_child(graph, roots[i].object_id - 1);
        if (!add_group(graph, is_static ? "[" GCDUMP_STATIC_PREFIX : "[",
                       first->name ? first->name : "",
                       first->is_conservative ? CONSERVATIVE_MARK "]" : "]", error))
            return false;
    }
    for (uint32_t group = first_group; group < graph->node_count; group++)
        add_child(graph, group);
    for (; i < count; i++)
        add_child(graph, roots[i].object_id - 1);
    return add_group(graph, "", gcdump_group_name(roots->kind), "", error);
}

static bool add_roots(struct outgoing *graph, struct store *store, int64_t snapshot_id,
                      struct error *error)
{
    struct root *roots;
    size_t count, kind_count = 0;
    uint32_t kinds[ROOT_KIND_COUNT];
    if (!snapshot_roots(store, snapshot_id, &roots, &count, error))
        return false;
    if (count)
        qsort(roots, count, sizeof *roots, compare_roots);
    bool ok = true;
    for (size_t start = 0, end = 0; ok && start < count; start = end) {
        while (end < count && roots[end].kind == roots[start].kind)
            end++;
        ok = add_kind(graph, roots + start, end - start, error);
        kinds[kind_count++] = graph->node_count - 1;
    }
    free(roots);
    for (size_t i = 0; i < kind_count; i++)
        add_child(graph, kinds[i]);
    return ok && add_group(graph, "", "[.NET Roots]", "", error);
}

static bool add_multipliers(struct outgoing *graph, struct store *store, int64_t snapshot_id,
                            struct error *error)
{
    struct class_stat *stats;
    size_t count;
    if (!snapshot_class_stats(store, snapshot_id, &stats, &count, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (stats[i].class_id >= class_catalog_limit(graph->catalog))
            continue;
        struct exported_type *type = &graph->types[graph->type_of_class[stats[i].class_id]];
        if (type->count)
            type->multiplier = (float)stats[i].live_count / (float)type->count;
    }
    free(stats);
    return true;
}

static void write_graph(struct fast_writer *writer, const struct outgoing *graph)
{
    fast_put_begin(writer, "Graphs.MemoryGraph", (struct fast_type){.version = 1});
    fast_put_int64(writer, graph->total_size);
    fast_put_int32(writer, graph->node_count - 1); /* the root */
    fast_put_int32(writer, (uint32_t)graph->type_count);
    for (size_t i = 0; i < graph->type_count; i++) {
        const struct exported_type *type = &graph->types[i];
        const struct class_name *class = class_catalog_name(graph->catalog, type->class_id);
        fast_put_string(writer, class ? class->name : i ? type->group_name : "UNDEFINED");
        fast_put_int32(writer, type->size);
        fast_put_string(writer, class ? class->module : NULL);
    }
    fast_put_int32(writer, graph->node_count);
    fast_put_bytes(writer, graph->node_offsets.data, graph->node_offsets.size);
    fast_put_int32(writer, (uint32_t)graph->node_data.size);
    fast_put_bytes(writer, graph->node_data.data, graph->node_data.size);
    fast_put_int32(writer, graph->node_count);
    fast_put_bytes(writer, graph->addresses.data, graph->addresses.size);
    fast_put_bytes(writer, (uint8_t[]){TAG_BYTE, 1 /* 64-bit */, TAG_END}, 3);
}

static void write_segments(struct fast_writer *writer, const struct outgoing *graph)
{
    uint64_t total_size = 0;
    for (size_t i = 0; i < graph->segment_count; i++)
        total_size += graph->segments[i].end - graph->segments[i].start;
    fast_put_begin(writer, "DotNetHeapInfo", (struct fast_type){0});
    fast_put_int64(writer, total_size);
    fast_put_int32(writer, (uint32_t)graph->segment_count);
    for (size_t i = 0; i < graph->segment_count; i++) {
        fast_put_begin(writer, "GCHeapDumpSegment",
                       (struct fast_type){.version = 1, .minimum_reader_version = 1});
        fast_put_int64(writer, graph->segments[i].start);
        fast_put_int64(writer, graph->segments[i].end);
        for (int generation = 0; generation < GCDUMP_GENERATION_COUNT; generation++)
            fast_put_int64(writer, graph->segments[i].generation_ends[generation]);
        fast_put_byte(writer, TAG_END);
    }
    fast_put_byte(writer, TAG_END);
}

static float average_multiplier(const struct snapshot *snapshot, int64_t whole, int64_t stored)
{
    return snapshot->is_estimate && stored > 0 ? (float)whole / (float)stored : 1;
}

static void write_dump(struct fast_writer *writer, const struct outgoing *graph,
                       const struct snapshot *snapshot, const struct origin *origin)
{
    char log[128];
    snprintf(log, sizeof log, "%s%s", snapshot->after_full_gc ? GCDUMP_LOG_AFTER_FULL_GC : "",
             snapshot->has_all_roots ? GCDUMP_LOG_ALL_ROOTS : "");
    int64_t ticks = origin->started_unix_ns / 100 + snapshot->time_ns / 100;

    fast_put_string(writer, FAST_SIGNATURE);
    fast_put_begin(writer, "GCHeapDump",
                   (struct fast_type){.version = 10, .minimum_reader_version = 8});
    write_graph(writer, graph);
    fast_put_byte(writer, 1); /* 64-bit */
    fast_put_float(writer, average_multiplier(snapshot, snapshot->object_count,
                                              snapshot->stored_object_count));
    fast_put_float(writer,
                   average_multiplier(snapshot, snapshot->total_bytes, (int64_t)graph->total_size));
    fast_put_byte(writer, TAG_NULL); /* no JavaScript heap */
    write_segments(writer, graph);
    fast_put_string(writer, log);
    fast_put_int64(writer, (uint64_t)(GCDUMP_UNIX_EPOCH_TICKS + ticks));
    fast_put_string(writer, NULL); /* the machine */
    fast_put_string(writer, origin->command_line);
    fast_put_int32(writer, (uint32_t)origin->pid);
    fast_put_int64(writer, 0); /* committed memory */
    fast_put_int64(writer,
                   snapshot->working_set_bytes > 0 ? (uint64_t)snapshot->working_set_bytes : 0);
    uint32_t multiplier_count = snapshot->is_estimate ? (uint32_t)graph->type_count : 0;
    fast_put_int32(writer, multiplier_count);
    for (uint32_t i = 0; i < multiplier_count; i++)
        fast_put_float(writer, graph->types[i].multiplier);
    fast_put_byte(writer, TAG_STRING);
    fast_put_string(writer, GCDUMP_OUR_TOOL);
    fast_put_byte(writer, TAG_END);
    fast_put_trailer(writer);
}

static void graph_free(struct outgoing *graph)
{
    for (size_t i = 0; i < graph->type_count; i++)
        free(graph->types[i].group_name);
    free(graph->types);
    free(graph->type_of_class);
    free(graph->segments);
    free(graph->node_offsets.data);
    free(graph->node_data.data);
    free(graph->addresses.data);
    free(graph->children.data);
    if (graph->reader)
        object_reader_close(graph->reader);
    if (graph->catalog)
        class_catalog_free(graph->catalog);
}

bool gcdump_export(struct store *store, const struct snapshot *snapshot, FILE *out,
                   struct error *error)
{
    struct outgoing graph = {.last_generation = -1};
    struct origin origin;
    int64_t id = snapshot->snapshot_id;
    bool ok = origin_load(store, snapshot->recording_id, &origin, error) &&
              class_catalog_load(store, snapshot->recording_id, &graph.catalog, error) &&
              object_reader_open(store, snapshot, &graph.reader, error) &&
              add_objects(&graph, snapshot, error) && add_roots(&graph, store, id, error) &&
              (!snapshot->is_estimate || add_multipliers(&graph, store, id, error));
    console_progress_end();
    if (ok)
        write_dump(&(struct fast_writer){.out = out}, &graph, snapshot, &origin);
    if (ok && graph.clipped_count)
        console_warn("a .gcdump cannot state a size over 2 GiB; objects cut to that: %" PRIu64,
                     graph.clipped_count);
    graph_free(&graph);
    return ok;
}
