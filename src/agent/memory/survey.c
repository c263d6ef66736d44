#include "agent/memory/survey.h"

#include "agent/child.h"
#include "wire/wire.h"

/* The page map has an entry for each page, resident or not: about a second's worth. */
#define MOST_EMPTY_SPACE (UINT64_C(256) << 30)
/* Reading the mappings with their sizes stalls the program's mmap calls in proportion to this. */
#define MOST_RESIDENT_FOR_SIZES (UINT64_C(1) << 30)
/* Less than this part of the whole may be an error of the kernel's running count. */
enum { TOLERATED_SHORTFALL = 32 };
enum { CODE_FILE_OFFSET_BITS = 42 };

/* --- Opening --- */

static uint64_t readable_size(const struct mappings *mappings)
{
    uint64_t size = 0;
    for (size_t i = 0; i < mappings->count; i++)
        size += mappings->items[i].is_readable ? mapping_size(&mappings->items[i]) : 0;
    return size;
}

static const char *read_mappings(struct survey *survey)
{
    static const char unreadable[] = "its memory by part is missing, as /proc could not be read";
    uint64_t resident = survey->first_resident_bytes = agent_resident_memory();
    if (!resident || !mappings_read(&survey->mappings, false))
        return unreadable;
    bool is_sparse = readable_size(&survey->mappings) > resident + MOST_EMPTY_SPACE;
    if (survey->pages.map >= 0 && !is_sparse)
        return NULL;
    if (resident > MOST_RESIDENT_FOR_SIZES)
        return is_sparse ? "its memory by part is missing, as it has mapped too much to go through"
                         : "its memory by part is missing, as it has no page map, and is too "
                           "large to measure without";
    pages_drop_map(&survey->pages);
    return mappings_read(&survey->mappings, true) ? NULL : unreadable;
}

static void claim_own(void *survey, void *memory, size_t size)
{
    survey_claim(survey, CLAIM_AGENT, (uintptr_t)memory, size);
}

struct survey *survey_open(const char **why_not)
{
    struct survey *survey = agent_map(sizeof *survey);
    if (!survey || !pages_open(&survey->pages)) {
        agent_unmap(survey, sizeof *survey);
        *why_not = "its memory by part is missing, for lack of memory or descriptors";
        return NULL;
    }
    /* Before and after, for what another session maps or unmaps meanwhile. */
    agent_visit_maps(claim_own, survey);
    *why_not = read_mappings(survey);
    agent_visit_maps(claim_own, survey);
    if (!*why_not)
        return survey;
    survey_close(survey);
    return NULL;
}

void survey_close(struct survey *survey)
{
    if (survey)
        pages_close(&survey->pages);
    agent_unmap(survey, sizeof *survey);
}

/* --- Claiming --- */

static struct address_range whole_pages(const struct survey *survey, uintptr_t start, size_t size)
{
    uintptr_t within = survey->pages.page_size - 1;
    return (struct address_range){start & ~within, (start + size + within) & ~within};
}

void survey_claim(struct survey *survey, enum claim claim, uintptr_t start, size_t size)
{
    if (size)
        address_set_add(&survey->claims[claim], whole_pages(survey, start, size));
}

enum claim survey_claim_at(struct survey *survey, uintptr_t address, uintptr_t *until)
{
    enum claim claim = 0;
    while (claim < CLAIM_NONE && !address_set_has(&survey->claims[claim], address, until))
        claim++;
    return claim;
}

struct search {
    survey_recogniser *recognise;
    void *context;
    uintptr_t end;
};

static uintptr_t show_page(void *context, uintptr_t page, const uintptr_t words[PAGE_LOOK_WORDS])
{
    const struct search *search = context;
    size_t size = search->recognise(search->context, page, words, search->end);
    return size ? page + size : 0;
}

static void list_unclaimed(struct survey *survey, const struct mapping *mapping)
{
    for (uintptr_t at = mapping->range.start, until = 0; at < mapping->range.end; at = until) {
        until = mapping->range.end;
        if (survey_claim_at(survey, at, &until) == CLAIM_NONE)
            address_set_add(&survey->unclaimed, (struct address_range){at, until});
    }
}

