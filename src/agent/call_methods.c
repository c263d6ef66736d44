#include "agent/call_methods.h"

#include "agent/class_table.h"

static uint16_t claim_number(struct call_methods *methods, uintptr_t key)
{
    uint32_t count = methods->count;
    do {
        if (count == UINT16_MAX)
            return 0;
    } while (!atomic_compare_exchange_weak(&methods->count, &count, count + 1));
    methods->keys[count + 1] = key;
    return (uint16_t)(count + 1);
}

uint16_t call_methods_number(struct call_methods *methods, _Atomic uint16_t *slots, uintptr_t key)
{
    uint16_t claimed = 0;
    for (uint32_t slot = class_table_hash(key, CALL_SLOT_BITS);;
         slot = (slot + 1) % CALL_SLOT_COUNT) {
        uint16_t number = slots[slot];
        if (!number) {
            claimed = claimed ? claimed : claim_number(methods, key);
            if (!claimed || atomic_compare_exchange_strong(&slots[slot], &number, claimed))
                return claimed;
        }
        if (methods->keys[number] != key)
            continue;
        if (claimed)
            methods->keys[claimed] = 0;
        return number;
    }
}
