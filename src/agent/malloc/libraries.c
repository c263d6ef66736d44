#include "agent/malloc/libraries.h"

#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __GLIBC__
#include <gnu/libc-version.h>

static struct address_range range_of(const struct dl_phdr_info *library, size_t segment)
{
    uintptr_t start = library->dlpi_addr + library->dlpi_phdr[segment].p_vaddr;
    return (struct address_range){start, start + library->dlpi_phdr[segment].p_memsz};
}

static bool contains(const struct dl_phdr_info *library, uintptr_t address)
{
    for (size_t i = 0; i < library->dlpi_phnum; i++)
        if (library->dlpi_phdr[i].p_type == PT_LOAD && address >= range_of(library, i).start &&
            address < range_of(library, i).end)
            return true;
    return false;
}

static int note_library(struct dl_phdr_info *library, size_t size, void *context)
{
    (void)size;
    struct libraries *libraries = context;
    bool is_libc = contains(library, (uintptr_t)gnu_get_libc_version);
    /* A program at a fixed address has a stub that stands for malloc, whoever's that is. */
    if (!is_libc && library->dlpi_addr && contains(library, (uintptr_t)malloc)) {
        const char *slash = strrchr(library->dlpi_name, '/');
        const char *name = slash ? slash + 1 : library->dlpi_name;
        snprintf(libraries->other_malloc, sizeof libraries->other_malloc, "%s",
                 name[0] ? name : "the program itself");
    }
    for (size_t i = 0; i < library->dlpi_phnum; i++) {
        if (library->dlpi_phdr[i].p_type != PT_LOAD || !(library->dlpi_phdr[i].p_flags & PF_W))
            continue;
        if (is_libc)
            libraries->libc_data = range_of(library, i);
        if (libraries->data_count < MAX_DATA_RANGES)
            libraries->data[libraries->data_count++] = range_of(library, i);
    }
    return 0;
}

void libraries_read(struct libraries *libraries)
{
    dl_iterate_phdr(note_library, libraries);
}

#else

void libraries_read(struct libraries *libraries)
{
    snprintf(libraries->other_malloc, sizeof libraries->other_malloc, "musl");
}

#endif
