#include "agent/coreclr/collections/audit.h"

/* In the event, and in each generation's record there. */
enum { HEAP_NUMBER_OFFSET = 70, GENERATIONS_OFFSET = 86, GENERATION_SIZE = 80 };
enum { SIZE_BEFORE_OFFSET = 0, PINNED_SURVIVORS_OFFSET = 56, OTHER_SURVIVORS_OFFSET = 64 };

void audit_add_condemned(struct audit *audit, struct spans condemned)
{
    for (size_t i = 0; i < condemned.count; i++)
        audit->counted.condemned_bytes += condemned.items[i].end - condemned.items[i].start;
}

void audit_add_history(struct audit *audit, const struct event *event, int generation)
{
    /* It comes again for each other session that asks for it. */
    if (event_u32(event, HEAP_NUMBER_OFFSET) != audit->next_heap)
        return;
    audit->next_heap++;
    for (size_t each = 0; each <= (size_t)generation; each++) {
        size_t record = GENERATIONS_OFFSET + each * GENERATION_SIZE;
        audit->reported.condemned_bytes += event_u64(event, record + SIZE_BEFORE_OFFSET);
        audit->reported.survivor_bytes += event_u64(event, record + PINNED_SURVIVORS_OFFSET) +
                                          event_u64(event, record + OTHER_SURVIVORS_OFFSET);
    }
}

const char *audit_check(const struct audit *audit)
{
    if (!audit->next_heap)
        return "the GC did not report its own totals";
    if (audit->counted.condemned_bytes != audit->reported.condemned_bytes)
        return "the collected regions differ from the GC's own total";
    if (audit->counted.survivor_bytes != audit->reported.survivor_bytes)
        return "the survivors differ from the GC's own total";
    return NULL;
}
