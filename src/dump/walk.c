#include "dump/walk.h"

#include "agent/coreclr/snapshot/object_writer.h"
#include "base/console.h"
#include "clr/types.h"
#include "record/signals.h"

#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* After so many bytes it looks at the clock, shows progress, and lets go of the pages behind it. */
enum { STEP_SIZE = 2 << 20 };
enum { WORD = sizeof(uintptr_t), GC_MARK_BITS = 7 };
/* Classes lie one after another and are larger than this, so they rarely share an entry. */
enum { LEAST_CLASS_SIZE = 64, RECENT_COUNT = 1 << 15 };

enum pass { PASS_TRIAL, PASS_COUNT, PASS_WRITE };

struct met_class {
    struct dump_class class;
    struct usual_form shape;
    uint32_t most_elements;
    bool is_text, is_noted;
};

/* All that it takes to count an object and find the next, in one load from the cache. */
struct recent_class {
    _Alignas(32) uintptr_t key; /* the class with the GC's mark bits set; 0 in an empty entry */
    struct tally tally;         /* not yet in the walk's */
    uint32_t base_size;
    uint16_t element_size;
};

struct walker {
    struct dump_walk *heap;
    struct walk *walk;
    uintptr_t marks;
    uint64_t done_bytes;
    /* The bytes from `view_start` up to `view_end` are seen at their address + `shift`. */
    uintptr_t view_start, view_end, shift;
    uintptr_t free_class; /* once it is met */
    struct recent_class recent[RECENT_COUNT];
    uint32_t recent_numbers[RECENT_COUNT];      /* 0 for free space */
    struct met_class classes[WIRE_MAX_CLASSES]; /* by number, for a full walk */
};

/* --- Classes --- */

static void prepare_for_writing(struct walker *walker, struct met_class *met)
{
    const struct walk_hook *hook = walker->heap->hook;
    const struct method_table *record = met->class.record;
    uint32_t flags = walker->walk->request.flags, references = 0;
    met->is_text = flags & TAKE_STRINGS && class_is_string(record);
    met->is_noted = hook->meet_class && hook->meet_class(hook->context, &met->class);
    met->most_elements = record->flags & HAS_REFERENCES ? ALL_ELEMENTS : 0;
    if (!(flags & TAKE_VALUES)) {
        if (!class_element_size(record) && class_find_shape(record, &references))
            met->shape =
                walk_declare_shape(walker->walk, met->class.number, record->base_size, references);
    } else if (class_element_size(record) && !met->is_text && !met->most_elements &&
               hook->most_elements) {
        met->most_elements = hook->most_elements(hook->context, &met->class);
    }
}

/* The runtime has one such class, which unlike any other has no shared part. */
static bool is_free_space(struct walker *walker, uintptr_t address)
{
    const struct clr *clr = &walker->heap->process->clr;
    struct method_table record;
    if (!walker->free_class && clr_read(clr, address, &record, sizeof record) &&
        class_is_free_space(&record) && record.base_size == MIN_OBJECT_SIZE &&
        !clr_class_shared_part(clr, address))
        walker->free_class = address;
    return address && address == walker->free_class;
}

static void settle(struct walker *walker, size_t index)
{
    struct tally found = walker->recent[index].tally;
    uint32_t number = walker->recent_numbers[index];
    if (number) {
        walker->walk->tallies[number].count += found.count;
        walker->walk->tallies[number].bytes += found.bytes;
    } else {
        walker->heap->free_bytes += found.bytes;
    }
}

static __attribute__((noinline)) bool meet_class(struct walker *walker, size_t index,
                                                 uintptr_t address)
{
    struct walk *walk = walker->walk;
    struct recent_class entry = {
        .key = address | GC_MARK_BITS, .base_size = MIN_OBJECT_SIZE, .element_size = 1};
    uint32_t number = 0;
    if (!is_free_space(walker, address)) {
        const struct method_table *record = dump_types_prove(walker->heap->types, address);
        if (!record)
            return false;
        number = class_table_number(walk->classes, address);
        if (!number) {
            walk->state = WALK_TOO_MANY_CLASSES;
            return false;
        }
        entry.base_size = record->base_size;
        entry.element_size = (uint16_t)class_element_size(record);
        if (walk->request.flags & TAKE_FULL && !walker->classes[number].class.record) {
            walker->classes[number].class = (struct dump_class){address, number, record};
            prepare_for_writing(walker, &walker->classes[number]);
        }
    }
    settle(walker, index);
    walker->recent[index] = entry;
    walker->recent_numbers[index] = number;
    return true;
}

/* NULL unless it can be an object's first word. */
ALWAYS_INLINE struct recent_class *find_class(struct walker *walker, uintptr_t word)
{
    size_t index = word / LEAST_CLASS_SIZE % RECENT_COUNT;
    return likely(walker->recent[index].key == (word | GC_MARK_BITS)) ||
                   meet_class(walker, index, word & ~(uintptr_t)GC_MARK_BITS)
               ? &walker->recent[index]
               : NULL;
}

