#include "agent/memory/landmarks.h"

#include <link.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "agent/memory/glibc_blocks.h"

enum { LARGEST_GUARD = 64 << 10, THREAD_RECORD_WORDS = 128 };
enum { IMAGE_MARK = 'M' | 'Z' << 8 };

static bool is_unclaimed(struct survey *survey, uintptr_t address)
{
    uintptr_t until = UINTPTR_MAX;
    return survey_claim_at(survey, address, &until) == CLAIM_NONE;
}

/* --- Images --- */

/* A library's variables with no initial value lie in anonymous memory. */
static int claim_library(struct dl_phdr_info *library, size_t size, void *survey)
{
    (void)size;
    const ElfW(Phdr) *first = library->dlpi_phdr, *end = first + library->dlpi_phnum;
    bool is_agent = false;
    for (const ElfW(Phdr) *segment = first; segment < end; segment++)
        is_agent |=
            segment->p_type == PT_LOAD &&
            (uintptr_t)claim_library - library->dlpi_addr - segment->p_vaddr < segment->p_memsz;
    for (const ElfW(Phdr) *segment = first; segment < end; segment++)
        if (segment->p_type == PT_LOAD && (is_agent || segment->p_memsz > segment->p_filesz))
            survey_claim(survey, is_agent ? CLAIM_AGENT : CLAIM_IMAGES,
                         library->dlpi_addr + segment->p_vaddr, segment->p_memsz);
    return 0;
}

static uintptr_t note_image(void *is_image, uintptr_t page, const uintptr_t words[PAGE_LOOK_WORDS])
{
    (void)page;
    *(bool *)is_image = (uint16_t)words[0] == IMAGE_MARK;
    return 0;
}

/* CoreCLR copies an assembly that is loaded from bytes into a mapping of its own. */
static void claim_if_assembly(struct survey *survey, const struct mapping *mapping)
{
    struct address_range first = {mapping->range.start,
                                  mapping->range.start + survey->pages.page_size};
    bool is_image = false;
    pages_search(&survey->pages, mapping, first, 0, note_image, &is_image);
    if (is_image)
        survey_claim(survey, CLAIM_IMAGES, mapping->range.start, mapping_size(mapping));
}

/* --- Stacks. libc keeps its record of a thread at the top of that thread's stack. One word of it
 * points to itself, and lies at the same place in its page for every thread. --- */

struct stack_search {
    size_t offset; /* of that word */
    uintptr_t top_page;
};

static bool learn_from_own_thread(struct survey *survey, struct stack_search *search)
{
    uintptr_t record = (uintptr_t)pthread_self(), word = 0;
    for (uintptr_t at = record; at < record + THREAD_RECORD_WORDS * sizeof word;
         at += sizeof word) {
        if (peek(&survey->pages.peeker, at, &word, sizeof word) && word == at) {
            search->offset = at % survey->pages.page_size;
            return true;
        }
    }
    return false;
}

static uintptr_t note_top(void *context, uintptr_t page, const uintptr_t words[PAGE_LOOK_WORDS])
{
    struct stack_search *search = context;
    if (words[0] != page + search->offset)
        return 0;
    search->top_page = page;
    return UINTPTR_MAX;
}

static bool follows_guard(const struct survey *survey, const struct mapping *mapping)
{
    return mapping_adjoins(&survey->mappings, mapping) && mapping_is_reserved(mapping - 1) &&
           mapping_size(mapping - 1) <= LARGEST_GUARD;
}

static void claim_if_stack(struct survey *survey, const struct mapping *mapping, size_t offset)
{
    struct address_range range = mapping->range;
    struct address_range last = {range.end - survey->pages.page_size, range.end};
    struct stack_search search = {.offset = offset};
    pages_search(&survey->pages, mapping, last, offset, note_top, &search);
    /* Before Linux 6.7, a stack's mapping is joined with the one above it. */
    if (!search.top_page && follows_guard(survey, mapping))
        pages_search(&survey->pages, mapping, range, offset, note_top, &search);
    if (!search.top_page)
        return;
    size_t size = search.top_page + survey->pages.page_size - range.start;
    bool is_own = (uintptr_t)&search - range.start < size;
    survey_claim(survey, is_own && follows_guard(survey, mapping) ? CLAIM_AGENT : CLAIM_STACKS,
                 range.start, size);
}

/* --- malloc --- */

struct block_search {
    struct survey *survey;
    uintptr_t end;
    survey_recogniser *recognise;
    void *context;
};

static uintptr_t claim_if_heap(void *context, uintptr_t page,
                               const uintptr_t words[PAGE_LOOK_WORDS])
{
    const struct block_search *search = context;
    survey_claim(search->survey, CLAIM_MALLOC, page, glibc_heap_size(page, words, search->end));
    return 0;
}

static void claim_arena_heaps(struct survey *survey, const struct mapping *mapping)
{
    struct block_search search = {.survey = survey, .end = mapping->range.end};
    for (uintptr_t at = mapping->range.start + -mapping->range.start % GLIBC_HEAP_ALIGNMENT;
         at < search.end; at += GLIBC_HEAP_ALIGNMENT) {
        if (!is_unclaimed(survey, at))
            continue;
        pages_search(&survey->pages, mapping,
                     (struct address_range){at, at + survey->pages.page_size}, 0, claim_if_heap,
                     &search);
        /* Without the page map, each further miss could cost the process a page table. */
        if (survey->pages.map < 0 && is_unclaimed(survey, at))
            return;
    }
}

/* A preloaded library that only passes calls on to glibc leaves arenas to be found. */
static bool has_glibc_malloc(const struct survey *survey)
{
#ifdef __GLIBC__
    const struct mapping *allocator = mappings_find(&survey->mappings, (uintptr_t)malloc);
    const struct mapping *libc = mappings_find(&survey->mappings, (uintptr_t)getpagesize);
    if (allocator && libc && allocator->inode == libc->inode)
        return true;
#endif
    return survey->claims[CLAIM_MALLOC].count > 0;
}

static size_t recognise_block(void *context, uintptr_t page, const uintptr_t words[PAGE_LOOK_WORDS],
                              uintptr_t end)
{
    const struct block_search *search = context;
    size_t size = search->survey->has_glibc_malloc ? glibc_mapped_chunk_size(page, words, end) : 0;
    survey_claim(search->survey, CLAIM_MALLOC, page, size);
    return size || !search->recognise ? size : search->recognise(search->context, page, words, end);
}

void landmarks_claim(struct survey *survey, survey_recogniser *recognise, void *context)
{
    const struct mapping *first = survey->mappings.items, *end = first + survey->mappings.count;
    for (const struct mapping *mapping = first; mapping < end; mapping++) {
        if (mapping_is_committed(mapping))
            claim_arena_heaps(survey, mapping);
        else if (mapping->kind == MAPPING_SHARED_ZEROS && mapping->is_readable)
            claim_if_assembly(survey, mapping);
    }
    survey->has_glibc_malloc = has_glibc_malloc(survey);
    dl_iterate_phdr(claim_library, survey);
    struct stack_search stacks = {0};
    bool knows_stacks = learn_from_own_thread(survey, &stacks);
    for (const struct mapping *mapping = first; knows_stacks && mapping < end; mapping++)
        if (mapping_is_committed(mapping) && is_unclaimed(survey, mapping->range.start))
            claim_if_stack(survey, mapping, stacks.offset);
    struct block_search search = {.survey = survey, .recognise = recognise, .context = context};
    survey_search(survey, recognise_block, &search);
}
