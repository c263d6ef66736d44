#include "agent/class_table.h"

/* More classes than most programs have; those beyond cost a page fault for every few hundred. */
enum { PREFAULTED_CLASSES = 8192 };

struct class_table *class_table_create(void)
{
    struct class_table *table = agent_map_shared(sizeof *table);
    if (table)
        agent_prefault(table, offsetof(struct class_table, keys) +
                                  PREFAULTED_CLASSES * sizeof *table->keys);
    return table;
}

void class_table_destroy(struct class_table *table)
{
    agent_unmap(table, sizeof *table);
}

uint32_t class_table_limit(const struct class_table *table)
{
    return atomic_load(&table->last_number) + 1;
}

static uint32_t claim_number(struct class_table *table, uintptr_t key)
{
    uint32_t last = atomic_load(&table->last_number);
    do {
        if (last + 1 >= WIRE_MAX_CLASSES)
            return 0;
    } while (!atomic_compare_exchange_weak(&table->last_number, &last, last + 1));
    atomic_store(&table->keys[last + 1], key);
    atomic_store(&table->has_news, true);
    return last + 1;
}

static uint32_t find_or_add(struct class_table *table, uintptr_t key)
{
    uint32_t claimed = 0;
    /* There are twice as many slots as numbers, so an empty one always comes. */
    for (uint32_t at = class_table_hash(key, CLASS_SLOT_BITS);;
         at = (at + 1) % (1 << CLASS_SLOT_BITS)) {
        uint32_t number = atomic_load(&table->slots[at]);
        if (!number) {
            if (!claimed)
                claimed = claim_number(table, key);
            if (!claimed || atomic_compare_exchange_strong(&table->slots[at], &number, claimed))
                return claimed;
        }
        if (atomic_load(&table->keys[number]) == key) {
            if (claimed)
                class_table_forget(table, claimed);
            return number;
        }
    }
}

uint32_t class_table_add(struct class_table *table, uintptr_t key)
{
    uint32_t number = find_or_add(table, key);
    atomic_store_explicit(&table->recent[class_table_hash(key, CLASS_RECENT_BITS)], number,
                          memory_order_release);
    return number;
}

uint32_t class_table_find(const struct class_table *table, uintptr_t key)
{
    for (uint32_t at = class_table_hash(key, CLASS_SLOT_BITS);;
         at = (at + 1) % (1 << CLASS_SLOT_BITS)) {
        uint32_t number = atomic_load(&table->slots[at]);
        if (!number || atomic_load(&table->keys[number]) == key)
            return number;
    }
}

void class_table_forget(struct class_table *table, uint32_t number)
{
    atomic_store(&table->keys[number], 0);
}

struct tally *tallies_create(void)
{
    struct tally *tallies = agent_map_shared(WIRE_MAX_CLASSES * sizeof *tallies);
    if (tallies)
        agent_prefault(tallies, PREFAULTED_CLASSES * sizeof *tallies);
    return tallies;
}

void tallies_destroy(struct tally *tallies)
{
    agent_unmap(tallies, WIRE_MAX_CLASSES * sizeof *tallies);
}
