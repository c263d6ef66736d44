/* A program or a library as it lies in a process's memory. */
#ifndef HEAPDB_DUMP_ELF_IMAGE_H
#define HEAPDB_DUMP_ELF_IMAGE_H

#include <elf.h>

#include "clr/memory.h"

enum { ELF_IMAGE_MAX_SEGMENTS = 32 };

struct elf_image {
    unsigned machine;
    uintptr_t start, end;
    uintptr_t bias; /* turns the file's addresses into the process's */
    uint64_t segments_offset;
    Elf64_Phdr segments[ELF_IMAGE_MAX_SEGMENTS];
    size_t segment_count;
};

/* False unless the headers of one can be read at `start`. */
bool elf_image_read(const struct clr *clr, uintptr_t start, struct elf_image *image);

/* The segment with the most variables that have no initial value, or NULL. */
const Elf64_Phdr *elf_image_variables(const struct elf_image *image);

/* Whether the file has the image's build id and segments. Without an id, nothing is the same. */
bool elf_image_is_file(const struct clr *clr, const struct elf_image *image, const uint8_t *file,
                       size_t size);
/* Where the segments end in the file. The build id says nothing of what follows. */
uint64_t elf_image_file_end(const struct elf_image *image);

#endif
