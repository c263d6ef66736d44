/* A map leads to buckets, a bucket to tables, and a table to a list of segments. */
#include "clr/handle_tables.h"

#include "clr/regions.h"

/* These end a list that is a ring. So many segments would hold eight billion handles. */
enum { MAX_MAPS = 64, MAX_SEGMENTS = 1 << 20, MAX_TABLES = 4096 };
enum { SEARCHED_TABLE_SIZE = 256 };

struct reading {
    const struct clr *clr;
    clr_segment_visitor *visit;
    void *context;
    size_t segment_count;
};

struct link {
    uintptr_t segment, next;
};

/* False unless it is a segment of that table. */
static bool read_link(const struct clr *clr, uintptr_t segment, uintptr_t table, struct link *link)
{
    struct {
        uintptr_t next, table;
    } links;
    if (segment % clr_value(clr, CLR_HANDLE_SEGMENT_SIZE) ||
        !CLR_MEMBERS(clr, segment, &links, CLR_SEGMENT_NEXT, CLR_SEGMENT_TABLE))
        return false;
    *link = (struct link){segment, links.next};
    return links.table == table;
}

static bool read_first_link(const struct clr *clr, uintptr_t table, struct link *link)
{
    struct clr_offsets offsets =
        clr_candidates(clr, CLR_HANDLE_TABLE_SEGMENTS, SEARCHED_TABLE_SIZE);
    for (size_t at = offsets.first; table && at < offsets.end; at += sizeof(uintptr_t))
        if (read_link(clr, clr_word(clr, table + at), table, link))
            return true;
    return false;
}

static bool visit_segments(struct reading *reading, uintptr_t table, struct link link)
{
    while (++reading->segment_count <= MAX_SEGMENTS &&
           reading->visit(reading->context, table, link.segment)) {
        if (!link.next)
            return true;
        if (!read_link(reading->clr, link.next, table, &link))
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
        uintptr_t table = tables[count] = clr_element(clr, list, count);
        struct link first;
        if (is_among(tables, count, table) || !read_first_link(clr, table, &first))
            break;
        if (!visit_segments(reading, table, first))
            return false;
    }
    return count > 0 && count >= clr_heap_count(clr) && count < MAX_TABLES;
}

bool clr_handle_segments_visit(const struct clr *clr, clr_segment_visitor *visit, void *context)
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
    return true;
}

uintptr_t clr_handle_table_at(const struct clr *clr, uintptr_t address)
{
    if (address % clr_value(clr, CLR_HANDLE_SEGMENT_SIZE))
        return 0;
    uintptr_t table = clr_member(clr, address, CLR_SEGMENT_TABLE);
    struct link first;
    return may_be_address(table) && read_first_link(clr, table, &first) ? table : 0;
}

bool clr_handle_table_visit(const struct clr *clr, uintptr_t table, clr_segment_visitor *visit,
                            void *context)
{
    struct reading reading = {.clr = clr, .visit = visit, .context = context};
    struct link first;
    return read_first_link(clr, table, &first) && visit_segments(&reading, table, first);
}
