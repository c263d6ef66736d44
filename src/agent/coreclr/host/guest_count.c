#include "agent/coreclr/host/guest_count.h"

#include "agent/coreclr/host/profiler.h"
#include "agent/peek.h"

enum { GUEST_SLOTS = 32, MAX_RECORD_SIZE = 128, MARGIN = 1 << 20 };

/* The runtime has a record for the main profiler, then one for each guest, then the count. Each
 * record holds its slot number, which is GUEST_SLOTS for the main one. */
static bool has_slot_numbers(struct peeker *peeker, uintptr_t first_number, size_t record_size)
{
    for (uint32_t record = 0; record <= GUEST_SLOTS; record++) {
        uint32_t slot = 0;
        if (!peek(peeker, first_number + record * record_size, &slot, sizeof slot) ||
            slot != (record ? record - 1 : GUEST_SLOTS))
            return false;
    }
    return true;
}

static uintptr_t find_count(struct peeker *peeker, uintptr_t own_record)
{
    uint32_t words[MAX_RECORD_SIZE / sizeof(uint32_t)];
    if (!peek(peeker, own_record, words, sizeof words))
        return 0;
    for (size_t size = 24; size <= MAX_RECORD_SIZE; size += 8) {
        for (size_t word = 0; word < size / sizeof *words; word++) {
            if (words[word] > GUEST_SLOTS)
                continue;
            uintptr_t first = own_record - (words[word] + 1) % (GUEST_SLOTS + 1) * size;
            if (has_slot_numbers(peeker, first + word * sizeof *words, size))
                return first + (GUEST_SLOTS + 1) * size;
        }
    }
    return 0;
}

bool guest_count_raise(struct profiler *profiler)
{
    struct peeker peeker;
    if (!peeker_open(&peeker))
        return false;
    /* The info object is its methods and a pointer to our record. */
    uintptr_t own_record = 0;
    peek(&peeker, (uintptr_t)(profiler->info + 1), &own_record, sizeof own_record);
    profiler->guest_count = (atomic_int *)find_count(&peeker, own_record);
    peeker_close(&peeker);
    if (profiler->guest_count)
        atomic_fetch_add(profiler->guest_count, MARGIN);
    return profiler->guest_count;
}

void guest_count_restore(struct profiler *profiler)
{
    if (profiler->guest_count)
        atomic_fetch_sub(profiler->guest_count, profiler->role == ROLE_GUEST ? MARGIN : MARGIN - 1);
    profiler->guest_count = NULL;
}

uint64_t guest_count_all_masks(const struct profiler *profiler)
{
    int64_t offset = profiler->layout.values[CLR_ALL_PROFILERS_MASK];
    const _Atomic uint64_t *words = (const void *)profiler->guest_count;
    return offset < 0 || !words ? 0
                                : atomic_load_explicit(&words[offset / 8], memory_order_relaxed);
}
