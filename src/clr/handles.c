/* A handle is a word in a block of a segment, and null while it is free. */
#include "clr/handles.h"

#include "clr/handle_tables.h"

enum { KEEPS_NOTHING = -1, UNKNOWN_KIND = -2 };

struct reading {
    const struct clr *clr;
    clr_handle_visitor *visit;
    void *context;
    bool has_met_strong;
};

struct segment {
    uint8_t kinds[HANDLE_BLOCK_COUNT];
    uint8_t
        value_blocks[HANDLE_BLOCK_COUNT]; /* for dependent handles, the block with their values */
    const uintptr_t (*blocks)[HANDLE_BLOCK_LENGTH];
    size_t block_count; /* up to the last in use; the rest may have no memory */
};

/* From the runtime's number for a block's kind to an `enum handle_kind`, or one of the two above.
 */
static int kind_of(const struct clr *clr, uint8_t number)
{
    static const int kinds[] = {
        KEEPS_NOTHING,    /* weak */
        KEEPS_NOTHING,    /* weak, and tracking resurrection */
        HANDLE_STRONG,    /* GCHandleType.Normal */
        HANDLE_PINNED,    /* GCHandleType.Pinned */
        UNKNOWN_KIND,     /* of variable strength, which no runtime makes */
        HANDLE_COUNTED,   /* of ComWrappers */
        HANDLE_DEPENDENT, /* of ConditionalWeakTable */
        HANDLE_PINNED,    /* for overlapped I/O */
        HANDLE_STRONG,    /* one that also measures what it holds */
        KEEPS_NOTHING,    /* weak, to a COM object */
        KEEPS_NOTHING,    /* weak, with a pointer into its target */
    };
    /* The last kind is that of the blocks with values. */
    if (number == NO_HANDLE_BLOCK || number == clr_value(clr, CLR_HANDLE_KIND_COUNT) - 1)
        return KEEPS_NOTHING;
    return number < sizeof kinds / sizeof *kinds ? kinds[number] : UNKNOWN_KIND;
}

/* A thread that runs native code may free a handle or add a block meanwhile, so each word is read
 * once, and a block is judged only by the handles that it has. */
static bool visit_block(struct reading *reading, const struct segment *segment, size_t block)
{
    int kind = kind_of(reading->clr, segment->kinds[block]);
    size_t values = segment->value_blocks[block];
    for (size_t i = 0; kind != KEEPS_NOTHING && i < HANDLE_BLOCK_LENGTH; i++) {
        uintptr_t target = __atomic_load_n(&segment->blocks[block][i], __ATOMIC_RELAXED);
        if (!target)
            continue;
        if (kind == UNKNOWN_KIND || !may_be_address(target) ||
            (kind == HANDLE_DEPENDENT && values >= segment->block_count))
            return false;
        reading->has_met_strong |= kind == HANDLE_STRONG;
        if (!reading->visit(reading->context, (enum handle_kind)kind, target,
                            kind == HANDLE_DEPENDENT ? segment->blocks[values][i] : 0))
            return false;
    }
    return true;
}

static bool visit_segment(void *context, uintptr_t table, uintptr_t address)
{
    (void)table;
    struct reading *reading = context;
    const struct clr *clr = reading->clr;
    struct segment segment = {.block_count = HANDLE_BLOCK_COUNT};
    if (!clr_read(clr, address + clr_value(clr, CLR_SEGMENT_KINDS), segment.kinds,
                  HANDLE_BLOCK_COUNT))
        return false;
    while (segment.block_count && segment.kinds[segment.block_count - 1] == NO_HANDLE_BLOCK)
        segment.block_count--;
    if (!segment.block_count)
        return true;
    segment.blocks = clr_view(clr, address + clr_value(clr, CLR_SEGMENT_BLOCKS),
                              segment.block_count * sizeof *segment.blocks);
    if (!segment.blocks || !clr_read(clr, address + clr_value(clr, CLR_SEGMENT_VALUE_BLOCKS),
                                     segment.value_blocks, HANDLE_BLOCK_COUNT))
        return false;
    for (size_t block = 0; block < segment.block_count; block++)
        if (!visit_block(reading, &segment, block))
            return false;
    return true;
}

bool clr_handles_visit(const struct clr *clr, clr_handle_visitor *visit, void *context)
{
    struct reading reading = {.clr = clr, .visit = visit, .context = context};
    /* The runtime holds its own exceptions by strong handles, from its start. */
    return clr_handle_segments_visit(clr, visit_segment, &reading) && reading.has_met_strong;
}
