#include "agent/coreclr/collections/ledger.h"

static void add(struct account *account, enum column column, int64_t count, int64_t bytes)
{
    if (column == COLUMN_NONE)
        return;
    atomic_fetch_add_explicit(&account->columns[column].count, count, memory_order_relaxed);
    atomic_fetch_add_explicit(&account->columns[column].bytes, bytes, memory_order_relaxed);
}

void ledger_book(struct ledger *ledger, uint32_t number, struct booking booking, struct tally tally)
{
    struct account *account = &ledger->accounts[number];
    add(account, booking.from, -(int64_t)tally.count, -(int64_t)tally.bytes);
    add(account, booking.to, (int64_t)tally.count, (int64_t)tally.bytes);
    if (!atomic_load(&account->is_changed) && !atomic_exchange(&account->is_changed, true))
        ledger->changed[atomic_fetch_add(&ledger->changed_count, 1)] = number;
}

struct tally ledger_read(const struct ledger *ledger, uint32_t number, enum column column)
{
    const struct account *account = &ledger->accounts[number];
    return (struct tally){.count = (uint64_t)atomic_load(&account->columns[column].count),
                          .bytes = (uint64_t)atomic_load(&account->columns[column].bytes)};
}

static void move(struct ledger *ledger, uint32_t number, enum column from, enum column to)
{
    struct tally content = ledger_read(ledger, number, from);
    if (content.count || content.bytes)
        ledger_book(ledger, number, (struct booking){from, to}, content);
}

void ledger_move_all(struct ledger *ledger, enum column from, enum column to)
{
    uint32_t limit = class_table_limit(ledger->classes);
    for (uint32_t number = 1; number < limit; number++)
        move(ledger, number, from, to);
}

void ledger_move_changed(struct ledger *ledger, enum column from, enum column to)
{
    uint32_t count = atomic_load(&ledger->changed_count);
    for (uint32_t i = 0; i < count; i++)
        move(ledger, ledger->changed[i], from, to);
}

bool ledger_is_sound(const struct ledger *ledger, enum column column)
{
    uint32_t count = atomic_load(&ledger->changed_count);
    for (uint32_t i = 0; i < count; i++) {
        struct tally content = ledger_read(ledger, ledger->changed[i], column);
        if ((int64_t)(content.count | content.bytes) < 0 || !content.count != !content.bytes)
            return false;
    }
    return true;
}

struct tally ledger_live(const struct ledger *ledger, uint32_t number, bool with_swept)
{
    struct tally live = {0};
    for (enum column column = 0; column <= (with_swept ? COLUMN_SWEPT : COLUMN_FROZEN); column++) {
        struct tally content = ledger_read(ledger, number, column);
        live.count += content.count;
        live.bytes += content.bytes;
    }
    return live;
}

uint32_t ledger_take_changed(struct ledger *ledger)
{
    uint32_t count = atomic_load(&ledger->changed_count);
    if (!count)
        return 0;
    uint32_t number = ledger->changed[count - 1];
    atomic_store_explicit(&ledger->changed_count, count - 1, memory_order_relaxed);
    atomic_store_explicit(&ledger->accounts[number].is_changed, false, memory_order_relaxed);
    return number;
}