/* They are listed first, as each new claim would make the next question sort its set again. */
void survey_search(struct survey *survey, survey_recogniser *recognise, void *context)
{
    const struct mappings *mappings = &survey->mappings;
    survey->unclaimed.count = 0;
    for (size_t i = 0; i < mappings->count; i++)
        if (mapping_is_committed(&mappings->items[i]) && !mappings->items[i].is_executable)
            list_unclaimed(survey, &mappings->items[i]);
    for (size_t i = 0; i < survey->unclaimed.count; i++) {
        struct address_range range = survey->unclaimed.ranges[i];
        struct search search = {recognise, context, range.end};
        /* A range can span mappings. Without the page map, each is searched by its own figures. */
        for (uintptr_t at = range.start, until = 0; at < range.end; at = until) {
            const struct mapping *mapping = mappings_find(mappings, at);
            bool ends_sooner = survey->pages.map < 0 && mapping->range.end < range.end;
            until = ends_sooner ? mapping->range.end : range.end;
            pages_search(&survey->pages, mapping, (struct address_range){at, until}, 0, show_page,
                         &search);
        }
    }
}

/* --- Counting --- */

/* Pages are piled up by part, and on two more piles. */
enum { PILE_UNCLAIMED = MEMORY_PART_COUNT, PILE_AGENT, PILE_COUNT };

struct counting {
    struct survey *survey;
    struct resident_bytes piles[PILE_COUNT];
    uint64_t mapped_twice;
};

static size_t pile_of_claim(enum claim claim, const struct mapping *mapping)
{
    static const size_t piles[CLAIM_NONE + 1] = {
        [CLAIM_AGENT] = PILE_AGENT,       [CLAIM_OBJECTS] = MEMORY_OBJECTS,
        [CLAIM_GC_HEAP] = MEMORY_GC_FREE, [CLAIM_GC_BOOKKEEPING] = MEMORY_GC_BOOKKEEPING,
        [CLAIM_MALLOC] = MEMORY_MALLOC,   [CLAIM_LOADER_HEAPS] = MEMORY_LOADER_HEAPS,
        [CLAIM_STACKS] = MEMORY_STACKS,   [CLAIM_IMAGES] = MEMORY_IMAGES,
        [CLAIM_NONE] = PILE_UNCLAIMED};
    bool may_be_code = claim == CLAIM_NONE || claim == CLAIM_LOADER_HEAPS;
    return may_be_code && mapping->is_executable ? MEMORY_JIT_CODE : piles[claim];
}

static size_t pile_of(const struct mapping *mapping, enum claim claim)
{
    if (claim == CLAIM_AGENT)
        return PILE_AGENT;
    switch (mapping->kind) {
    case MAPPING_ANONYMOUS:
        return pile_of_claim(claim, mapping);
    case MAPPING_BREAK:
        return MEMORY_MALLOC;
    case MAPPING_MAIN_STACK:
        return MEMORY_STACKS;
    case MAPPING_FILE:
        return MEMORY_IMAGES;
    case MAPPING_CODE_FILE:
        return mapping->is_executable ? MEMORY_JIT_CODE : MEMORY_LOADER_HEAPS;
    default:
        return claim == CLAIM_IMAGES ? MEMORY_IMAGES : MEMORY_OTHER;
    }
}

static uintptr_t place_in_code_file(const struct mapping *mapping, uintptr_t address)
{
    return (mapping->inode << CODE_FILE_OFFSET_BITS) + mapping->offset + address -
           mapping->range.start;
}

static void list_executable_code(struct survey *survey)
{
    for (size_t i = 0; i < survey->mappings.count; i++) {
        const struct mapping *mapping = &survey->mappings.items[i];
        if (mapping->kind == MAPPING_CODE_FILE && mapping->is_executable)
            address_set_add(
                &survey->executable_code,
                (struct address_range){place_in_code_file(mapping, mapping->range.start),
                                       place_in_code_file(mapping, mapping->range.end)});
    }
}

/* Whether it is the writable view of code that is also mapped to be executed. */
static bool is_second_view(struct survey *survey, const struct mapping *mapping, uintptr_t address,
                           uintptr_t *until)
{
    if (mapping->kind != MAPPING_CODE_FILE || mapping->is_executable)
        return false;
    uintptr_t place = place_in_code_file(mapping, address), end = place + (*until - address);
    bool is_code = address_set_has(&survey->executable_code, place, &end);
    *until = address + (end - place);
    return is_code;
}

static void count_mapping(struct counting *counting, const struct mapping *mapping)
{
    struct survey *survey = counting->survey;
    for (uintptr_t at = mapping->range.start, until = 0; at < mapping->range.end; at = until) {
        until = mapping->range.end;
        size_t pile = pile_of(mapping, survey_claim_at(survey, at, &until));
        bool is_counted_elsewhere = is_second_view(survey, mapping, at, &until);
        struct resident_bytes bytes =
            pages_count(&survey->pages, mapping, (struct address_range){at, until});
        if (is_counted_elsewhere) {
            counting->mapped_twice += bytes.sure;
            continue;
        }
        counting->piles[pile].sure += bytes.sure;
        counting->piles[pile].anonymous += bytes.anonymous;
        counting->piles[pile].doubtful += bytes.doubtful;
        if (mapping->kind == MAPPING_FILE && pile == MEMORY_IMAGES)
            survey->mappings.files[mapping->file].resident_bytes += bytes.sure;
    }
}

