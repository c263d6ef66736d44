#include "record/lines/line_choice.h"

#include <stdlib.h>
#include <string.h>

/* The search takes the square of this. */
enum { MAX_STATEMENTS = 8192 };
/* And that for each separate stretch of the paths between a frame's neighbours. */
enum { MAX_STRETCHES = 64 };

struct method {
    struct il_code code;
    const struct sequence_points *points;
    const struct il_place *place;
};

/* IL from `start` up to `end`. */
struct stretch {
    uint32_t start, end;
};

struct verdict {
    bool has_calls, is_torn;
    struct source_line source;
};

static void add_line(struct verdict *verdict, struct source_line source)
{
    verdict->is_torn |= verdict->has_calls && (verdict->source.line != source.line ||
                                               verdict->source.document != source.document);
    verdict->has_calls = true;
    verdict->source = source;
}

/* The first at or after `offset`, or else the end of the code. */
static uint32_t next_mapped(const struct method *method, uint32_t offset)
{
    size_t low = 0, high = method->place->mapped_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (method->place->mapped[middle] < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low < method->place->mapped_count ? method->place->mapped[low] : method->code.size;
}

static struct stretch statement_at(const struct method *method, size_t index)
{
    const struct sequence_points *points = method->points;
    return (struct stretch){points->items[index].offset, index + 1 < points->count
                                                             ? points->items[index + 1].offset
                                                             : method->code.size};
}

static bool is_mapped(const struct method *method, struct stretch stretch)
{
    return next_mapped(method, stretch.start) < stretch.end;
}

static bool is_call(struct il_instruction instruction)
{
    return instruction.effect == IL_CALLS || instruction.effect == IL_CONSTRUCTS;
}

/* What a stretch of IL holds. */
struct contents {
    uint32_t calls_end; /* where its last call ends, or 0 */
    struct il_instruction last, before_last;
};

static struct contents read_stretch(const struct method *method, struct stretch stretch)
{
    struct contents contents = {0};
    for (uint32_t at = stretch.start; at < stretch.end;) {
        struct il_instruction instruction = il_instruction_at(method->code, at);
        if (!instruction.size)
            break;
        at += instruction.size;
        contents = (struct contents){is_call(instruction) ? at : contents.calls_end, instruction,
                                     contents.last};
    }
    return contents;
}

/* Whether the stretch loads the local for the last time, and before anything that a call must not
 * be moved past. */
static bool uses_up(const struct method *method, struct stretch stretch, uint16_t local)
{
    bool is_loaded = false;
    for (uint32_t at = stretch.start; is_loaded || at < stretch.end;) {
        struct il_instruction next = il_instruction_at(method->code, at);
        bool is_load = next.effect == IL_LOADS_LOCAL && next.local == local;
        if (!next.size || (next.effect == IL_STORES_LOCAL && next.local == local))
            break;
        if (is_loaded ? is_load : is_call(next) || next.effect == IL_LOADS_FIELD)
            return false;
        is_loaded |= is_load;
        at += next.size;
    }
    return is_loaded;
}

/* The optimiser moves a value that is used once into the statement that uses it. That leaves the
 * statement which made it out of the map, unless the rest of an inlined method stays there. */
static bool may_have_moved(const struct method *method, struct stretch maker, struct stretch user)
{
    const struct contents made = read_stretch(method, maker);
    if (!is_mapped(method, maker))
        return made.last.effect == IL_STORES_LOCAL || made.last.effect == IL_CONSTRUCTS;
    return made.last.effect == IL_STORES_LOCAL && made.before_last.effect == IL_CALLS &&
           uses_up(method, user, made.last.local);
}

static struct stretch widen_over_moves(const struct method *method, struct stretch stretch)
{
    for (size_t i = method->points->count; i-- > 0;) {
        const struct stretch maker = {method->points->items[i].offset, stretch.start};
        if (maker.start >= maker.end)
            continue;
        if (!may_have_moved(method, maker, stretch))
            break;
        stretch.start = maker.start;
    }
    return stretch;
}

/* It also keeps only one of two branches' equal statements. */
static void add_twins(const struct method *method, uint32_t start, uint32_t size,
                      struct verdict *verdict)
{
    const uint8_t *bytes = method->code.bytes;
    for (size_t i = 0; i < method->points->count; i++) {
        struct stretch other = statement_at(method, i);
        if ((uint64_t)other.start + size <= method->code.size && !is_mapped(method, other) &&
            memcmp(bytes + start, bytes + other.start, size) == 0)
            add_line(verdict, method->points->items[i].source);
    }
}

static void add_calls(const struct method *method, struct stretch stretch, struct verdict *verdict)
{
    uint32_t first = method->points->items[0].offset;
    const struct stretch lead = {stretch.start, first < stretch.end ? first : stretch.end};
    if (read_stretch(method, lead).calls_end)
        add_line(verdict, (struct source_line){0});
    for (size_t i = 0; i < method->points->count && !verdict->is_torn; i++) {
        struct stretch statement = statement_at(method, i), part = statement;
        part.start = part.start > stretch.start ? part.start : stretch.start;
        part.end = part.end < stretch.end ? part.end : stretch.end;
        uint32_t calls_end = read_stretch(method, part).calls_end;
        if (!calls_end)
            continue;
        add_line(verdict, method->points->items[i].source);
        add_twins(method, statement.start, calls_end - statement.start, verdict);
    }
}

static void add_entry(const struct method *method, uint32_t offset, struct verdict *verdict)
{
    const struct stretch entry = {offset, next_mapped(method, offset + 1)};
    add_calls(method, widen_over_moves(method, entry), verdict);
}

/* The targets of a jump table are not in the machine code. So a case without an entry may share
 * the frame's code unseen. False if there are too many. */
static bool find_unmapped_cases(const struct method *method, struct il_offsets *cases)
{
    const struct il_code code = method->code;
    for (uint32_t at = 0, size; (size = il_instruction_at(code, at).size); at += size) {
        const struct il_exits exits = il_exits_at(code, at);
        for (uint32_t i = 0; exits.jump_count > 1 && i < exits.count; i++) {
            uint32_t target = il_exit(code, &exits, i);
            if (next_mapped(method, target) != target && !il_offsets_add(cases, target))
                return false;
        }
    }
    return true;
}

/* False if the paths between the frame's neighbours are not known. */
static bool add_paths(const struct method *method, struct verdict *verdict)
{
    const struct neighbours *neighbours = method->place->neighbours;
    struct il_offsets cases = {0};
    if (!neighbours || (neighbours->may_have_jump_table && !find_unmapped_cases(method, &cases)))
        return false;
    bool *is_on_path = il_paths_between(method->code, neighbours, &cases);
    if (!is_on_path)
        return false;
    uint32_t stretch_count = 0;
    for (uint32_t at = 0; at < method->code.size && !verdict->is_torn; at++) {
        uint32_t start = at;
        while (at < method->code.size && is_on_path[at])
            at++;
        if (at > start && ++stretch_count <= MAX_STRETCHES)
            add_calls(method, widen_over_moves(method, (struct stretch){start, at}), verdict);
    }
    /* The frame may lie between two entries of one statement, and so on no path. */
    for (size_t i = 0; i < neighbours->before.count; i++)
        if (il_offsets_have(&neighbours->after, neighbours->before.items[i]))
            add_entry(method, neighbours->before.items[i], verdict);
    free(is_on_path);
    return stretch_count <= MAX_STRETCHES;
}

/* Code without an entry of its own seems to belong to the entry before it, even when the JIT has
 * moved it there from another statement. Then control comes to it from another entry, or from
 * none that can be found. */
static bool may_be_stray(const struct il_place *place)
{
    const struct neighbours *neighbours = place->neighbours;
    return neighbours &&
           (neighbours->before.count != 1 || neighbours->before.items[0] != place->offset);
}

struct source_line line_choose(struct il_code code, const struct sequence_points *points,
                               const struct il_place *place)
{
    const struct method method = {code, points, place};
    if (!points->count || points->count > MAX_STATEMENTS || place->offset >= code.size)
        return (struct source_line){0};
    struct verdict verdict = {0};
    if (place->offset >= 0)
        add_entry(&method, (uint32_t)place->offset, &verdict);
    if ((place->offset < 0 || may_be_stray(place)) && !add_paths(&method, &verdict))
        add_calls(&method, (struct stretch){0, code.size}, &verdict);
    return verdict.is_torn ? (struct source_line){0} : verdict.source;
}
