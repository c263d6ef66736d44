/* Carries each collection's changes out of its pause. The session's thread applies them to its own
 * copy of the tallies and posts the whole, so a pause never pays for the classes it left alone. */
#ifndef HEAPDB_CORECLR_COLLECTIONS_JOURNAL_H
#define HEAPDB_CORECLR_COLLECTIONS_JOURNAL_H

#include "agent/coreclr/collections/ledger.h"
#include "agent/session.h"

enum { JOURNAL_ENTRIES = 1 << 12, JOURNAL_CHANGES = 1 << 17 };

struct journal_change {
    uint32_t number;
    struct tally live, freed;
};

struct journal_entry {
    struct wire_summary summary; /* its note is a string literal */
    uint64_t changes_end;
    bool is_whole;
};

/* Two rings, with one writer and one reader. Positions are taken modulo their capacity. */
struct journal {
    _Atomic uint64_t entries_written, entries_read, changes_read;
    uint64_t changes_written;
    struct journal_entry entries[JOURNAL_ENTRIES];
    struct journal_change changes[JOURNAL_CHANGES];

    /* The reader's */
    struct tally live[WIRE_MAX_CLASSES], freed[WIRE_MAX_CLASSES];
    uint8_t buffer[COLLECTION_BUFFER_SIZE];
};

/* May run while the world is stopped. Empties the column `freed`, which may be COLUMN_NONE. When
 * there is no room the collection is counted as lost, and a later one carries its live figures. */
void journal_write(struct journal *journal, struct session *session, struct ledger *ledger,
                   const struct wire_summary *summary, enum column freed, bool with_swept);

/* On the session's thread. */
void journal_post(struct journal *journal, struct session *session);

#endif
