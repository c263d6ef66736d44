/* The headers and notes of an ELF core file, as createdump, gdb and the kernel write them. */
#ifndef HEAPDB_DUMP_ELF_CORE_H
#define HEAPDB_DUMP_ELF_CORE_H

#include "base/error.h"
#include "dump/process.h"

/* A stretch of the process's memory, of which the first `saved_size` bytes lie at `offset`. The
 * file may end before them. */
struct core_segment {
    uintptr_t start, end;
    uint64_t offset, saved_size;
    bool is_writable, is_executable;
};

struct core_mapped_file {
    uintptr_t start, end;
    uint64_t offset;
    const char *path; /* in the core's own bytes */
};

/* Both lists are in address order, and neither has an overlap. */
struct elf_core {
    enum dump_machine machine;
    bool is_from_createdump;
    int64_t pid;
    uint64_t whole_size;    /* that the file has unless it was cut off */
    uintptr_t random_bytes; /* the address of the 16 that the kernel gives each new program, or 0 */
    size_t random_index;    /* of their entry in the auxiliary vector */

    struct core_segment *segments;
    struct core_mapped_file *files;
    struct dump_thread *threads;
    size_t segment_count, file_count, thread_count, thread_capacity;
};

/* `name` is for messages. The core is to be freed after a failure too. */
bool elf_core_parse(const uint8_t *bytes, size_t size, const char *name, struct elf_core *core,
                    struct error *error);
void elf_core_free(struct elf_core *core);

#endif
