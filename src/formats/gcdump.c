#include "formats/gcdump.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

#include "formats/fast_reader.h"

enum { OLDEST_VERSION = 9, NEWEST_VERSION = 10, MAX_MULTIPLIER = 1 << 30 };

/* Signed, seven bits a byte, the highest first. False when it is cut off or too long. */
static bool read_packed(const uint8_t **at, const uint8_t *end, int32_t *value)
{
    uint32_t bits = *at < end && **at & 0x40 ? UINT32_MAX : 0;
    for (int size = 0; size < 5 && *at < end; size++) {
        uint8_t byte = *(*at)++;
        bits = bits << 7 | (byte & 0x7fU);
        if (byte < 0x80) {
            *value = (int32_t)bits;
            return true;
        }
    }
    return false;
}

static bool read_node(const struct gcdump *dump, uint32_t index, struct gcdump_node *node)
{
    uint32_t offset;
    memcpy(&offset, dump->node_offsets + (size_t)index * sizeof offset, sizeof offset);
    if (le32toh(offset) >= dump->node_data_size)
        return false;
    const uint8_t *at = dump->node_data + le32toh(offset);
    const uint8_t *end = dump->node_data + dump->node_data_size;
    int32_t head, children;
    if (!read_packed(&at, end, &head) || head < 0 || (uint32_t)head / 2 >= dump->type_count)
        return false;
    int32_t size = dump->types[head / 2].size;
    bool has_own_size = head & 1;
    if ((has_own_size && !read_packed(&at, end, &size)) || !read_packed(&at, end, &children))
        return false;
    *node = (struct gcdump_node){.index = index,
                                 .type = (uint32_t)head / 2,
                                 .size = (uint32_t)size,
                                 .children_left = (uint32_t)children,
                                 .next_child = at};
    return size >= 0 && children >= 0;
}

struct gcdump_node gcdump_node(const struct gcdump *dump, uint32_t index)
{
    struct gcdump_node node = {0};
    read_node(dump, index, &node);
    return node;
}

uint32_t gcdump_next_child(const struct gcdump *dump, struct gcdump_node *node)
{
    int32_t distance;
    node->children_left--;
    if (!read_packed(&node->next_child, dump->node_data + dump->node_data_size, &distance))
        return UINT32_MAX;
    return node->index + (uint32_t)distance;
}

uint64_t gcdump_address(const struct gcdump *dump, uint32_t index)
{
    uint64_t address;
    memcpy(&address, dump->addresses + (size_t)index * sizeof address, sizeof address);
    return le64toh(address);
}

static void check_nodes(struct fast_reader *reader, const struct gcdump *dump, int64_t total_size)
{
    int64_t size = 0;
    uint64_t references = 0;
    for (uint32_t index = 0; index < dump->node_count && !reader->problem; index++) {
        struct gcdump_node node = {0};
        bool is_sound = read_node(dump, index, &node);
        size += node.size;
        /* Nodes that shared their children could make a small file take for ever. */
        references += node.children_left;
        is_sound = is_sound && references <= dump->node_data_size;
        while (is_sound && node.children_left)
            is_sound = gcdump_next_child(dump, &node) < dump->node_count;
        if (!is_sound)
            fast_fail(reader, "an object in it cannot be read");
    }
    if (dump->root >= dump->node_count)
        fast_fail(reader, "it has no root");
    if (size != total_size)
        fast_fail(reader, "its objects do not add up to its total");
}

static void *allocate_items(struct fast_reader *reader, uint32_t *count, size_t item_size)
{
    void *items = calloc((size_t)*count + 1, item_size);
    if (!items) {
        fast_fail(reader, "it does not fit in memory");
        *count = 0;
    }
    return items;
}

static void read_graph(struct fast_reader *reader, struct gcdump *dump)
{
    struct fast_type type = {0};
    if (!fast_begin_object(reader, "Graphs.MemoryGraph", &type))
        fast_fail(reader, "it holds no objects");
    int64_t total_size = fast_int64(reader);
    dump->root = (uint32_t)fast_int32(reader);
    dump->type_count = fast_count(reader, 12);
    dump->types = allocate_items(reader, &dump->type_count, sizeof *dump->types);
    for (uint32_t i = 0; i < dump->type_count && !reader->problem; i++) {
        dump->types[i].name = fast_string(reader);
        dump->types[i].size = fast_int32(reader);
        dump->types[i].module = fast_string(reader);
    }
    dump->node_count = fast_count(reader, 12);
    dump->node_offsets = fast_bytes(reader, (size_t)dump->node_count * 4);
    dump->node_data_size = fast_count(reader, 1);
    dump->node_data = fast_bytes(reader, dump->node_data_size);
    if (type.minimum_reader_version >= 1)
        fast_skip_region(reader); /* .NET Native's type ids, which only symbol files can name */
    if (fast_count(reader, 8) != dump->node_count)
        fast_fail(reader, "objects in it lack their address");
    dump->addresses = fast_bytes(reader, (size_t)dump->node_count * 8);
    fast_end_object(reader);
    check_nodes(reader, dump, total_size);
}

