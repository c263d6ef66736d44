#include "agent/coreclr/snapshot/gc_regions.h"

#include <link.h>

#include "agent/coreclr/host/object_layout.h"
#include "agent/coreclr/host/profiler.h"
#include "agent/peek.h"

enum { FIRST_KNOWN_VERSION = 9, LAST_KNOWN_VERSION = 11 };
enum { TABLE_VERSION = 2, GENERATION_COUNT = 5, MAX_GENERATION_SIZE = 1024, MAX_HEAPS = 1024 };
/* Of the offsets that the table gives for a heap's fields. */
enum { GENERATIONS_FIELD = 18 };
enum { REGION_IS_FROZEN = 0x1, REGION_IS_LARGE = 0x8, REGION_IS_PINNED = 0x200 };

/* The runtime changes the major version with any change to these structures. */
struct debugger_table {
    uint8_t major_version, minor_version;
    uint64_t generation_size, generation_count;
    uintptr_t unused_1[3];
    uintptr_t generations; /* of Workstation GC */
    uintptr_t unused_2[15];
    uintptr_t heap_count, heaps; /* of Server GC */
    uintptr_t unused_3[6];
    uintptr_t heap_fields, generation_fields;
};

/* Their offsets; -1 for one that this GC lacks. */
struct generation_fields {
    int32_t allocation_context, first_region, allocation_start;
};

struct region {
    uintptr_t allocated, committed, reserved, used, start;
    uint64_t flags;
    const struct region *next;
};

static uintptr_t list_of(const struct gc_regions *regions, uintptr_t heap, int generation)
{
    return heap + regions->first_list + (uint64_t)generation * regions->generation_size;
}

/* --- Finding them, trusting no address, by what no collection changes --- */

struct search {
    struct peeker peeker;
    uintptr_t runtime_address;
    struct gc_regions found;
};

static bool read_table(struct peeker *peeker, const struct debugger_table *table,
                       struct gc_regions *regions)
{
    struct generation_fields fields;
    /* Only a GC without regions has an allocation start. */
    if (!peek(peeker, table->generation_fields, &fields, sizeof fields) ||
        fields.allocation_start != -1 || (uint64_t)fields.first_region >= table->generation_size)
        return false;
    *regions =
        (struct gc_regions){.generation_size = table->generation_size,
                            .first_list = table->generations + (uint64_t)fields.first_region};
    if (table->generations)
        return true;

    uint32_t offset = 0, heap_count = 0;
    if (!peek(peeker, table->heap_fields + GENERATIONS_FIELD * sizeof offset, &offset,
              sizeof offset) ||
        !peek(peeker, table->heap_count, &heap_count, sizeof heap_count) || !heap_count ||
        heap_count > MAX_HEAPS)
        return false;
    regions->first_list += offset;
    regions->heap_count = pointer_to(table->heap_count);
    regions->heaps = pointer_to(table->heaps);
    return true;
}

static void search_data(struct search *search, uintptr_t start, uintptr_t end)
{
    for (start = (start + 7) & ~(uintptr_t)7; start + sizeof(struct debugger_table) <= end;
         start += sizeof(uintptr_t)) {
        const struct debugger_table *table = pointer_to(start);
        struct gc_regions regions;
        if (table->generation_count == GENERATION_COUNT && table->major_version == TABLE_VERSION &&
            table->generation_size <= MAX_GENERATION_SIZE &&
            read_table(&search->peeker, table, &regions)) {
            search->found = regions;
            return;
        }
    }
}

static int search_module(struct dl_phdr_info *module, size_t size, void *context)
{
    (void)size;
    struct search *search = context;
    const ElfW(Phdr) *first = module->dlpi_phdr, *end = first + module->dlpi_phnum;
    bool is_runtime = false;
    for (const ElfW(Phdr) *segment = first; segment < end; segment++)
        is_runtime |=
            segment->p_type == PT_LOAD &&
            search->runtime_address - module->dlpi_addr - segment->p_vaddr < segment->p_memsz;
    /* The table has no initial value, so it lies past what the file fills. */
    for (const ElfW(Phdr) *segment = first; is_runtime && segment < end; segment++) {
        uintptr_t start = module->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_W))
            search_data(search, start + segment->p_filesz, start + segment->p_memsz);
    }
    return is_runtime;
}

void gc_regions_find(struct gc_regions *regions, const struct profiler *profiler)
{
    struct search search = {.runtime_address = (uintptr_t)profiler->info->methods};
    if (!regions->first_list && profiler->major_version >= FIRST_KNOWN_VERSION &&
        profiler->major_version <= LAST_KNOWN_VERSION && peeker_open(&search.peeker)) {
        dl_iterate_phdr(search_module, &search);
        peeker_close(&search.peeker);
        *regions = search.found;
    }
}

/* --- Listing them, while the world is stopped --- */

static bool has_first_regions(struct peeker *peeker, const struct gc_regions *regions,
                              uintptr_t heap)
{
    static const uint64_t kinds[GENERATION_COUNT] = {0, 0, 0, REGION_IS_LARGE, REGION_IS_PINNED};
    for (int generation = 0; generation < GENERATION_COUNT; generation++) {
        struct region region;
        if (!peek(peeker, peek_word(peeker, list_of(regions, heap, generation)), &region,
                  sizeof region) ||
            !region.start || region.start > region.allocated ||
            region.allocated > region.reserved ||
            (region.flags & (REGION_IS_LARGE | REGION_IS_PINNED)) != kinds[generation])
            return false;
    }
    return true;
}

/* Only now can this be asked: a collection takes the lists apart. */
static bool are_lists_of_regions(const struct gc_regions *regions)
{
    struct peeker peeker;
    if (!regions->first_list || !peeker_open(&peeker))
        return false;
    uintptr_t first_heap =
        regions->heaps ? peek_word(&peeker, peek_word(&peeker, (uintptr_t)regions->heaps)) : 0;
    bool are_lists = has_first_regions(&peeker, regions, first_heap);
    peeker_close(&peeker);
    return are_lists;
}

static bool api_agrees(struct com_object *info, const struct generation_range *range)
{
    struct generation_range told = {.generation = -1};
    /* For a frozen object it gives the generation together with an error. */
    COM_CALL(info, INFO_GET_OBJECT_GENERATION, range->start, &told);
    return told.generation == range->generation &&
           (told.generation == GENERATION_FROZEN ||
            (told.start == range->start && told.size == range->size));
}

bool gc_regions_list(const struct gc_regions *regions, struct com_object *info,
                     struct generation_range *ranges, uint32_t capacity, uint32_t *count)
{
    *count = 0;
    if (!are_lists_of_regions(regions))
        return false;
    int list_count = (regions->heaps ? *regions->heap_count : 1) * GENERATION_COUNT;
    for (int list = 0; list < list_count; list++) {
        int generation = list % GENERATION_COUNT;
        uintptr_t heap = regions->heaps ? (*regions->heaps)[list / GENERATION_COUNT] : 0;
        for (const struct region *region = pointer_to(word_at(list_of(regions, heap, generation)));
             region; region = region->next) {
            struct generation_range range = {
                .generation = region->flags & REGION_IS_FROZEN ? GENERATION_FROZEN : generation,
                .start = region->start,
                .size = region->allocated - region->start};
            if (!range.size)
                continue;
            if (*count == capacity || !api_agrees(info, &range))
                return false;
            ranges[(*count)++] = range;
        }
    }
    return true;
}
