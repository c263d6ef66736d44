/* What core.c, core_files.c and core_pointers.c share. */
#ifndef HEAPDB_DUMP_CORE_STATE_H
#define HEAPDB_DUMP_CORE_STATE_H

#include <pthread.h>

#include "dump/core.h"
#include "dump/elf_core.h"
#include "dump/sysroot.h"

/* A file of which a core of the kernel or of gdb leaves out some part. */
struct core_file {
    const char *path;
    size_t *mappings; /* the indexes of all of its mappings, in address order */
    size_t mapping_count;
    struct sysroot_file content;
    uint64_t proven_size; /* its bytes up to here are known to be those that the process had */
};

struct core {
    struct dump_process process;
    const char *sysroot;
    const uint8_t *bytes;
    size_t size;
    struct elf_core elf;

    struct dump_mapping *mappings;
    const uint8_t **contents; /* of each mapping; NULL for a gap */
    size_t mapping_capacity, content_capacity;
    char **paths; /* those that differ from the core's own */
    size_t path_count;

    struct core_file *files;
    size_t file_count, *file_mappings;

    /* Views of ranges that lie in several places. */
    pthread_mutex_t copy_lock;
    struct core_copy *copies;
    size_t copied_size;

    char key[48], note[512];
};

/* Fills in what is left out of the programs and libraries that are here. */
bool core_add_libraries(struct core *core, struct error *error);
void core_free_files(struct core *core);

/* See `struct dump_process`. */
uintptr_t core_read_image_pointer(const struct dump_process *process, uintptr_t image,
                                  uintptr_t address);

#endif
