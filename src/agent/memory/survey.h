/* Dividing the process's resident memory into parts; doc/internals/memory-parts.md has the rules.
 *
 * Most mappings tell what they are. For anonymous ones, whoever knows a range claims it, and then
 * each page is counted once. The program runs meanwhile. */
#ifndef HEAPDB_AGENT_MEMORY_SURVEY_H
#define HEAPDB_AGENT_MEMORY_SURVEY_H

#include "agent/memory/pages.h"
#include "wire/memory_kinds.h"

/* Where two overlap, the earlier one has the page. */
enum claim {
    CLAIM_AGENT, /* in no part */
    CLAIM_OBJECTS,
    CLAIM_GC_HEAP,
    CLAIM_GC_BOOKKEEPING,
    CLAIM_MALLOC,
    CLAIM_LOADER_HEAPS,
    CLAIM_STACKS,
    CLAIM_IMAGES,
    CLAIM_NONE
};

struct survey {
    struct pages pages;
    uint64_t first_resident_bytes; /* by the kernel's count, before the mappings were read */
    bool has_glibc_malloc;
    /* For a GC whose heap has no known addresses: the most that it can have of what is unclaimed.
     */
    uint64_t unplaced_gc_bytes;
    struct mappings mappings;
    struct address_set claims[CLAIM_NONE];
    struct address_set executable_code; /* by place in CoreCLR's file, not by address */
    struct address_set unclaimed;
};

/* With the agent's own memory claimed. NULL, and `*why_not` set, when it cannot be done. */
struct survey *survey_open(const char **why_not);
/* Takes NULL. */
void survey_close(struct survey *survey);

/* It is widened to whole pages. */
void survey_claim(struct survey *survey, enum claim claim, uintptr_t start, size_t size);
/* Also lowers `*until` to where the answer may change. */
enum claim survey_claim_at(struct survey *survey, uintptr_t address, uintptr_t *until);

/* Returns the size of what starts at the page, having claimed it; or 0. `end` is how far the
 * unclaimed memory reaches. */
typedef size_t survey_recogniser(void *context, uintptr_t page,
                                 const uintptr_t words[PAGE_LOOK_WORDS], uintptr_t end);
/* Shows it the first words of each resident page that is writable, anonymous and unclaimed. */
void survey_search(struct survey *survey, survey_recogniser *recognise, void *context);

/* Fills in the parts, with WIRE_UNMEASURED for one that was not found, and the mapped files' sizes.
 * `object_bytes` is what the walk counted. False when the parts would not be the whole. */
bool survey_count(struct survey *survey, uint64_t object_bytes, int64_t parts[MEMORY_PART_COUNT]);

#endif
