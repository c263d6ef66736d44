#include "dump/code_ranges.h"

#include "clr/types.h"

/* --- The map: five levels of tables, which end in a list of the ranges in each 128 KiB --- */

enum { LEVEL_COUNT = 5, LEVEL_BITS = 8, CHUNK_BITS = 17, MAX_FRAGMENTS = 256, MAX_SEARCHES = 16 };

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

static bool find_in_map(const struct clr *clr, uintptr_t map, uintptr_t address,
                        struct range *range)
{
    uintptr_t at = map;
    for (unsigned level = LEVEL_COUNT; level-- > 0 && may_be_address(at);)
        at = untagged(clr_element(clr, at, index_at_level(address, level)));
    struct {
        uintptr_t next, start, end, range;
    } fragment;
    for (int i = 0; i < MAX_FRAGMENTS && may_be_address(at); i++, at = untagged(fragment.next)) {
        if (!CLR_MEMBERS(clr, at, &fragment, CLR_FRAGMENT_NEXT, CLR_FRAGMENT_START,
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
        return find_in_map(clr, ranges->map, address, range);
    if (ranges->search_count == MAX_SEARCHES)
        return false;
    ranges->search_count++;
    struct dump_range data = ranges->runtime->data;
    for (size_t offset = 0; offset < data.size && !ranges->map; offset += sizeof(uintptr_t)) {
        uintptr_t candidate = (data.start + offset) & ~(sizeof(uintptr_t) - 1);
        if (find_in_map(clr, candidate, address, range))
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
enum { NIBBLE_BITS = 4, NIBBLE_MASK = 0xf };

/* The last start up to `offset`, as far back as the unit before. Both count from the map's origin.
 */
static bool find_start(const struct clr *clr, uintptr_t map, uintptr_t offset, uintptr_t *start)
{
    uintptr_t bucket = offset / BUCKET_SIZE, own_unit = bucket / UNIT_BUCKETS;
    for (uintptr_t first = own_unit ? (own_unit - 1) * UNIT_BUCKETS : 0;; bucket--) {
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

enum { MODULE_SEARCH_SIZE = 2048, RECORD_SEARCH_SIZE = 1024, BUCKET_SLOTS = 4, MAX_PROBES = 64 };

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

/* The first bucket only holds the number of the others. A value is half a pointer, as its highest
 * bit is a flag. */
static uintptr_t look_up(const struct clr *clr, uintptr_t table, uintptr_t key)
{
    uintptr_t buckets = clr_member(clr, table, CLR_HASH_MAP_BUCKETS);
    uintptr_t count = may_be_address(buckets) ? clr_word(clr, buckets) : 0;
    if (count < 2 || count > INT32_MAX)
        return 0;
    uint32_t hash = (uint32_t)(key >> 2);
    uint32_t step = 1 + ((uint32_t)(key >> 5) + 1) % (uint32_t)(count - 1);
    for (int probe = 0; probe < MAX_PROBES; probe++, hash += step) {
        uintptr_t bucket = buckets + (1 + hash % count) * clr_value(clr, CLR_HASH_BUCKET_SIZE);
        uintptr_t keys[BUCKET_SLOTS];
        if (!clr_read(clr, bucket, keys, sizeof keys))
            return 0;
        for (size_t slot = 0; slot < BUCKET_SLOTS; slot++)
            if (keys[slot] == key)
                return clr_element(clr, bucket + clr_value(clr, CLR_HASH_BUCKET_VALUES), slot) << 1;
    }
    return 0;
}

static uintptr_t method_of_entry_point(struct code_ranges *ranges, uintptr_t record,
                                       uintptr_t address)
{
    const struct clr *clr = ranges->runtime->clr;
    if (ranges->entry_points)
        return look_up(clr, record + ranges->entry_points, address);
    struct clr_offsets offsets =
        clr_candidates(clr, CLR_IMAGE_CODE_ENTRY_POINTS, RECORD_SEARCH_SIZE);
    for (size_t offset = offsets.first; offset < offsets.end; offset += sizeof(uintptr_t)) {
        uintptr_t method = look_up(clr, record + offset, address);
        if (may_be_address(method) && clr_method_class(clr, method)) {
            ranges->entry_points = offset;
            return method;
        }
    }
    return 0;
}

/* The image lists its functions in order, for unwinding. Each entry has its start, from that of the
 * image, and one more number on arm64 or two on x86-64. */
static uintptr_t function_start(const struct dump_runtime *runtime, uintptr_t record,
                                uintptr_t image, uintptr_t address)
{
    const struct clr *clr = runtime->clr;
    size_t entry_size = (runtime->process->machine == DUMP_ARM64 ? 2 : 3) * sizeof(uint32_t);
    uintptr_t entries = clr_member(clr, record, CLR_IMAGE_CODE_FUNCTIONS), found = 0;
    for (uintptr_t low = 0, high = clr_member(clr, record, CLR_IMAGE_CODE_FUNCTION_COUNT);
         low < high;) {
        uintptr_t middle = low + (high - low) / 2;
        uint32_t start;
        if (!clr_read(clr, entries + middle * entry_size, &start, sizeof start))
            return 0;
        if (start <= address - image) {
            found = image + start;
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return found;
}

static uintptr_t find_method(struct code_ranges *ranges, uintptr_t address, bool is_start)
{
    const struct clr *clr = ranges->runtime->clr;
    struct range range;
    if (!find_range(ranges, address, &range))
        return 0;
    if (range.code_heap)
        return method_in_heap(clr, range.code_heap, address, is_start);
    uintptr_t record = range.module ? image_code_of(clr, range.module) : 0;
    if (record && !is_start)
        address = function_start(ranges->runtime, record, range.start, address);
    return record && address ? method_of_entry_point(ranges, record, address) : 0;
}

uintptr_t code_ranges_method_starting_at(struct code_ranges *ranges, uintptr_t address)
{
    return find_method(ranges, address, true);
}

uintptr_t code_ranges_method_around(struct code_ranges *ranges, uintptr_t address)
{
    return find_method(ranges, address, false);
}
