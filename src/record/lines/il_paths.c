#include "record/lines/il_paths.h"

#include <stdlib.h>
#include <string.h>

/* Each round goes over the whole code, and one is needed for each jump against its direction. */
enum { MAX_ROUNDS = 32, MAX_CODE_SIZE = 1 << 16 };
/* Each of these searches the table of handlers in each round. */
enum { MAX_HANDLER_EXITS = 1024 };

enum mark {
    IS_START = 1 << 0, /* of an instruction */
    IS_BEFORE = 1 << 1,
    IS_AFTER = 1 << 2,
    IS_REACHED = 1 << 3, /* it runs after one before, with none after in between */
    IS_ARRIVED_AT = 1 << 4,
    LEADS_ON = 1 << 5, /* to one after, or out of the method */
};

struct search {
    struct il_code code;
    uint8_t *marks;                /* for each byte, and one more for what lies outside the code */
    struct il_offsets resumptions; /* where control may go on after a `finally` */
    bool may_return, has_returned, has_changed;
};

bool il_offsets_have(const struct il_offsets *set, uint32_t offset)
{
    for (size_t i = 0; i < set->count; i++)
        if (set->items[i] == offset)
            return true;
    return false;
}

bool il_offsets_add(struct il_offsets *set, uint32_t offset)
{
    if (il_offsets_have(set, offset))
        return true;
    if (set->count == MAX_OFFSETS)
        return false;
    set->items[set->count++] = offset;
    return true;
}

static void mark(struct search *search, uint32_t offset, enum mark added)
{
    search->has_changed |= !(search->marks[offset] & added);
    search->marks[offset] |= (uint8_t)added;
}

static bool mark_all(struct search *search, const struct il_offsets *offsets, enum mark added)
{
    for (size_t i = 0; i < offsets->count; i++) {
        if (offsets->items[i] >= search->code.size ||
            !(search->marks[offsets->items[i]] & IS_START))
            return false;
        mark(search, offsets->items[i], added);
    }
    return true;
}

/* Any of the wanted marks will do. */
static bool all_have(const struct search *search, const struct il_offsets *offsets,
                     enum mark wanted)
{
    for (size_t i = 0; i < offsets->count; i++)
        if (!(search->marks[offsets->items[i]] & wanted))
            return false;
    return true;
}

static void follow(struct search *search, uint32_t from, uint32_t to)
{
    uint8_t marks = search->marks[to];
    mark(search, to, marks & IS_AFTER ? IS_ARRIVED_AT : IS_REACHED);
    if (marks & IS_AFTER || (marks & LEADS_ON && !(marks & IS_BEFORE)))
        mark(search, from, LEADS_ON);
}

/* Passes IS_REACHED on to an instruction's successors, and takes LEADS_ON from them. */
static void spread(struct search *search, uint32_t at)
{
    if (!(search->marks[at] & IS_START) || !(search->marks[at] & IS_REACHED))
        return;
    const struct il_code code = search->code;
    const struct il_exits exits = il_exits_at(code, at);
    bool is_return = exits.kind == IL_RETURNS || exits.kind == IL_ENDS_HANDLER;
    search->has_returned |= is_return;
    /* Machine code need not show that a call never returns, so a throw always counts. */
    if (exits.kind == IL_THROWS || (is_return && search->may_return))
        mark(search, at, LEADS_ON);
    for (uint32_t i = 0; i < exits.count; i++) {
        uint32_t target = il_exit(code, &exits, i);
        follow(search, at, exits.kind == IL_LEAVES ? il_leave_to(code, at, target) : target);
    }
    for (size_t i = 0; exits.kind == IL_ENDS_HANDLER && i < search->resumptions.count; i++)
        follow(search, at, il_leave_to(code, at, search->resumptions.items[i]));
}

static bool survey(struct search *search)
{
    const struct il_code code = search->code;
    uint32_t handler_exit_count = 0;
    for (uint32_t at = 0, size; (size = il_instruction_at(code, at).size); at += size) {
        mark(search, at, IS_START);
        const struct il_exits exits = il_exits_at(code, at);
        handler_exit_count += exits.kind == IL_LEAVES || exits.kind == IL_ENDS_HANDLER;
        if (handler_exit_count > MAX_HANDLER_EXITS)
            return false;
        if (exits.kind != IL_LEAVES)
            continue;
        uint32_t target = il_exit(code, &exits, 0);
        if (il_leave_to(code, at, target) != target &&
            !il_offsets_add(&search->resumptions, target))
            return false;
    }
    return true;
}

static bool mark_paths(struct search *search, const struct neighbours *neighbours,
                       const struct il_offsets *other_starts)
{
    if (!survey(search) || !mark_all(search, &neighbours->before, IS_BEFORE | IS_REACHED) ||
        !mark_all(search, &neighbours->after, IS_AFTER) ||
        !mark_all(search, other_starts, IS_REACHED))
        return false;
    for (int round = 0; search->has_changed && round < MAX_ROUNDS; round++) {
        search->has_changed = false;
        for (uint32_t at = 0; at < search->code.size; at++)
            spread(search, at);
        for (uint32_t at = search->code.size; at-- > 0;)
            spread(search, at);
    }
    /* Then the frame only seems to come after a call that never returns. */
    if (!neighbours->after.count && !search->has_returned)
        return false;
    /* A statement with several entries can be its own neighbour without a loop. */
    return !search->has_changed && !search->marks[search->code.size] &&
           all_have(search, &neighbours->before, LEADS_ON | IS_AFTER) &&
           all_have(search, &neighbours->after, IS_ARRIVED_AT | IS_BEFORE);
}

bool *il_paths_between(struct il_code code, const struct neighbours *neighbours,
                       const struct il_offsets *other_starts)
{
    /* Code that only throws may be shared by any statements, and nothing after it narrows them. */
    if (!code.size || code.size > MAX_CODE_SIZE ||
        (!neighbours->after.count && !neighbours->may_return))
        return NULL;
    struct search search = {
        .code = code, .marks = calloc(code.size + 1, 1), .may_return = neighbours->may_return};
    bool *is_on_path = calloc(code.size, sizeof *is_on_path);
    bool is_found = search.marks && is_on_path && mark_paths(&search, neighbours, other_starts);
    for (uint32_t at = 0; is_found && at < code.size; at++)
        if (search.marks[at] & LEADS_ON)
            memset(is_on_path + at, true, il_instruction_at(code, at).size);
    free(search.marks);
    if (is_found)
        return is_on_path;
    free(is_on_path);
    return NULL;
}
