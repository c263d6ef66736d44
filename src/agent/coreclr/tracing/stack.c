/* DoStackSnapshot gives the frames, but takes microseconds and leaves out dynamic methods. So on
 * x64, where a call leaves its return address just below the caller's stack pointer:
 *
 * - Dynamic methods are found through frame pointers. The one that allocates always is; one further
 *   out is missed, as if inlined, when its callee keeps no frame pointer.
 * - A walk is remembered with the place of each return address. Frames have fixed sizes, so when
 *   the innermost is the same and each place still holds the same address, so is the stack. */
#include "agent/coreclr/tracing/stack.h"

#include <link.h>
#include <string.h>
#include <sys/auxv.h>

#include "agent/coreclr/host/own_objects.h"
#include "agent/profile_state.h"

enum { INFO_GET_FUNCTION_FROM_IP = 7, INFO_DO_STACK_SNAPSHOT = 36, SNAPSHOT_REGISTER_CONTEXT = 1 };
enum { CONTEXT_SP_OFFSET = 0x98, CONTEXT_FP_OFFSET = 0xA0 };
enum { MEMO_COUNT = 1024, MEMO_WAYS = 4, HASHED_LINKS = 12, MAX_NATIVE_LINKS = 64 };

#ifdef __x86_64__
static const bool is_x64 = true;
#else
static const bool is_x64 = false;
#endif

struct span {
    uintptr_t start, size;
};

/* A place on the stack: the stack and frame pointers of the function that a call returns to. */
struct position {
    uintptr_t sp, fp;
};

/* Readers copy it, and believe the copy if `version` was even and has not changed. */
struct memo {
    _Atomic uint64_t version, hash;
    _Atomic uint32_t count;
    _Atomic uint32_t offsets[WIRE_MAX_FRAMES]; /* of each frame's `sp` from the innermost one's */
    _Atomic uintptr_t addresses[WIRE_MAX_FRAMES];
};

struct stack_walker {
    struct com_object *info;
    bool reads_frames;
    struct span runtime_code, agent_code;
    uintptr_t main_stack_top;
    _Atomic uint32_t evictions;
    struct memo memos[MEMO_COUNT + MEMO_WAYS];
};

struct trace {
    const struct stack_walker *walker;
    struct position last; /* of the frame added last; `sp` is 0 after native code */
    size_t count;
    uintptr_t addresses[WIRE_MAX_FRAMES], sps[WIRE_MAX_FRAMES];
};

static uintptr_t return_address(struct position position)
{
    return word_at(position.sp - sizeof(uintptr_t));
}

static bool is_within(struct span span, uintptr_t address)
{
    return address - span.start < span.size;
}

static bool is_native(const struct stack_walker *walker, uintptr_t address)
{
    return is_within(walker->runtime_code, address) || is_within(walker->agent_code, address);
}

/* Goes to the next frame record, if there is one that ends at or below `limit`. */
static bool follow_link(struct position *position, uintptr_t limit)
{
    uintptr_t fp = position->fp, size = 2 * sizeof(uintptr_t);
    if (fp < position->sp || fp > limit - size || fp % sizeof(uintptr_t))
        return false;
    *position = (struct position){.sp = fp + size, .fp = word_at(fp)};
    return true;
}

/* glibc and musl put a thread's descriptor above its stack, except for the main thread's. */
static uintptr_t stack_top(const struct stack_walker *walker, uintptr_t sp)
{
    uintptr_t self = (uintptr_t)pthread_self();
    return self > sp ? self : walker->main_stack_top;
}

/* The allocation helpers of .NET 10 keep no frame pointer. They end in "lea rsp, [rsp + N]", six
 * pops and a return. Gives such a frame's size with its return address, or 0. */
static uintptr_t helper_frame_size(const struct stack_walker *walker, uintptr_t address)
{
    enum { SEARCHED = 12, POPPED_WORDS = 7 };
    static const uint8_t lea[] = {0x48, 0x8D, 0x64, 0x24};
    static const uint8_t pops[] = {0x41, 0x5C, 0x41, 0x5D, 0x41, 0x5E,
                                   0x41, 0x5F, 0x5B, 0x5D, 0xC3};
    if (!is_within(walker->runtime_code, address + SEARCHED + sizeof lea + sizeof pops))
        return 0;
    const uint8_t *code = pointer_to(address);
    for (const uint8_t *end = code + SEARCHED; code < end; code++)
        if (memcmp(code, lea, sizeof lea) == 0 &&
            memcmp(code + sizeof lea + 1, pops, sizeof pops) == 0)
            return code[sizeof lea] + POPPED_WORDS * sizeof(uintptr_t);
    return 0;
}

