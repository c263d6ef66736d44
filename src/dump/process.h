/* A process that stands still: one in a dump, or one whose threads we have stopped. All of it is
 * untrusted, its texts too. */
#ifndef HEAPDB_DUMP_PROCESS_H
#define HEAPDB_DUMP_PROCESS_H

#include "clr/memory.h"

enum dump_machine { DUMP_X64, DUMP_ARM64 };

/* Why bytes that the process had cannot be read. */
enum dump_gap {
    GAP_NONE,
    GAP_LEFT_OUT, /* the dump's writer did not save them */
    GAP_CUT_OFF,  /* the dump's file ends before them */
    GAP_NO_FILE,  /* they are those of a mapped file, which is not here or is another build */
};

struct dump_range {
    uintptr_t start;
    size_t size;
};

struct dump_mapping {
    uintptr_t start, end;
    const char *path;     /* of the mapped file, as the process named it; or NULL */
    uint64_t file_offset; /* of `start` in that file */
    bool is_writable, is_executable;
    enum dump_gap gap; /* holds for all of it: a mapping is split where that changes */
};

enum { DUMP_MAX_REGISTERS = 32 };

struct dump_thread {
    uint32_t id; /* as the process itself knows it, in its own PID namespace */
    uintptr_t stack_pointer;
    uintptr_t registers[DUMP_MAX_REGISTERS]; /* the general ones, in no order */
    size_t register_count;
};

/* A source of memory has this as its first member, and owns all that it points to. */
struct dump_process {
    /* A view lasts until the source is closed or the process runs again, and is aligned as its
     * address is, up to 8 bytes. `dump_runtime_find` sets the layout. */
    struct clr clr;
    /* Says that a range will not be read again soon, so it need not stay resident. Views of it stay
     * valid. May be NULL. */
    void (*release)(const struct dump_process *process, uintptr_t address, size_t size);
    /* For a constant pointer within the precompiled assembly at `image` that cannot be read: its
     * value according to the assembly's file, or 0. May be NULL. */
    uintptr_t (*read_image_pointer)(const struct dump_process *process, uintptr_t image,
                                    uintptr_t address);

    const char *name; /* for messages: the dump's path, or "process 123" */
    enum dump_machine machine;
    const struct dump_mapping *mappings; /* in address order, with no overlap */
    size_t mapping_count;
    const struct dump_thread *threads;
    size_t thread_count;

    int64_t pid;
    const char *key;  /* the same for all that is read of one process; or NULL */
    const char *note; /* what the source lacks, for the snapshot's note; or NULL */
};

/* The first mapping that ends after `address`, or `mapping_count`. */
size_t dump_mapping_index(const struct dump_process *process, uintptr_t address);
/* NULL where nothing is mapped. */
const struct dump_mapping *dump_mapping_at(const struct dump_process *process, uintptr_t address);

/* How many of the bytes from `address` on can be read before the first that cannot. */
size_t dump_readable_size(const struct dump_process *process, uintptr_t address, size_t size);
/* Why the byte cannot be read; GAP_LEFT_OUT also where nothing is known to be mapped. */
enum dump_gap dump_gap_at(const struct dump_process *process, uintptr_t address);

/* The first place in the range that has these bytes, or 0. */
uintptr_t dump_search(const struct dump_process *process, struct dump_range range,
                      const void *bytes, size_t size);

static inline void dump_release(const struct dump_process *process, uintptr_t address, size_t size)
{
    if (process->release)
        process->release(process, address, size);
}

/* `words` is the kernel's set of general registers (NT_PRSTATUS). False if it is too short. */
bool dump_thread_set_registers(struct dump_thread *thread, enum dump_machine machine,
                               const uint64_t *words, size_t count);

#endif