/* --- Objects. `place` is where one is seen --- */

struct long_array {
    struct direct_references writer;
    const struct dump_process *process;
    uintptr_t address;
    uint64_t released_size;
};

ALWAYS_INLINE bool write_and_release(void *context, uint64_t offset)
{
    struct long_array *array = context;
    if (unlikely(offset >= array->released_size + STEP_SIZE)) {
        dump_release(array->process, array->address + array->released_size, STEP_SIZE);
        array->released_size += STEP_SIZE;
    }
    return write_reference(&array->writer, offset);
}

static __attribute__((noinline)) void write_any(const struct walker *walker,
                                                const struct met_class *met, uintptr_t address,
                                                uintptr_t place, uint32_t length)
{
    struct walk *walk = walker->walk;
    const struct method_table *record = met->class.record;
    uint64_t size = class_instance_size(record, length);
    if (met->is_text) {
        walk_add_string(walk, met->class.number, address, reported_size(size),
                        pointer_to(place + STRING_CHARS_OFFSET), length);
        return;
    }
    struct object_cursor cursor =
        walk_begin_object(walk, met->class.number, address, reported_size(size));
    if (walk->request.flags & TAKE_VALUES)
        walk_add_values(walk, &cursor, pointer_to(place),
                        class_value_span(record, size, length, met->most_elements,
                                         record->flags & HAS_REFERENCES));
    if (size <= STEP_SIZE || !walker->heap->process->release) {
        object_end_with_references(walk, cursor, record, place, size);
        return;
    }
    struct long_array array = {{walk, place, cursor}, walker->heap->process, address, 0};
    class_visit_references(record, size, write_and_release, &array);
    walk_end_object(walk, &array.writer.cursor);
}

ALWAYS_INLINE void write_object(struct walker *walker, const struct met_class *met,
                                uintptr_t address, uintptr_t place, uint32_t length)
{
    struct walk *walk = walker->walk;
    const struct walk_hook *hook = walker->heap->hook;
    if (unlikely(met->is_noted))
        hook->note_object(hook->context, &met->class, address, pointer_to(place));
    if (!met->shape.head) {
        write_any(walker, met, address, place, length);
        return;
    }
    uint8_t *at = walk_put_usual_head(walk_room_for_usual(walk, address), met->shape);
    walk_end_usual(walk, walk_put_references_from(at, met->shape, pointer_to(place), address),
                   address + met->class.record->base_size);
}

/* The objects that start before `stop`, as far as they are whole and in view. Returns where the
 * next one starts. */
ALWAYS_INLINE uintptr_t pass_objects(struct walker *walker, uintptr_t address, uintptr_t stop,
                                     enum pass pass)
{
    uintptr_t end = walker->view_end, shift = walker->shift, words = 0;
    while (address < stop && end - address >= MIN_OBJECT_SIZE) {
        uintptr_t place = address + shift, word = word_at(place);
        struct recent_class *class = find_class(walker, word);
        prefetch_objects_after(place);
        if (unlikely(!class))
            break;
        uint32_t length = object_element_count(place);
        uint64_t size = class->base_size + (uint64_t) class->element_size * length;
        if (unlikely(object_stride(size) > end - address))
            break;
        uint32_t number = pass == PASS_WRITE ? walker->recent_numbers[class - walker->recent] : 0;
        if (number)
            write_object(walker, &walker->classes[number], address, place, length);
        if (pass != PASS_TRIAL) {
            class->tally.count++;
            class->tally.bytes += reported_size(size);
        }
        words |= word;
        address += object_stride(size);
    }
    walker->marks |= words & GC_MARK_BITS;
    return address;
}

/* --- Ranges --- */

static bool may_go_on(const struct walker *walker)
{
    return walker->walk->state == WALK_OK && !signals_want_stop() &&
           !(walker->heap->is_live && losses_have_objects(walker->heap->losses));
}

/* The same up to the end of the view. */
static uintptr_t pass_view(struct walker *walker, uintptr_t address, enum pass pass)
{
    struct dump_walk *heap = walker->heap;
    for (uintptr_t stop = address; address >= stop && address < walker->view_end;) {
        uintptr_t start = address;
        stop = walker->view_end - address > STEP_SIZE ? address + STEP_SIZE : walker->view_end;
        address = pass == PASS_WRITE   ? pass_objects(walker, address, stop, PASS_WRITE)
                  : pass == PASS_COUNT ? pass_objects(walker, address, stop, PASS_COUNT)
                                       : pass_objects(walker, address, stop, PASS_TRIAL);
        dump_release(heap->process, start, address - start);
        if (!heap->is_live)
            console_progress("reading objects", walker->done_bytes + address - walker->view_start,
                             heap->losses->heap_bytes);
        if (walker->walk->state != WALK_OK || !walk_may_go_on(walker->walk) || !may_go_on(walker))
            break;
    }
    return address;
}

