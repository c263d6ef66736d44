/* Where a process's resident memory was at a snapshot, and what else it held. Each figure may be
 * UNMEASURED. To store one: `snapshot_writer_add_memory`. */
#ifndef HEAPDB_STORE_PROCESS_MEMORY_H
#define HEAPDB_STORE_PROCESS_MEMORY_H

#include "store/snapshot.h"
#include "wire/memory_kinds.h"

/* So that no sum of a list's figures overflows. */
#define MAX_MEMORY_FIGURE (INT64_C(1) << 46)
enum { MAX_MEMORY_LIST = 1 << 16, MAX_STORED_IMAGES = 10 };

/* Columns of `snapshots`. */
struct process_figures {
    int64_t thread_count, assembly_count, handle_count, fd_count;
    int64_t dynamic_assembly_count; /* those of `assembly_count` that were made at run time */
    int64_t dynamic_method_count;
    /* What the process's cgroup is charged, for all of its processes. Shared memory (tmpfs, memfd)
     * is not counted among the files, so the three parts do not overlap. The rest is the kernel's.
     */
    int64_t container_bytes;
    int64_t container_anonymous_bytes, container_file_bytes, container_shared_bytes;
    char malloc_note[256]; /* why malloc's heap was not walked, or not all of it; or empty */
};

struct mapped_image {
    char *path;
    int64_t resident_bytes;
};

/* malloc's chunks of one size that are in use. */
struct malloc_size {
    int64_t size, count;
    int64_t unowned_count; /* those that no object leads to; UNMEASURED if none was looked for */
};

/* An estimate: `count` objects of the class lead to `bytes` of malloc's, resident. */
struct native_owner {
    uint32_t class_id;
    int64_t count, bytes;
};

struct process_memory {
    int64_t
        parts[MEMORY_PART_COUNT]; /* resident bytes; all UNMEASURED unless MEMORY_OTHER is set */
    int64_t handles[GC_HANDLE_KIND_COUNT];
    int64_t open_files[OPEN_FILE_KIND_COUNT];
    struct process_figures figures;
    /* When read, each list has its most bytes first. */
    struct mapped_image *images;
    struct malloc_size *sizes;
    struct native_owner *owners;
    size_t image_count, size_count, owner_count;
    size_t image_capacity, size_capacity, owner_capacity;
};

/* Nothing measured. */
struct process_memory process_memory_blank(void);
/* Frees the lists, and leaves it blank. Also takes one that is all zeros. */
void process_memory_clear(struct process_memory *memory);

/* In any order. Entries of one path, size or class are added up when they are stored. */
bool process_memory_add_image(struct process_memory *memory, const char *path,
                              int64_t resident_bytes, struct error *error);
bool process_memory_add_size(struct process_memory *memory, struct malloc_size size,
                             struct error *error);
bool process_memory_add_owner(struct process_memory *memory, struct native_owner owner,
                              struct error *error);

/* Puts what was measured piece by piece into its stored form:
 * - without MEMORY_OTHER the parts cannot add up, and are dropped;
 * - MEMORY_MALLOC and MEMORY_MALLOC_FREE together become the free part and, as the rest, the used;
 * - an UNMEASURED `handle_count` or `fd_count` becomes the sum of its kinds;
 * - the lists are added up and sorted, and only the MAX_STORED_IMAGES largest images stay.
 * Refuses a figure beyond MAX_MEMORY_FIGURE. */
bool process_memory_settle(struct process_memory *memory, struct error *error);

/* Blank for a snapshot that has none of this, and on failure. End it with `process_memory_clear`.
 */
bool snapshot_memory(struct store *store, int64_t snapshot_id, struct process_memory *memory,
                     struct error *error);

/* The same, but blank too for a snapshot that a ring has dropped since it was listed. */
bool snapshot_memory_unless_dropped(struct store *store, int64_t snapshot_id,
                                    struct process_memory *memory, struct error *error);

/* The sum of the parts, which is the snapshot's `working_set_bytes`. */
int64_t process_memory_total(const struct process_memory *memory);
/* `parts[part]`, but MEMORY_MALLOC is the total also where it is stored as used and free. */
int64_t process_memory_part(const struct process_memory *memory, enum memory_part part);

/* "GC free space", wherever it is shown: the `gc free` part. A snapshot without parts has it too,
 * if it knows the GC heap's resident memory. Never `free_bytes`, the gaps between objects. */
int64_t snapshot_gc_free_bytes(const struct snapshot *snapshot,
                               const struct process_memory *memory);

/* As SQL spells them: "gc free"; "weak long"; "socket". */
const char *memory_part_name(enum memory_part part);
const char *gc_handle_kind_name(enum gc_handle_kind kind);
const char *open_file_kind_name(enum open_file_kind kind);

#endif
