/* The words for a process's memory that agents, recorder and file share. The numbers are stored in
 * files, and schema/2/memory.sql names them: never change them. */
#ifndef HEAPDB_WIRE_MEMORY_KINDS_H
#define HEAPDB_WIRE_MEMORY_KINDS_H

enum memory_part {
    MEMORY_OBJECTS,
    MEMORY_GC_FREE, /* all of the GC heap's resident memory that holds no object */
    MEMORY_GC_BOOKKEEPING,
    MEMORY_MALLOC, /* or the next two, where malloc's heap was walked */
    MEMORY_MALLOC_USED,
    MEMORY_MALLOC_FREE,
    MEMORY_JIT_CODE,
    MEMORY_LOADER_HEAPS,
    MEMORY_STACKS,
    MEMORY_IMAGES,
    MEMORY_OTHER,
    MEMORY_PART_COUNT
};

enum gc_handle_kind {
    GC_HANDLES_WEAK,
    GC_HANDLES_WEAK_LONG, /* GCHandleType.WeakTrackResurrection */
    GC_HANDLES_STRONG,
    GC_HANDLES_PINNED,
    GC_HANDLES_REF_COUNTED,
    GC_HANDLES_DEPENDENT,
    GC_HANDLES_OTHER,
    GC_HANDLE_KIND_COUNT
};

enum open_file_kind { OPEN_FILES, OPEN_SOCKETS, OPEN_PIPES, OPEN_OTHERS, OPEN_FILE_KIND_COUNT };

#endif
