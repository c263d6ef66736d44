/* Which of the process's pages are resident, and a look into those that are.
 *
 * It asks /proc/self/pagemap, for which the kernel holds back the program's mmap calls only 2 MiB
 * at a time. mincore would tell too, but sandboxes such as systemd's kill a process that calls it.
 * Without the page map, the mappings must have been read with their sizes. */
#ifndef HEAPDB_AGENT_MEMORY_PAGES_H
#define HEAPDB_AGENT_MEMORY_PAGES_H

#include "agent/memory/mappings.h"
#include "agent/peek.h"

enum { PAGES_AT_ONCE = 4096 };

struct pages {
    int map; /* or -1 */
    struct peeker peeker;
    size_t page_size;
    size_t looks_left;
    bool has_failed;       /* a count is too low */
    bool has_cut_a_search; /* for lack of looks */
    uint64_t entries[PAGES_AT_ONCE];
};

/* False, with nothing to close, for lack of descriptors. A process that is not dumpable has no
 * page map. */
bool pages_open(struct pages *pages);
void pages_drop_map(struct pages *pages);
void pages_close(struct pages *pages);

struct resident_bytes {
    uint64_t sure;
    uint64_t anonymous; /* those of `sure` that the kernel counts as RssAnon */
    /* Either shared with a forked child, or only ever read and so the kernel's page of zeros,
     * which is not the process's. The page map shows both alike. */
    uint64_t doubtful;
};

/* Of whole pages in one mapping. Without the page map, their share of that mapping's. */
struct resident_bytes pages_count(struct pages *pages, const struct mapping *mapping,
                                  struct address_range range);

enum { PAGE_LOOK_WORDS = 8 };

/* Returns 0 to go on, or the address to skip to. Words beyond the page's end are 0. */
typedef uintptr_t page_visitor(void *context, uintptr_t page,
                               const uintptr_t words[PAGE_LOOK_WORDS]);

/* Shows the words at `offset` in each resident page of the range. When all searches together have
 * looked at too many, it tries only the first page, and each one that the visitor skips to. */
void pages_search(struct pages *pages, const struct mapping *mapping, struct address_range range,
                  size_t offset, page_visitor *visit, void *context);

#endif
