/* What each class has on the heap, kept from one collection to the next, so that a collection need
 * count only what it changes. Everything here may run while the world is stopped. */
#ifndef HEAPDB_CORECLR_COLLECTIONS_LEDGER_H
#define HEAPDB_CORECLR_COLLECTIONS_LEDGER_H

#include "agent/class_table.h"

enum column {
    COLUMN_OLD,     /* small objects in generations 1 and 2 */
    COLUMN_NURSERY, /* generation 0, as the last collection left it */
    COLUMN_LARGE,   /* the large and the pinned heap */
    COLUMN_FROZEN,
    COLUMN_SWEPT, /* what the running background collection frees; live until that ends */
    COLUMN_FREED, /* what the current blocking collection frees */
    COLUMN_COUNT,
    COLUMN_NONE = COLUMN_COUNT
};

/* Objects leave one column and enter another; either may be COLUMN_NONE. */
struct booking {
    enum column from, to;
};

struct account {
    struct {
        _Atomic int64_t count, bytes;
    } columns[COLUMN_COUNT];
    atomic_bool is_changed;
    atomic_bool is_layout_checked;
};

struct ledger {
    struct class_table *classes;
    _Atomic uint32_t changed_count;
    uint32_t changed[WIRE_MAX_CLASSES]; /* class numbers that the journal has yet to hear of */
    struct account accounts[WIRE_MAX_CLASSES];
};

/* Several threads may book at once. The rest are for one thread at a time. */
void ledger_book(struct ledger *ledger, uint32_t number, struct booking booking,
                 struct tally tally);

/* Move a column's whole content: of every class, or of those that have changed. */
void ledger_move_all(struct ledger *ledger, enum column from, enum column to);
void ledger_move_changed(struct ledger *ledger, enum column from, enum column to);

/* Whether no changed class has fewer than no objects in the column, or bytes without objects. */
bool ledger_is_sound(const struct ledger *ledger, enum column column);

struct tally ledger_read(const struct ledger *ledger, uint32_t number, enum column column);
struct tally ledger_live(const struct ledger *ledger, uint32_t number, bool with_swept);

/* Takes a class off the list of changed ones; 0 when there is none. */
uint32_t ledger_take_changed(struct ledger *ledger);

#endif