/* The kernel's count of anonymous memory tells how many of the doubtful pages are real. */
static void settle_doubts(struct counting *counting)
{
    uint64_t anonymous = 0, doubtful = 0, page_size = counting->survey->pages.page_size;
    for (size_t i = 0; i < PILE_COUNT; i++) {
        anonymous += counting->piles[i].anonymous;
        doubtful += counting->piles[i].doubtful;
    }
    uint64_t known = anonymous_memory(), real = known > anonymous ? known - anonymous : 0;
    double share = real >= doubtful ? 1 : (double)real / (double)doubtful;
    for (size_t i = 0; i < PILE_COUNT; i++) {
        uint64_t pages = counting->piles[i].doubtful / page_size;
        counting->piles[i].sure += (uint64_t)((double)pages * share) * page_size;
    }
}

/* Such as pages that the program has made unreadable, which are not looked for. */
static uint64_t shortfall(const struct counting *counting, uint64_t resident_bytes)
{
    uint64_t counted = counting->mapped_twice;
    for (size_t i = 0; i < PILE_COUNT; i++)
        counted += counting->piles[i].sure;
    return resident_bytes > counted + counted / TOLERATED_SHORTFALL ? resident_bytes - counted : 0;
}

static uint64_t least(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static void share_out(const struct counting *counting, uint64_t object_bytes, int64_t *parts)
{
    const struct survey *survey = counting->survey;
    const struct resident_bytes *piles = counting->piles;
    for (size_t i = 0; i < MEMORY_PART_COUNT; i++)
        parts[i] = piles[i].sure ? (int64_t)piles[i].sure : WIRE_UNMEASURED;
    uint64_t unclaimed = piles[PILE_UNCLAIMED].sure;
    uint64_t unplaced = least(survey->unplaced_gc_bytes, unclaimed);
    uint64_t gc_heap = piles[MEMORY_OBJECTS].sure + piles[MEMORY_GC_FREE].sure + unplaced;
    bool knows_object_pages = survey->pages.map >= 0 && !survey->unplaced_gc_bytes;
    uint64_t objects =
        least(object_bytes, knows_object_pages ? piles[MEMORY_OBJECTS].sure : gc_heap);
    parts[MEMORY_OBJECTS] = (int64_t)objects;
    parts[MEMORY_GC_FREE] = (int64_t)(gc_heap - objects);
    parts[MEMORY_MALLOC] = (int64_t)piles[MEMORY_MALLOC].sure;
    parts[MEMORY_OTHER] = (int64_t)piles[MEMORY_OTHER].sure;
    /* No other allocator marks its memory. */
    parts[survey->has_glibc_malloc ? MEMORY_OTHER : MEMORY_MALLOC] +=
        (int64_t)(unclaimed - unplaced);
}

static void discount_own(void *context, void *memory, size_t size)
{
    struct survey *survey = context;
    const struct mapping *mapping = mappings_find(&survey->mappings, (uintptr_t)memory);
    struct address_range range = whole_pages(survey, (uintptr_t)memory, size);
    if (mapping && survey->pages.map >= 0)
        agent_discount_memory(memory, pages_count(&survey->pages, mapping, range).sure);
}

static bool is_whole(const struct survey *survey)
{
    bool is_cut = survey->executable_code.is_cut || survey->unclaimed.is_cut;
    for (size_t i = 0; i < CLAIM_NONE; i++)
        is_cut |= survey->claims[i].is_cut;
    return !is_cut && !survey->pages.has_failed;
}

bool survey_count(struct survey *survey, uint64_t object_bytes, int64_t parts[MEMORY_PART_COUNT])
{
    struct counting counting = {.survey = survey};
    list_executable_code(survey);
    for (size_t i = 0; i < survey->mappings.count; i++) {
        const struct mapping *mapping = &survey->mappings.items[i];
        if (mapping->is_readable && mapping->kind != MAPPING_HUGE_PAGES)
            count_mapping(&counting, mapping);
    }
    settle_doubts(&counting);
    share_out(&counting, object_bytes, parts);
    /* The lesser of two, as what the program maps or frees meanwhile is no shortfall. */
    parts[MEMORY_OTHER] +=
        (int64_t)shortfall(&counting, least(survey->first_resident_bytes, agent_resident_memory()));
    agent_visit_maps(discount_own, survey);
    return is_whole(survey);
}
