#include "agent/mono/roots.h"

#include <string.h>

#include "agent/mono/stacks.h"
#include "base/bounded_text.h"

/* The low bits of a handle's slot: it is in use, and holds an object. */
enum { HANDLE_TAG = 3 };

enum { THREAD_NAME_CAPACITY = 32 };

static const char *thread_name(const struct range *range, char memory[THREAD_NAME_CAPACITY])
{
    struct text name = text_begin(memory, THREAD_NAME_CAPACITY);
    text_add(&name, "thread ");
    text_add_number(&name, (uint64_t)range->thread_id);
    return memory;
}

/* SGen takes any word that points into an object for a reference to it, and so do we. */
static void add_thread_words(struct walk *walk, const struct range *stack, struct words words)
{
    char memory[THREAD_NAME_CAPACITY];
    const char *name = thread_name(stack, memory);
    for (size_t i = 0; i < words.count; i++) {
        uintptr_t word = words.start[i];
        if (may_be_address(word) && word - (uintptr_t)stack->start >= stack->size)
            walk_add_root(walk, ROOT_STACK | WIRE_ROOT_IS_CONSERVATIVE, word, name);
    }
}

static void scan_stack(struct walk *walk, const struct range *stack)
{
    struct words live_part, registers;
    if (!stacks_read(stack, &live_part, &registers))
        return;
    add_thread_words(walk, stack, live_part);
    add_thread_words(walk, stack, registers);
}

static void scan_handles(struct walk *walk, const struct range *range)
{
    enum root_kind kind = range->name && strstr(range->name, "Pinned") ? ROOT_PINNED : ROOT_STRONG;
    for (size_t i = 0; i < range->size / sizeof *range->start; i++) {
        uintptr_t word = range->start[i];
        if ((word & HANDLE_TAG) == HANDLE_TAG)
            walk_add_root(walk, kind, word - HANDLE_TAG, NULL);
    }
}

static void scan_table(struct walk *walk, const struct range *range)
{
    for (size_t i = 0; i < range->size / sizeof *range->start; i++) {
        if (may_be_address(range->start[i]))
            walk_add_root(walk, ROOT_OTHER, range->start[i], range->name);
    }
}

bool roots_scan(struct statics *statics)
{
    struct walk *walk = statics->walk;
    struct range range;
    for (size_t cursor = 0; walk->state == WALK_OK && ranges_next(&cursor, &range);) {
        switch (range.source) {
        case MONO_ROOT_SOURCE_STATIC:
        case MONO_ROOT_SOURCE_THREAD_STATIC:
        case MONO_ROOT_SOURCE_CONTEXT_STATIC:
            statics_note(statics, &range);
            break;
        case MONO_ROOT_SOURCE_STACK:
            scan_stack(walk, &range);
            break;
        case MONO_ROOT_SOURCE_GC_HANDLE:
            scan_handles(walk, &range);
            break;
        default:
            scan_table(walk, &range);
        }
    }
    return ranges_are_complete() && stacks_can_be_read();
}

void roots_add_reported(struct walk *walk, const void *slot, MonoObject *object,
                        bool finalizer_queue_only)
{
    /* What is no block of memory is registered as a range of one byte, and reported at that. */
    struct range range;
    if (!ranges_find(slot, &range) || range.size != 1)
        return;
    char memory[THREAD_NAME_CAPACITY];
    if (range.source == MONO_ROOT_SOURCE_FINALIZER_QUEUE)
        walk_add_root(walk, ROOT_FINALIZER_QUEUE, (uintptr_t)object, NULL);
    else if (finalizer_queue_only || range.source == MONO_ROOT_SOURCE_EPHEMERON)
        return;
    else if (range.source == MONO_ROOT_SOURCE_HANDLE)
        walk_add_root(walk, ROOT_STACK, (uintptr_t)object, thread_name(&range, memory));
    else
        walk_add_root(walk, ROOT_OTHER, (uintptr_t)object, range.name);
}

void roots_add_finalizer_queues(struct walk *walk, const struct sgen *sgen)
{
    for (size_t q = 0; q < sizeof sgen->finalizer_queues / sizeof(void *); q++) {
        const struct sgen_queue *queue = sgen->finalizer_queues[q];
        for (size_t i = 0; i < queue->count; i++) {
            if (queue->objects[i])
                walk_add_root(walk, ROOT_FINALIZER_QUEUE, (uintptr_t)queue->objects[i], NULL);
        }
    }
}
