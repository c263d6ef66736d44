/* The .gcdump file of dotnet-gcdump and PerfView: one graph whose nodes are objects and, from the
 * root node down, zero-size groups of roots with bracketed names. */
#ifndef HEAPDB_FORMATS_GCDUMP_H
#define HEAPDB_FORMATS_GCDUMP_H

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

/* What heapdb's own dumps are signed with, and the lines of their log that keep our flags. */
#define GCDUMP_OUR_TOOL "heapdb"
#define GCDUMP_LOG_AFTER_FULL_GC "Taken after a full collection.\n"
#define GCDUMP_LOG_ALL_ROOTS "Has all roots.\n"

/* .NET's ticks are 100 ns, counted from the year 1. */
#define GCDUMP_UNIX_EPOCH_TICKS INT64_C(621355968000000000)

/* After the generations 0, 1 and 2. */
enum { GCDUMP_LARGE = 3, GCDUMP_PINNED = 4, GCDUMP_GENERATION_COUNT };

struct gcdump_type {
    char *name, *module; /* either may be NULL */
    int32_t size;        /* of the nodes that give none */
    float multiplier;    /* how many objects one node stands for; 0 when the file does not say */
};

struct gcdump_segment {
    uint64_t start, end;
    uint64_t generation_ends[GCDUMP_GENERATION_COUNT]; /* the highest that is past an address */
};

struct gcdump {
    struct gcdump_type *types;
    uint32_t type_count, node_count, root;
    const uint8_t *node_offsets, *node_data, *addresses; /* these point into the file */
    uint32_t node_data_size;
    struct gcdump_segment *segments; /* by start */
    uint32_t segment_count;
    float count_multiplier, size_multiplier; /* averages; 1 unless sampled */
    bool is_64_bit;
    char *tool, *log, *machine, *process;  /* any may be NULL */
    int64_t ticks, pid, working_set_bytes; /* 0 when unknown */
};

struct gcdump_node {
    uint32_t index, type, size, children_left;
    const uint8_t *next_child;
};

/* Checks every node, so the calls below cannot fail. `data` outlives the dump, which the caller
 * frees also after a failure. `path` only names the file. */
bool gcdump_parse(const uint8_t *data, size_t size, const char *path, struct gcdump *dump,
                  struct error *error);
void gcdump_free(struct gcdump *dump);

struct gcdump_node gcdump_node(const struct gcdump *dump, uint32_t index);
/* Only while `children_left` is above 0. */
uint32_t gcdump_next_child(const struct gcdump *dump, struct gcdump_node *node);
uint64_t gcdump_address(const struct gcdump *dump, uint32_t index);

#endif
