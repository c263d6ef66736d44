/* A map leads to buckets, a bucket to tables, and a table to a list of segments. A segment has
 * blocks of handles, each block of one kind. A handle is a word, and null while it is free. */
#include "clr/handles.h"

#include "clr/regions.h"

enum { BLOCK_COUNT = 120, BLOCK_LENGTH = 64, NO_BLOCK = 255 };
/* These end a list that is a ring. So many segments would hold eight billion handles. */
enum { MAX_MAPS = 64, MAX_SEGMENTS = 1 << 20, MAX_TABLES = 4096 };
enum { KEEPS_NOTHING = -1, UNKNOWN_KIND = -2 };

struct reading {
    const struct clr *clr;
    clr_handle_visitor *visit;
    void *context;
    size_t segment_count;
    bool has_met_strong;
};

struct segment {
    uint8_t kinds[BLOCK_COUNT];
    uint8_t value_blocks[BLOCK_COUNT]; /* for dependent handles, the block with their values */
    const uintptr_t (*blocks)[BLOCK_LENGTH];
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
    if (number == NO_BLOCK || number == clr_value(clr, CLR_HANDLE_KIND_COUNT) - 1)
        return KEEPS_NOTHING;
    return number < sizeof kinds / sizeof *kinds ? kinds[number] : UNKNOWN_KIND;
}

/* A thread that runs native code may free a handle or add a block meanwhile, so each word is read
 * once, and a block is judged only by the handles that it has. */
static bool visit_block(struct reading *reading, const struct segment *segment, size_t block)
{
    int kind = kind_of(reading->clr, segment->kinds[block]);
    size_t values = segment->value_blocks[block];
    for (size_t i = 0; kind != KEEPS_NOTHING && i < BLOCK_LENGTH; i++) {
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

static bool visit_segment(struct reading *reading, uintptr_t address)
{
    const struct clr *clr = reading->clr;
    struct segment segment = {.block_count = BLOCK_COUNT};
    if (!clr_read(clr, address + clr_value(clr, CLR_SEGMENT_KINDS), segment.kinds, BLOCK_COUNT))
        return false;
    while (segment.block_count && segment.kinds[segment.block_count - 1] == NO_BLOCK)
        segment.block_count--;
    if (!segment.block_count)
        return true;
    segment.blocks = clr_view(clr, address + clr_value(clr, CLR_SEGMENT_BLOCKS),
                              segment.block_count * sizeof *segment.blocks);
    if (!segment.blocks || !clr_read(clr, address + clr_value(clr, CLR_SEGMENT_VALUE_BLOCKS),
                                     segment.value_blocks, BLOCK_COUNT))
        return false;
    for (size_t block = 0; block < segment.block_count; block++)
        if (!visit_block(reading, &segment, block))
            return false;
    return true;
}

/* False unless it is a segment of that table. */
static bool read_link(const struct clr *clr, uintptr_t segment, uintptr_t table, uintptr_t *next)
{
    struct {
        uintptr_t next, table;
    } links;
    if (segment % clr_value(clr, CLR_HANDLE_SEGMENT_SIZE) ||
        !CLR_MEMBERS(clr, segment, &links, CLR_SEGMENT_NEXT, CLR_SEGMENT_TABLE))
        return false;
    *next = links.next;
    return links.table == table;
}

/* Starting with one that `read_link` has vouched for. */
static bool visit_segments(struct reading *reading, uintptr_t table, uintptr_t segment,
                           uintptr_t next)
{
    while (++reading->segment_count <= MAX_SEGMENTS && visit_segment(reading, segment)) {
        if (!next)
            return true;
        segment = next;
        if (!read_link(reading->clr, segment, table, &next))
            return false;
    }
    return false;
}

static bool is_among(const uintptr_t *tables, size_t count, uintptr_t table)
{
    while (count && tables[count - 1] != table)
        count--;
    return count > 0;
}

/* Server GC has a table for each CPU of the machine, however few heaps it uses, and up to .NET 10
 * nothing tells how many that is. So they end at the first word that is no further table. */
static bool visit_bucket(struct reading *reading, uintptr_t bucket)
{
    const struct clr *clr = reading->clr;
    uintptr_t list = clr_member(clr, bucket, CLR_HANDLE_BUCKET_TABLES), tables[MAX_TABLES];
    bool is_server = clr_has(clr, CLR_GC_HEAPS);
    size_t count = 0;
    for (; count < (is_server ? MAX_TABLES : 1); count++) {
        uintptr_t table = tables[count] = clr_element(clr, list, count), next = 0;
        uintptr_t segment = clr_member(clr, table, CLR_HANDLE_TABLE_SEGMENTS);
        if (is_among(tables, count, table) || !read_link(clr, segment, table, &next))
            break;
        if (!visit_segments(reading, table, segment, next))
            return false;
    }
    return count > 0 && count >= clr_heap_count(clr) && count < MAX_TABLES;
}

bool clr_handles_visit(const struct clr *clr, clr_handle_visitor *visit, void *context)
{
    struct reading reading = {.clr = clr, .visit = visit, .context = context};
    struct {
        uintptr_t buckets, next;
    } map = {.next = clr_value(clr, CLR_HANDLE_MAP)};
    for (int hops = 0; map.next; hops++) {
        if (hops == MAX_MAPS ||
            !CLR_MEMBERS(clr, map.next, &map, CLR_HANDLE_MAP_BUCKETS, CLR_HANDLE_MAP_NEXT))
            return false;
        for (size_t i = 0; i < clr_value(clr, CLR_HANDLE_BUCKET_COUNT); i++) {
            uintptr_t bucket = clr_element(clr, map.buckets, i);
            if (bucket && !visit_bucket(&reading, bucket))
                return false;
        }
    }
    /* The runtime holds its own exceptions so, from its start. */
    return reading.has_met_strong;
}
