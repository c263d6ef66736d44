/* Which memory is mapped, and which of it is resident. */
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "agent/malloc/heap.h"
#include "agent/memory/mappings.h"

enum { MAX_WRITABLE_MAPPINGS = 1 << 16 };

void *pages_take(struct malloc_heap *heap, size_t size)
{
    uintptr_t start = heap->workspace_used_to;
    if (align_chunk(size) > heap->workspace.end - start) {
        malloc_heap_fail(heap, MALLOC_TOO_LARGE);
        return NULL;
    }
    heap->workspace_used_to += align_chunk(size);
    return (void *)start;
}

static bool add_mapping(struct malloc_heap *heap, const char *line)
{
    struct mapping parsed;
    if (!mapping_parse(line, &parsed) || !parsed.is_readable || !parsed.is_writable)
        return true;
    if (parsed.kind == MAPPING_BREAK) {
        heap->break_area.start = heap->break_area.end ? heap->break_area.start : parsed.range.start;
        heap->break_area.end = parsed.range.end;
    }
    bool is_anonymous = parsed.kind == MAPPING_ANONYMOUS || parsed.kind == MAPPING_BREAK;
    if (!is_anonymous && parsed.kind != MAPPING_FILE)
        return true;
    struct writable_mapping mapping = {parsed.range.start, parsed.range.end, is_anonymous};
    struct writable_mapping *next = heap->mappings + heap->mapping_count;
    if (heap->mapping_count && next[-1].end == mapping.start &&
        next[-1].is_anonymous == mapping.is_anonymous) {
        next[-1].end = mapping.end;
        return true;
    }
    if (heap->mapping_count++ == MAX_WRITABLE_MAPPINGS)
        return malloc_heap_fail(heap, MALLOC_TOO_LARGE);
    *next = mapping;
    return true;
}

bool pages_read_mappings(struct malloc_heap *heap)
{
    heap->mappings = pages_take(heap, MAX_WRITABLE_MAPPINGS * sizeof *heap->mappings);
    int file = open("/proc/self/maps", O_RDONLY);
    bool ok = heap->mappings && (file >= 0 || malloc_heap_fail(heap, MALLOC_UNREADABLE));
    char text[4096], line[128]; /* which has room for the start of the name */
    size_t length = 0;
    for (ssize_t size = 0; ok && (size = read(file, text, sizeof text)) > 0;) {
        for (ssize_t i = 0; ok && i < size; i++) {
            if (text[i] == '\n') {
                line[length] = '\0';
                length = 0;
                ok = add_mapping(heap, line);
            } else if (length + 1 < sizeof line) {
                line[length++] = text[i];
            }
        }
    }
    if (file >= 0)
        close(file);
    return ok;
}

/* The first that ends after the address. */
static size_t find_mapping(const struct malloc_heap *heap, uintptr_t address)
{
    size_t low = 0, high = heap->mapping_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (heap->mappings[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool pages_are_mapped(const struct malloc_heap *heap, uintptr_t start, uint64_t size)
{
    uintptr_t end = start + size;
    if (end <= start)
        return false;
    for (size_t i = find_mapping(heap, start); start < end; start = heap->mappings[i++].end)
        if (i == heap->mapping_count || heap->mappings[i].start > start)
            return false;
    return true;
}

bool pages_note_resident(struct malloc_heap *heap, struct segment *segment)
{
    uint64_t size = segment->end - segment->start;
    segment->is_resident = pages_take(heap, (size >> heap->page_bits) + 1);
    return segment->is_resident &&
           (mincore((void *)segment->start, size, segment->is_resident) == 0 ||
            malloc_heap_fail(heap, MALLOC_UNREADABLE));
}

uint64_t pages_resident_bytes(const struct malloc_heap *heap, struct chunk chunk)
{
    uint64_t bytes = 0, at = chunk.start - chunk.segment->start, end = at + chunk.size;
    while (at < end) {
        uint64_t page = at >> heap->page_bits, next = (page + 1) << heap->page_bits;
        if (chunk.segment->is_resident[page] & 1)
            bytes += (next < end ? next : end) - at;
        at = next;
    }
    return bytes;
}

uintptr_t pages_next_resident(const struct malloc_heap *heap, struct page_cursor *cursor)
{
    while (cursor->rest.start < cursor->rest.end) {
        uintptr_t page = cursor->rest.start;
        if (page >= cursor->known.end) {
            uint64_t most = sizeof cursor->is_resident << heap->page_bits;
            uint64_t size = cursor->rest.end - page < most ? cursor->rest.end - page : most;
            if (mincore((void *)page, size, cursor->is_resident) != 0)
                return 0;
            cursor->known = (struct address_range){page, page + size};
        }
        cursor->rest.start += malloc_page_size(heap);
        if (cursor->is_resident[(page - cursor->known.start) >> heap->page_bits] & 1)
            return page;
    }
    return 0;
}
