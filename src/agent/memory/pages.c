#include "agent/memory/pages.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define PAGE_IS_PRESENT (UINT64_C(1) << 63)
#define PAGE_IS_OF_A_FILE (UINT64_C(1) << 61) /* or of shared memory */
#define PAGE_IS_MAPPED_ONCE (UINT64_C(1) << 56)

/* A blind look may be at a page that is not resident, and cost the process a page table. */
enum { MOST_LOOKS = 1 << 18, MOST_BLIND_LOOKS = 1 << 14 };
enum { LOOKS_AT_ONCE = 64, BLIND_LOOKS_FOR_A_RESIDENT_PAGE = 512 };

bool pages_open(struct pages *pages)
{
    pages->page_size = (size_t)getpagesize();
    pages->has_failed = pages->has_cut_a_search = false;
    if (!peeker_open(&pages->peeker))
        return false;
    pages->map = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
    pages->looks_left = pages->map >= 0 ? MOST_LOOKS : MOST_BLIND_LOOKS;
    return true;
}

void pages_drop_map(struct pages *pages)
{
    if (pages->map >= 0)
        close(pages->map);
    pages->map = -1;
    pages->looks_left = MOST_BLIND_LOOKS;
}

void pages_close(struct pages *pages)
{
    pages_drop_map(pages);
    peeker_close(&pages->peeker);
}

/* Fills `entries` for at most `most` pages from the start of the range, and returns how many. */
static size_t read_entries(struct pages *pages, struct address_range range, size_t most)
{
    size_t count = (range.end - range.start) / pages->page_size, entry = sizeof *pages->entries;
    count = count < most ? count : most;
    if (pages->map < 0) {
        for (size_t i = 0; i < count; i++)
            pages->entries[i] = PAGE_IS_PRESENT;
        return count;
    }
    ssize_t size = pread(pages->map, pages->entries, count * entry,
                         (off_t)(range.start / pages->page_size * entry));
    pages->has_failed |= size < 0;
    return size > 0 ? (size_t)size / entry : 0;
}

static struct resident_bytes share_of(const struct pages *pages, const struct mapping *mapping,
                                      struct address_range range)
{
    double share = (double)(range.end - range.start) / (double)mapping_size(mapping);
    uint64_t count = mapping->resident_bytes / pages->page_size;
    return (struct resident_bytes){.sure = (uint64_t)((double)count * share) * pages->page_size};
}

struct resident_bytes pages_count(struct pages *pages, const struct mapping *mapping,
                                  struct address_range range)
{
    if (pages->map < 0)
        return share_of(pages, mapping, range);
    bool may_have_file = mapping->kind != MAPPING_ANONYMOUS && mapping->kind != MAPPING_BREAK;
    struct resident_bytes bytes = {0};
    for (size_t count = 0; (count = read_entries(pages, range, PAGES_AT_ONCE));
         range.start += count * pages->page_size) {
        for (const uint64_t *entry = pages->entries; entry < pages->entries + count; entry++) {
            if (!(*entry & PAGE_IS_PRESENT))
                continue;
            if (may_have_file && *entry & PAGE_IS_OF_A_FILE)
                bytes.sure += pages->page_size;
            else if (*entry & PAGE_IS_MAPPED_ONCE)
                bytes.anonymous += pages->page_size;
            else
                bytes.doubtful += pages->page_size;
        }
    }
    bytes.sure += bytes.anonymous;
    return bytes;
}

struct search {
    struct pages *pages;
    size_t offset;
    page_visitor *visit;
    void *context;
};

/* Returns what the first visitor to skip returned, or 0. */
static uintptr_t look_at(const struct search *search, const uintptr_t *addresses, size_t count)
{
    struct pages *pages = search->pages;
    uint8_t seen[LOOKS_AT_ONCE * PAGE_LOOK_WORDS * sizeof(uintptr_t)];
    size_t size = PAGE_LOOK_WORDS * sizeof(uintptr_t), room = pages->page_size - search->offset;
    size = size < room ? size : room;
    bool has_all = peek_each(&pages->peeker, addresses, count, seen, size);
    pages->looks_left -= count < pages->looks_left ? count : pages->looks_left;
    for (size_t i = 0; i < count; i++) {
        uintptr_t words[PAGE_LOOK_WORDS] = {0};
        if (has_all)
            memcpy(words, seen + i * size, size);
        else if (!peek(&pages->peeker, addresses[i], words, size))
            continue;
        uintptr_t next = search->visit(search->context, addresses[i] - search->offset, words);
        if (next)
            return next;
    }
    return 0;
}

/* The same for the pages from `start` that `entries` describes. */
static uintptr_t look_at_present(const struct search *search, uintptr_t start, size_t entry_count)
{
    const struct pages *pages = search->pages;
    uintptr_t addresses[LOOKS_AT_ONCE], next = 0;
    for (size_t i = 0, count = 0; i < entry_count && !next; i++) {
        if (pages->entries[i] & PAGE_IS_PRESENT)
            addresses[count++] = start + i * pages->page_size + search->offset;
        if (count == LOOKS_AT_ONCE || (count && i + 1 == entry_count)) {
            next = look_at(search, addresses, count);
            count = 0;
        }
    }
    return next;
}

void pages_search(struct pages *pages, const struct mapping *mapping, struct address_range range,
                  size_t offset, page_visitor *visit, void *context)
{
    const struct search search = {pages, offset, visit, context};
    if (pages->map < 0 && !mapping->resident_bytes)
        return;
    /* A huge mapping that is hardly used must not take the looks that later ones need. */
    size_t share = pages->map >= 0 ? SIZE_MAX
                                   : mapping->resident_bytes / pages->page_size *
                                         BLIND_LOOKS_FOR_A_RESIDENT_PAGE;
    size_t kept_for_others = pages->looks_left > share ? pages->looks_left - share : 0;
    /* What is sought mostly starts where the last thing ended, so the steps start small. */
    for (size_t step = 1; range.start < range.end;) {
        if (step > 1 && pages->looks_left <= kept_for_others) {
            pages->has_cut_a_search = true;
            return;
        }
        size_t count = read_entries(pages, range, step);
        if (!count)
            return;
        uintptr_t next = look_at_present(&search, range.start, count);
        range.start = next ? next : range.start + count * pages->page_size;
        step = next ? 1 : step < PAGES_AT_ONCE ? step * 8 : step;
    }
}