/* Goes out through the agent's and the runtime's frames to the managed method that called them. */
static bool find_innermost(const struct stack_walker *walker, struct position *position,
                           uintptr_t top)
{
    struct position before = {0};
    for (int links = 0; links < MAX_NATIVE_LINKS; links++) {
        bool has_link = follow_link(position, top);
        if (has_link && is_native(walker, return_address(*position))) {
            before = *position;
        } else {
            /* A helper leaves no link, so the chain has just stepped over it, or ended. */
            uintptr_t size = before.sp ? helper_frame_size(walker, return_address(before)) : 0;
            if (size && before.sp + size <= top)
                *position = (struct position){.sp = before.sp + size, .fp = before.fp};
            return (size || has_link) && !is_native(walker, return_address(*position));
        }
    }
    return false;
}

static void add_frame(struct trace *trace, uintptr_t address, uintptr_t sp)
{
    if (trace->count == WIRE_MAX_FRAMES)
        return;
    trace->addresses[trace->count] = address;
    trace->sps[trace->count++] = sp;
}

/* The runtime knows no method at a dynamic one's address. It does know the first tier of a method
 * that was replaced on the stack, whose link is no frame of its own. */
static bool is_skipped(const struct stack_walker *walker, uintptr_t address)
{
    uintptr_t function = 0;
    return !is_native(walker, address) &&
           COM_CALL(walker->info, INFO_GET_FUNCTION_FROM_IP, address, &function) < 0;
}

/* Optimised code may keep anything in the frame pointer's register, so links are believed only if
 * they lead to the next reported frame's. */
static void add_skipped_frames(struct trace *trace, struct position next)
{
    size_t count = trace->count;
    struct position position = trace->last;
    while (follow_link(&position, next.sp)) {
        if (position.sp < next.sp && is_skipped(trace->walker, return_address(position)))
            add_frame(trace, return_address(position), position.sp);
    }
    if (position.fp != next.fp)
        trace->count = count;
}

static hresult on_frame(uintptr_t function, uintptr_t address, uintptr_t frame_info,
                        uint32_t context_size, const uint8_t *context, void *data)
{
    (void)frame_info;
    struct trace *trace = data;
    struct position position = {0};
    if (trace->walker->reads_frames && context &&
        context_size > CONTEXT_FP_OFFSET + sizeof position.fp) {
        memcpy(&position.sp, context + CONTEXT_SP_OFFSET, sizeof position.sp);
        memcpy(&position.fp, context + CONTEXT_FP_OFFSET, sizeof position.fp);
    }
    if (trace->last.sp && trace->last.sp < position.sp) {
        if (trace->count == 0)
            add_frame(trace, return_address(trace->last), trace->last.sp);
        add_skipped_frames(trace, position);
    }
    if (function)
        add_frame(trace, address, position.sp);
    trace->last = function ? position : (struct position){0};
    return trace->count == WIRE_MAX_FRAMES; /* S_FALSE ends the walk */
}

static uint64_t hash_stack(struct position position, uintptr_t top, uint64_t epoch)
{
    uint64_t hash = profile_mix(profile_mix(epoch, top - position.sp), return_address(position));
    for (int links = 0; links < HASHED_LINKS && follow_link(&position, top); links++)
        hash = profile_mix(hash, return_address(position));
    return hash | 1;
}

#define RELAXED(place) atomic_load_explicit(place, memory_order_relaxed)

/* A return address lies just past its call, which may be the last instruction of its method. */
static uint64_t frame_of_return(uintptr_t address)
{
    return frame_of_address(address - 1);
}