static void open_view(struct walker *walker, const struct generation_range *range)
{
    const struct dump_process *process = walker->heap->process;
    size_t size = dump_readable_size(process, range->start, range->size) / WORD * WORD;
    const void *view = size ? clr_view(&process->clr, range->start, size) : NULL;
    walker->view_start = range->start;
    walker->view_end = range->start + (view ? size : 0);
    walker->shift = (uintptr_t)view - range->start;
}

/* The GC hands memory out cleared, and the class is written last. Returns where the first object
 * after such zeros starts, or the view's end; else `address`. */
static uintptr_t skip_half_made(struct walker *walker, uintptr_t address)
{
    uintptr_t at = address, end = walker->view_end;
    while (at < end && !word_at(at + walker->shift))
        at += WORD;
    if (at == address || at == end || find_class(walker, word_at(at + walker->shift)))
        return at;
    /* That may have been the next object's header. */
    at += WORD;
    return at == end || find_class(walker, word_at(at + walker->shift)) ? at : address;
}

static enum loss_cause explain_stop(struct walker *walker, uintptr_t address, uintptr_t end)
{
    const struct dump_walk *heap = walker->heap;
    if (walker->view_end - address >= MIN_OBJECT_SIZE) {
        uintptr_t class = word_at(address + walker->shift) & ~(uintptr_t)GC_MARK_BITS;
        if (!find_class(walker, class)) {
            /* A word that leads to no mapping at all is just damaged. */
            const struct dump_mapping *mapping = dump_mapping_at(heap->process, class);
            if (mapping && mapping->gap == GAP_CUT_OFF)
                return LOST_CUT_OFF;
            /* A dead object that is yet to be swept can outlast its class. */
            return heap->is_in_background_gc ? LOST_SWEEPING : LOST_DAMAGED;
        }
    }
    return walker->view_end < end ? loss_of_gap(dump_gap_at(heap->process, walker->view_end))
                                  : LOST_DAMAGED;
}

static bool is_allocated_in(const struct generation_range *range)
{
    return range->generation != 1 && range->generation != 2;
}

static void walk_range(struct walker *walker, const struct generation_range *range)
{
    uint64_t *lost = walker->heap->losses->bytes;
    uintptr_t address = range->start, end = range->start + range->size;
    bool is_full = walker->walk->request.flags & TAKE_FULL;
    if (is_full)
        object_set_place(walker->walk, range->generation);
    while ((address = pass_view(walker, address, is_full ? PASS_WRITE : PASS_COUNT)) < end &&
           may_go_on(walker)) {
        uintptr_t next = is_allocated_in(range) ? skip_half_made(walker, address) : address;
        if (next == address) {
            lost[explain_stop(walker, address, end)] += end - address;
            return;
        }
        lost[LOST_HALF_MADE] += next - address;
        address = next;
    }
}

/* A collection writes its plans over dead objects, and copies live ones over those. So a region
 * counts only if it still leads from its start exactly to its end. */
static void count_if_untouched(struct walker *walker, const struct generation_range *range)
{
    if (pass_view(walker, range->start, PASS_TRIAL) == range->start + range->size)
        pass_view(walker, range->start, PASS_COUNT);
    else
        walker->heap->losses->bytes[LOST_MOVING] += range->size;
}

bool dump_walk_ranges(struct dump_walk *heap, const struct object_ranges *ranges,
                      struct error *error)
{
    struct walk *walk = heap->walk;
    struct walker *walker = agent_map(sizeof *walker);
    if (!walker)
        return error_no_memory(error);
    walker->heap = heap;
    walker->walk = walk;
    heap->free_bytes = ranges->unused_bytes;
    /* A half-made object ends the walk of a live process, so the sooner it is met the better. */
    for (int is_late = 0; is_late < 2; is_late++) {
        for (uint32_t i = 0; i < ranges->count && may_go_on(walker); i++) {
            const struct generation_range *range = &ranges->items[i];
            if (is_late != (heap->is_live && !is_allocated_in(range)))
                continue;
            open_view(walker, range);
            (heap->losses->is_moving ? count_if_untouched : walk_range)(walker, range);
            walker->done_bytes += range->size;
        }
    }
    if (heap->hook->end_walk)
        heap->hook->end_walk(heap->hook->context);
    for (size_t index = 0; index < RECENT_COUNT; index++)
        settle(walker, index);
    heap->has_marks = walker->marks != 0;
    agent_unmap(walker, sizeof *walker);
    console_progress_end();
    return signals_check(error);
}
