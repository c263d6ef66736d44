#include "dump/outside_process.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/array.h"
#include "base/proc_files.h"
#include "dump/outside_views.h"
#include "record/signals.h"

/* No machine's pages are smaller, so one of these is readable as a whole or not at all. */
enum { SMALL_PAGE = 4096, KEPT_PAGES = 1024 };

struct kept_pages {
    uint8_t bytes[KEPT_PAGES][SMALL_PAGE];
    uintptr_t addresses[KEPT_PAGES]; /* 0 for none */
    bool was_missed;                 /* a read failed, and the process was gone */
};

static bool may_read(const struct outside_process *outside)
{
    return !outside->traced || (traced_is_held(outside->traced) && !signals_want_stop());
}

static bool is_there(const struct outside_process *outside)
{
    char first;
    return pread(outside->maps, &first, 1, 0) == 1;
}

/* Returns how many bytes came before the first page that cannot be read. */
static size_t copy_in(const struct outside_process *outside, uintptr_t address, void *bytes,
                      size_t size)
{
    struct iovec here = {bytes, size}, there = {(void *)address, size};
    ssize_t got = may_read(outside) ? process_vm_readv(outside->pid, &here, 1, &there, 1, 0) : 0;
    if (got < 0 && !outside->traced && !is_there(outside))
        outside->pages->was_missed = true;
    return got > 0 ? (size_t)got : 0;
}

static void fill_view(void *context, uintptr_t address, uint8_t *bytes, size_t size)
{
    for (size_t done = 0;
         (done += copy_in(context, address + done, bytes + done, size - done)) < size;
         done += SMALL_PAGE)
        memset(bytes + done, 0, SMALL_PAGE);
}

static const uint8_t *page_at(const struct outside_process *outside, uintptr_t address)
{
    struct kept_pages *pages = outside->pages;
    size_t slot = (address / SMALL_PAGE * UINT64_C(0x9e3779b97f4a7c15) >> 32) % KEPT_PAGES;
    if (pages->addresses[slot] != address) {
        if (copy_in(outside, address, pages->bytes[slot], SMALL_PAGE) != SMALL_PAGE)
            return NULL;
        pages->addresses[slot] = address;
    }
    return address ? pages->bytes[slot] : NULL;
}

static bool read_bytes(const struct clr *clr, uintptr_t address, void *bytes, size_t size)
{
    for (size_t done = 0, part; done < size; done += part) {
        size_t offset = (address + done) % SMALL_PAGE;
        const uint8_t *page = page_at((const struct outside_process *)clr, address + done - offset);
        if (!page)
            return false;
        part = size - done < SMALL_PAGE - offset ? size - done : SMALL_PAGE - offset;
        memcpy((uint8_t *)bytes + done, page + offset, part);
    }
    return true;
}

/* Of whole mappings, so that the many ranges in one share their copies. */
static const void *view_bytes(const struct clr *clr, uintptr_t address, size_t size)
{
    const struct dump_process *process = (const struct dump_process *)clr;
    const struct dump_mapping *first = dump_mapping_at(process, address);
    if (!first || dump_readable_size(process, address, size) != size)
        return NULL;
    const struct dump_mapping *last = size ? dump_mapping_at(process, address + size - 1) : first;
    const uint8_t *place = views_get(first->start, last->end);
    return place ? place + (address - first->start) : NULL;
}

static bool fail_as_gone(const struct outside_process *outside, struct error *error)
{
    return error_set(error,
                     "process %d ended or began another program during the snapshot; nothing of it "
                     "was stored",
                     outside->pid);
}

bool outside_process_check(const struct outside_process *outside, struct error *error)
{
    return is_there(outside) || fail_as_gone(outside, error);
}

bool outside_process_check_reads(const struct outside_process *outside, struct error *error)
{
    return !outside->pages->was_missed || fail_as_gone(outside, error);
}

/* "START-END rwxp OFFSET DEVICE INODE NAME" */
static bool parse_mapping(char *line, struct dump_mapping *mapping)
{
    *mapping = (struct dump_mapping){.start = strtoull(line, &line, 16)};
    if (*line != '-')
        return false;
    mapping->end = strtoull(line + 1, &line, 16);
    if (strnlen(line, 6) < 6)
        return false;
    mapping->gap = line[1] == 'r' ? GAP_NONE : GAP_LEFT_OUT;
    mapping->is_writable = line[2] == 'w';
    mapping->is_executable = line[3] == 'x';
    mapping->file_offset = strtoull(line + 5, &line, 16);
    line += strcspn(line, "/[");
    mapping->path = *line == '/' ? line : NULL;
    return true;
}

bool outside_process_list_mappings(struct outside_process *outside, struct error *error)
{
    char *listing = proc_read(proc_path(outside->pid, "maps").text, NULL), *rest = listing;
    if (!listing)
        return errno == ENOMEM ? error_no_memory(error) : fail_as_gone(outside, error);
    char **owner = outside->first_listing ? &outside->listing : &outside->first_listing;
    free(*owner);
    *owner = listing;
    size_t count = outside->process.mapping_count = 0;
    for (char *line; (line = strsep(&rest, "\n"));) {
        if (!array_reserve(&outside->mappings, &outside->mapping_capacity, count + 1, error))
            return false;
        /* Those of a process that runs can overlap, as they change between two reads. */
        struct dump_mapping *mapping = &outside->mappings[count];
        count += parse_mapping(line, mapping) && (!count || mapping->start >= mapping[-1].end);
    }
    outside->process.mappings = outside->mappings;
    outside->process.mapping_count = count;
    return true;
}

void outside_process_forget(struct outside_process *outside)
{
    memset(outside->pages->addresses, 0, sizeof outside->pages->addresses);
    views_forget();
}

bool outside_process_open(struct outside_process *outside, pid_t pid, struct error *error)
{
    *outside =
        (struct outside_process){.process = {.clr = {.read = read_bytes, .view = view_bytes},
                                             .name = outside->name,
                                             .machine = TRACED_MACHINE,
                                             .pid = pid},
                                 .pid = pid,
                                 .maps = open(proc_path(pid, "maps").text, O_RDONLY | O_CLOEXEC)};
    snprintf(outside->name, sizeof outside->name, "process %d", pid);
    if (outside->maps < 0)
        return fail_as_gone(outside, error);
    /* Shared, so that forking the holder does not make each page fault again during the pause. */
    void *pages = mmap(NULL, sizeof *outside->pages, PROT_READ | PROT_WRITE,
                       MAP_SHARED | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (pages == MAP_FAILED)
        return error_no_memory(error);
    outside->pages = pages;
    return views_open(fill_view, outside, error) && outside_process_list_mappings(outside, error);
}

void outside_process_close(struct outside_process *outside)
{
    views_close();
    if (outside->pages)
        munmap(outside->pages, sizeof *outside->pages);
    if (outside->maps >= 0)
        close(outside->maps);
    free(outside->first_listing);
    free(outside->listing);
    free(outside->mappings);
}
