#include "dump/code_ranges.h"

#include "clr/types.h"

/* --- The map: five levels of tables, which end in a list of the ranges in each 128 KiB --- */

enum { LEVEL_COUNT = 5, LEVEL_BITS = 8, CHUNK_BITS = 17, MAX_FRAGMENTS = 256, MAX_SEARCHES = 16 };
/* In all, as in damaged memory each variable that is tried may lead into a cycle. */
enum { MAX_READ_FRAGMENTS = 1 << 24 };

/* It has a module or a code heap; a range of stubs has neither. */
struct range {
    uintptr_t start, end, module, code_heap;
};

/* The lowest bit says that it may be unloaded. */
static uintptr_t untagged(uintptr_t pointer)
{
    return pointer & ~(uintptr_t)1;
}

static uintptr_t index_at_level(uintptr_t address, unsigned level)
{
    return (address >> (CHUNK_BITS + level * LEVEL_BITS)) % (1U << LEVEL_BITS);
}

static bool find_in_map(struct code_ranges *ranges, uintptr_t map, uintptr_t address,
                        struct range *range)
{
    const struct clr *clr = ranges->runtime->clr;
    uintptr_t at = map;
    for (unsigned level = LEVEL_COUNT; level-- > 0 && may_be_address(at);)
        at = untagged(clr_element(clr, at, index_at_level(address, level)));
    struct {
        uintptr_t next, start, end, range;
    } fragment;
    for (int i = 0; i < MAX_FRAGMENTS && may_be_address(at); i++, at = untagged(fragment.next)) {
        if (++ranges->fragment_count > MAX_READ_FRAGMENTS ||
            !CLR_MEMBERS(clr, at, &fragment, CLR_FRAGMENT_NEXT, CLR_FRAGMENT_START,
                         CLR_FRAGMENT_END, CLR_FRAGMENT_RANGE))
            return false;
        if (address >= fragment.start && address < fragment.end)
            return CLR_MEMBERS(clr, fragment.range, range, CLR_RANGE_START, CLR_RANGE_END,
                               CLR_RANGE_MODULE, CLR_RANGE_CODE_HEAP) &&
                   range->start == fragment.start && range->end == fragment.end;
    }
    return false;
}

/* Where no descriptor tells, the map is the variable that leads to a range around the address. */
static bool find_range(struct code_ranges *ranges, uintptr_t address, struct range *range)
{
    const struct clr *clr = ranges->runtime->clr;
    if (!clr_knows(clr->layout, PART_CODE))
        return false;
    if (clr_has(clr, CLR_CODE_RANGES))
        ranges->map = clr_value(clr, CLR_CODE_RANGES);
    if (ranges->map)
        return find_in_map(ranges, ranges->map, address, range);
    if (ranges->search_count == MAX_SEARCHES)
        return false;
    ranges->search_count++;
    struct dump_range data = ranges->runtime->data;
    for (size_t offset = 0; offset < data.size && !ranges->map; offset += sizeof(uintptr_t)) {
        uintptr_t candidate = (data.start + offset) & ~(sizeof(uintptr_t) - 1);
        if (find_in_map(ranges, candidate, address, range))
            ranges->map = candidate;
    }
    return ranges->map != 0;
}

/* --- Code that was compiled at run time ---
 *
 * A heap's map has four bits for each 32 bytes: 0, or 1 + where a method starts in them / 4. Eight
 * make a unit, the first in its highest bits. Since .NET 10, a unit that lies wholly inside a
 * method holds that method's start instead, and says so by a last nibble of 9 or more. */

enum { BUCKET_SIZE = 32, UNIT_BUCKETS = 8, CODE_ALIGNMENT = 4, FIRST_START_NIBBLE = 9 };
enum { NIBBLE_BITS = 4, NIBBLE_MASK = 0xf, UNITS_BACK = 64 };

/* The last start up to `offset`, within 16 KiB. Both count from the map's origin. */
static bool find_start(const struct clr *clr, uintptr_t map, uintptr_t offset, uintptr_t *start)
{
    uintptr_t bucket = offset / BUCKET_SIZE, own_unit = bucket / UNIT_BUCKETS;
    for (uintptr_t first = own_unit > UNITS_BACK ? (own_unit - UNITS_BACK) * UNIT_BUCKETS : 0;;
         bucket--) {
        uint32_t unit;
        if (!clr_read(clr, map + bucket / UNIT_BUCKETS * sizeof unit, &unit, sizeof unit))
            return false;
        uintptr_t last = unit & NIBBLE_MASK;
        if (last >= FIRST_START_NIBBLE) {
            *start = unit - last + (last - FIRST_START_NIBBLE) * CODE_ALIGNMENT;
            return *start <= offset;
        }
        uintptr_t shift = (UNIT_BUCKETS - 1 - bucket % UNIT_BUCKETS) * NIBBLE_BITS;
        uintptr_t nibble = unit >> shift & NIBBLE_MASK;
        *start = bucket * BUCKET_SIZE + (nibble - 1) * CODE_ALIGNMENT;
        if (nibble && *start <= offset)
            return true;
        if (bucket == first)
            return false;
    }
}