static size_t recall(struct memo *memo, uint64_t hash, uintptr_t sp, uintptr_t top,
                     uint64_t *frames)
{
    uint64_t version = atomic_load_explicit(&memo->version, memory_order_acquire);
    if (version % 2 || RELAXED(&memo->hash) != hash)
        return 0;
    size_t count = RELAXED(&memo->count);
    for (size_t i = 0; i < count; i++) {
        struct position position = {.sp = sp + RELAXED(&memo->offsets[i])};
        uintptr_t address = RELAXED(&memo->addresses[i]);
        if (position.sp > top || return_address(position) != address)
            return 0;
        frames[i] = frame_of_return(address);
    }
    atomic_thread_fence(memory_order_acquire);
    return RELAXED(&memo->version) == version ? count : 0;
}

static void remember(struct stack_walker *walker, struct memo *ways, uint64_t hash,
                     const struct trace *trace)
{
    struct memo *memo = ways;
    while (memo < ways + MEMO_WAYS && RELAXED(&memo->hash))
        memo++;
    if (memo == ways + MEMO_WAYS)
        memo = ways + profile_mix(atomic_fetch_add(&walker->evictions, 1), hash) % MEMO_WAYS;
    uint64_t version = RELAXED(&memo->version) & ~UINT64_C(1);
    if (!atomic_compare_exchange_strong(&memo->version, &version, version + 1))
        return;
    for (size_t i = 0; i < trace->count; i++) {
        atomic_store_explicit(&memo->offsets[i], (uint32_t)(trace->sps[i] - trace->sps[0]),
                              memory_order_relaxed);
        atomic_store_explicit(&memo->addresses[i], trace->addresses[i], memory_order_relaxed);
    }
    atomic_store(&memo->count, (uint32_t)trace->count);
    atomic_store(&memo->hash, hash);
    atomic_store(&memo->version, version + 2);
}

size_t stack_walk(struct stack_walker *walker, uint64_t epoch, uint64_t frames[WIRE_MAX_FRAMES],
                  bool *is_new)
{
    uintptr_t here = (uintptr_t)__builtin_frame_address(0), top = stack_top(walker, here);
    struct position innermost = {.sp = here, .fp = here};
    bool is_found = walker->reads_frames && find_innermost(walker, &innermost, top);
    uint64_t hash = is_found ? hash_stack(innermost, top, epoch) : 0;
    struct memo *ways = &walker->memos[(hash >> 1) % MEMO_COUNT];
    for (size_t way = 0; is_found && way < MEMO_WAYS; way++) {
        size_t count = recall(&ways[way], hash, innermost.sp, top, frames);
        if (count)
            return count;
    }

    *is_new = true;
    struct trace trace;
    trace.walker = walker;
    trace.last = is_found ? innermost : (struct position){0};
    trace.count = 0;
    COM_CALL(walker->info, INFO_DO_STACK_SNAPSHOT, 0, on_frame, SNAPSHOT_REGISTER_CONTEXT, &trace);
    if (is_found && trace.count && trace.sps[0] == innermost.sp)
        remember(walker, ways, hash, &trace);
    for (size_t i = 0; i < trace.count; i++)
        frames[i] = frame_of_return(trace.addresses[i]);
    return trace.count;
}

/* Widens a span that holds only `start` to the loaded segment around it. */
static int widen_to_segment(struct dl_phdr_info *object, size_t size, void *data)
{
    (void)size;
    struct span *span = data;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *header = &object->dlpi_phdr[i];
        struct span segment = {object->dlpi_addr + header->p_vaddr, header->p_memsz};
        if (header->p_type == PT_LOAD && is_within(segment, span->start)) {
            *span = segment;
            return 1;
        }
    }
    return 0;
}

struct stack_walker *stack_walker_create(struct com_object *info, bool knows_frames)
{
    struct stack_walker *walker = agent_map(sizeof *walker);
    if (!walker)
        return NULL;
    walker->info = info;
    walker->reads_frames = is_x64 && knows_frames;
    walker->main_stack_top = getauxval(AT_RANDOM);
    walker->runtime_code.start = (uintptr_t)info->methods[INFO_DO_STACK_SNAPSHOT];
    walker->agent_code.start = (uintptr_t)stack_walk;
    dl_iterate_phdr(widen_to_segment, &walker->runtime_code);
    dl_iterate_phdr(widen_to_segment, &walker->agent_code);
    return walker;
}

void stack_walker_destroy(struct stack_walker *walker)
{
    agent_unmap(walker, sizeof *walker);
}
