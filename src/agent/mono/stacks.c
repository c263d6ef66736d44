#include "agent/mono/stacks.h"

#include <malloc.h>
#include <string.h>

#include "agent/mono/exports.h"

enum {
    MAX_RECORD_WORDS = 512,
    REGISTER_WORDS = 50,
    NEARBY = 4096, /* bytes between our frame and the one in which SGen takes its stack pointer */
};

static uintptr_t before[MAX_RECORD_WORDS];
static size_t record_words;
static size_t pointer_index; /* 0 until it is known */

void stacks_before_stop(void)
{
    uintptr_t *record = mono_thread_info_current_unchecked();
    if (pointer_index || !record)
        return;
    record_words = malloc_usable_size(record) / sizeof *record;
    if (record_words > MAX_RECORD_WORDS)
        record_words = MAX_RECORD_WORDS;
    memcpy(before, record, record_words * sizeof *record);
}

void stacks_after_stop(void)
{
    const uintptr_t *record = mono_thread_info_current_unchecked();
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    for (size_t i = 1; record && !pointer_index && i + REGISTER_WORDS < record_words; i++) {
        if (!before[i] && record[i] > here - NEARBY && record[i] < here + NEARBY)
            pointer_index = i;
    }
}

bool stacks_can_be_read(void)
{
    return pointer_index != 0;
}

bool stacks_read(const struct range *stack, struct words *live_part, struct words *registers)
{
    const uintptr_t *record = stack->key;
    if (!record || !pointer_index)
        return false;
    uintptr_t end = (uintptr_t)stack->start + stack->size;
    uintptr_t pointer = (record[pointer_index] + sizeof *record - 1) & ~(sizeof *record - 1);
    if (pointer < (uintptr_t)stack->start || pointer >= end)
        return false;
    *live_part = (struct words){(const uintptr_t *)pointer, (end - pointer) / sizeof *record};
    *registers = (struct words){&record[pointer_index + 1], REGISTER_WORDS};
    return true;
}