static int compare_segments(const void *left, const void *right)
{
    const struct gcdump_segment *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

static void read_segments(struct fast_reader *reader, struct gcdump *dump)
{
    struct fast_type type;
    if (!fast_begin_object(reader, "DotNetHeapInfo", &type))
        return;
    fast_int64(reader); /* their total size */
    dump->segment_count = fast_count(reader, 48);
    dump->segments = allocate_items(reader, &dump->segment_count, sizeof *dump->segments);
    for (uint32_t i = 0; i < dump->segment_count; i++) {
        if (!fast_begin_object(reader, "GCHeapDumpSegment", &type))
            continue;
        struct gcdump_segment *segment = &dump->segments[i];
        segment->start = (uint64_t)fast_int64(reader);
        segment->end = (uint64_t)fast_int64(reader);
        int last = type.version >= 1 ? GCDUMP_PINNED : GCDUMP_LARGE;
        for (int generation = 0; generation <= last; generation++)
            segment->generation_ends[generation] = (uint64_t)fast_int64(reader);
        fast_end_object(reader);
    }
    fast_end_object(reader);
    if (dump->segment_count)
        qsort(dump->segments, dump->segment_count, sizeof *dump->segments, compare_segments);
}

/* A type that has no sampled instance gets 0 divided by 0 from PerfView. */
static float read_multiplier(struct fast_reader *reader)
{
    float multiplier = fast_float(reader);
    return multiplier > 0 && multiplier < (float)MAX_MULTIPLIER ? multiplier : 0;
}

static void read_details(struct fast_reader *reader, struct gcdump *dump)
{
    struct fast_type type;
    dump->is_64_bit = fast_byte(reader);
    dump->count_multiplier = read_multiplier(reader);
    dump->size_multiplier = read_multiplier(reader);
    if (fast_begin_object(reader, "JSHeapInfo", &type))
        fast_end_object(reader);
    read_segments(reader, dump);
    dump->log = fast_string(reader);
    dump->ticks = fast_int64(reader);
    dump->machine = fast_string(reader);
    dump->process = fast_string(reader);
    dump->pid = fast_int32(reader);
    fast_int64(reader); /* committed memory */
    dump->working_set_bytes = fast_int64(reader);
    uint32_t multiplier_count = fast_count(reader, 4);
    for (uint32_t i = 0; i < multiplier_count; i++) {
        float multiplier = read_multiplier(reader);
        if (i < dump->type_count)
            dump->types[i].multiplier = multiplier;
    }
    if (fast_accept(reader, TAG_REGION))
        fast_skip_region(reader); /* COM wrappers */
    if (fast_accept(reader, TAG_STRING))
        dump->tool = fast_string(reader);
    fast_end_object(reader);
}

bool gcdump_parse(const uint8_t *data, size_t size, const char *path, struct gcdump *dump,
                  struct error *error)
{
    *dump = (struct gcdump){0};
    struct fast_reader reader = {.start = data, .at = data, .end = data + size};
    struct fast_type type;
    free(fast_string(&reader));
    if (!fast_has_signature(data, size) || !fast_begin_object(&reader, "GCHeapDump", &type))
        return error_set(error, "%s is not a .gcdump file; give one from dotnet-gcdump or PerfView",
                         path);
    if (type.version < OLDEST_VERSION || type.minimum_reader_version > NEWEST_VERSION)
        return error_set(error,
                         "%s has .gcdump version %d, and heapdb reads %d to %d; take the dump "
                         "with a tool of such a version",
                         path, type.version, OLDEST_VERSION, NEWEST_VERSION);
    read_graph(&reader, dump);
    read_details(&reader, dump);
    if (reader.problem)
        return error_set(error, "%s is damaged: %s; copy or take the dump again", path,
                         reader.problem);
    return true;
}

void gcdump_free(struct gcdump *dump)
{
    for (uint32_t i = 0; i < dump->type_count; i++) {
        free(dump->types[i].name);
        free(dump->types[i].module);
    }
    free(dump->types);
    free(dump->segments);
    free(dump->tool);
    free(dump->log);
    free(dump->machine);
    free(dump->process);
}
