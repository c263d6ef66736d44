/* The process's mappings, from /proc. They change while they are read, so an address in one of them
 * may be gone by now. */
#ifndef HEAPDB_AGENT_MEMORY_MAPPINGS_H
#define HEAPDB_AGENT_MEMORY_MAPPINGS_H

#include <limits.h>
#include <stdio.h>

#include "agent/memory/address_set.h"

enum mapping_kind {
    MAPPING_ANONYMOUS, /* private, and with nothing to tell what it is for */
    MAPPING_BREAK,     /* [heap] */
    MAPPING_MAIN_STACK,
    MAPPING_FILE,
    MAPPING_SHARED_ZEROS, /* anonymous, and shared */
    MAPPING_CODE_FILE,    /* of the file that CoreCLR maps twice, to write and to execute */
    MAPPING_OTHER,        /* shared memory, devices, and the kernel's own */
    MAPPING_HUGE_PAGES,   /* from the kernel's pool, which count as nobody's resident memory */
};

struct mapping {
    struct address_range range;
    uint64_t resident_bytes; /* only if read with sizes */
    uint64_t inode, offset;
    uint32_t file; /* for MAPPING_FILE: which of `files` */
    enum mapping_kind kind;
    bool is_readable, is_writable, is_executable;
};

struct mapped_file {
    const char *path;
    uint64_t resident_bytes; /* the reader's to fill in */
};

enum { MAX_MAPPINGS = 1 << 19, MAX_MAPPED_FILES = 1 << 15, MAPPED_PATHS_SIZE = 6 << 20 };

struct mappings {
    size_t count, file_count, paths_size;
    bool lacks_paths;                   /* not all fit; those mappings have the last file */
    struct mapping items[MAX_MAPPINGS]; /* by address, and none overlaps another */
    /* A file that is mapped in two places is here twice. */
    struct mapped_file files[MAX_MAPPED_FILES];
    char paths[MAPPED_PATHS_SIZE];
};

/* With sizes, the kernel holds back the program's mmap calls while it goes through a mapping's
 * pages, however large that is. False without /proc, or when they do not fit. */
bool mappings_read(struct mappings *mappings, bool with_sizes);

enum { MAPPING_LINE_SIZE = PATH_MAX + 256 };

/* Without its newline, and cut to fit. */
bool mappings_read_line(FILE *file, char line[MAPPING_LINE_SIZE]);

/* A line reads "START-END rwxp OFFSET DEVICE INODE NAME". Returns the name, or NULL for any other
 * line. It may run in a forked child. */
const char *mapping_parse(const char *line, struct mapping *mapping);

/* The one with the address, or NULL. */
const struct mapping *mappings_find(const struct mappings *mappings, uintptr_t address);

static inline size_t mapping_size(const struct mapping *mapping)
{
    return mapping->range.end - mapping->range.start;
}

static inline bool mapping_is_reserved(const struct mapping *mapping)
{
    return mapping->kind == MAPPING_ANONYMOUS && !mapping->is_readable;
}

static inline bool mapping_is_committed(const struct mapping *mapping)
{
    return mapping->kind == MAPPING_ANONYMOUS && mapping->is_readable && mapping->is_writable;
}

/* Whether it starts where the one before it in `mappings` ends. */
static inline bool mapping_adjoins(const struct mappings *mappings, const struct mapping *mapping)
{
    return mapping > mappings->items && mapping < mappings->items + mappings->count &&
           mapping[-1].range.end == mapping->range.start;
}

#endif
