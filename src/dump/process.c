#include "dump/process.h"

#include <string.h>

size_t dump_mapping_index(const struct dump_process *process, uintptr_t address)
{
    size_t low = 0, high = process->mapping_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (process->mappings[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct dump_mapping *dump_mapping_at(const struct dump_process *process, uintptr_t address)
{
    size_t index = dump_mapping_index(process, address);
    return index < process->mapping_count && process->mappings[index].start <= address
               ? &process->mappings[index]
               : NULL;
}

size_t dump_readable_size(const struct dump_process *process, uintptr_t address, size_t size)
{
    uintptr_t end = address;
    for (size_t i = dump_mapping_index(process, address); i < process->mapping_count; i++) {
        const struct dump_mapping *mapping = &process->mappings[i];
        if (end - address >= size || mapping->start > end || mapping->gap != GAP_NONE)
            break;
        end = mapping->end;
    }
    return end - address < size ? end - address : size;
}

enum dump_gap dump_gap_at(const struct dump_process *process, uintptr_t address)
{
    const struct dump_mapping *mapping = dump_mapping_at(process, address);
    return mapping ? mapping->gap : GAP_LEFT_OUT;
}

uintptr_t dump_search(const struct dump_process *process, struct dump_range range,
                      const void *bytes, size_t size)
{
    uintptr_t at = range.start, end = range.start + range.size;
    for (size_t i = dump_mapping_index(process, at);
         i < process->mapping_count && process->mappings[i].start < end; i++) {
        if (at < process->mappings[i].start)
            at = process->mappings[i].start;
        size_t readable = dump_readable_size(process, at, end - at);
        const uint8_t *view = readable ? clr_view(&process->clr, at, readable) : NULL;
        const uint8_t *found = view ? memmem(view, readable, bytes, size) : NULL;
        if (found)
            return at + (size_t)(found - view);
        at += readable;
    }
    return 0;
}

bool dump_thread_set_registers(struct dump_thread *thread, enum dump_machine machine,
                               const uint64_t *words, size_t count)
{
    /* On x64 rax and its kin come first; on arm64 x0 to x30 do. */
    static const struct {
        size_t general_count, stack_pointer;
    } sets[] = {[DUMP_X64] = {15, 19}, [DUMP_ARM64] = {31, 31}};
    if (count <= sets[machine].stack_pointer)
        return false;
    thread->stack_pointer = words[sets[machine].stack_pointer];
    thread->register_count = sets[machine].general_count;
    memcpy(thread->registers, words, thread->register_count * sizeof *words);
    return true;
}