static uintptr_t method_in_heap(const struct clr *clr, uintptr_t code_heap, uintptr_t address,
                                bool is_start)
{
    struct {
        uintptr_t start, end, origin, map;
    } heap;
    uintptr_t start = 0;
    if (!CLR_MEMBERS(clr, code_heap, &heap, CLR_CODE_HEAP_START, CLR_CODE_HEAP_END,
                     CLR_CODE_HEAP_MAP_ORIGIN, CLR_CODE_HEAP_MAP) ||
        address < heap.start || address >= heap.end || heap.origin > heap.start ||
        !find_start(clr, heap.map, address - heap.origin, &start) ||
        (is_start && heap.origin + start != address))
        return 0;
    /* Before a stub, this word is a small number. */
    uintptr_t header = clr_word(clr, heap.origin + start - sizeof(uintptr_t));
    return header > UINT16_MAX ? clr_member(clr, header, CLR_CODE_HEADER_METHOD) : 0;
}

/* --- ReadyToRun code, whose methods are in a hash table once they have been called --- */

enum { MODULE_SEARCH_SIZE = 2048, RECORD_SEARCH_SIZE = 1024 };
/* Of one table, and of all that one snapshot looks through. */
enum { MAX_BUCKETS = 1 << 18, MAX_SCANNED_BUCKETS = 1 << 27 };

/* The modules of a composite image have one record in common. */
static uintptr_t image_code_of(const struct clr *clr, uintptr_t module)
{
    struct clr_offsets offsets = clr_candidates(clr, CLR_MODULE_IMAGE_CODE, MODULE_SEARCH_SIZE);
    for (size_t offset = offsets.first; offset < offsets.end; offset += sizeof(uintptr_t)) {
        uintptr_t record = clr_word(clr, module + offset);
        if (!may_be_address(record) || clr_member(clr, record, CLR_IMAGE_CODE_MODULE) != module)
            continue;
        uintptr_t whole = clr_member(clr, record, CLR_IMAGE_CODE_WHOLE);
        if (may_be_address(whole) && clr_member(clr, whole, CLR_IMAGE_CODE_WHOLE) == whole)
            return whole;
    }
    return 0;
}

struct entry_point {
    uintptr_t address, method;
};

/* The last one up to `address`. The table's first bucket only holds the number of the others. A
 * value is half a pointer, as its highest bit is a flag. */
static struct entry_point find_in_table(struct code_ranges *ranges, uintptr_t table,
                                        uintptr_t address)
{
    const struct clr *clr = ranges->runtime->clr;
    struct entry_point last = {0};
    uintptr_t start = clr_member(clr, table, CLR_HASH_MAP_BUCKETS);
    uintptr_t count = may_be_address(start) ? clr_word(clr, start) : 0;
    if (!count || count > MAX_BUCKETS || ranges->scanned_count > MAX_SCANNED_BUCKETS)
        return last;
    size_t size = clr_value(clr, CLR_HASH_BUCKET_SIZE);
    size_t values = clr_value(clr, CLR_HASH_BUCKET_VALUES) / sizeof(uintptr_t);
    const uintptr_t *bucket = clr_view(clr, start + size, count * size);
    ranges->scanned_count += count;
    for (; bucket && count--; bucket += size / sizeof *bucket)
        for (size_t slot = 0; slot < values; slot++)
            if (bucket[slot] <= address && bucket[slot] > last.address)
                last = (struct entry_point){bucket[slot], bucket[values + slot] << 1};
    return last;
}

/* Code that has run follows its own method's entry point, before any other. The runtime steps back
 * through the image's list of functions to find that, but most dumps lack this list. */
static uintptr_t method_in_image(struct code_ranges *ranges, const struct range *range,
                                 uintptr_t address, bool is_start)
{
    const struct clr *clr = ranges->runtime->clr;
    uintptr_t record = image_code_of(clr, range->module);
    struct clr_offsets offsets =
        ranges->entry_points ? (struct clr_offsets){ranges->entry_points, ranges->entry_points + 1}
                             : clr_candidates(clr, CLR_IMAGE_CODE_ENTRY_POINTS, RECORD_SEARCH_SIZE);
    for (size_t at = offsets.first; record && at < offsets.end; at += sizeof(uintptr_t)) {
        struct entry_point found = find_in_table(ranges, record + at, address);
        if (found.address < range->start || !may_be_address(found.method) ||
            !clr_method_class(clr, found.method))
            continue;
        ranges->entry_points = at;
        return !is_start || found.address == address ? found.method : 0;
    }
    return 0;
}

static uintptr_t find_method(struct code_ranges *ranges, uintptr_t address, bool is_start)
{
    struct range range;
    if (!find_range(ranges, address, &range))
        return 0;
    if (range.code_heap)
        return method_in_heap(ranges->runtime->clr, range.code_heap, address, is_start);
    return range.module ? method_in_image(ranges, &range, address, is_start) : 0;
}

uintptr_t code_ranges_method_starting_at(struct code_ranges *ranges, uintptr_t address)
{
    return find_method(ranges, address, true);
}

uintptr_t code_ranges_method_around(struct code_ranges *ranges, uintptr_t address)
{
    return find_method(ranges, address, false);
}

uintptr_t code_ranges_image_around(struct code_ranges *ranges, uintptr_t address)
{
    struct range range;
    return find_range(ranges, address, &range) && range.module ? range.start : 0;
}
