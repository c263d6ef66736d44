#include "agent/coreclr/collections/journal.h"

static void write_changes(struct journal *journal, struct ledger *ledger, enum column freed,
                          bool with_swept)
{
    uint64_t limit = atomic_load(&journal->changes_read) + JOURNAL_CHANGES;
    while (journal->changes_written < limit && atomic_load(&ledger->changed_count)) {
        uint32_t number = ledger->changed[atomic_load(&ledger->changed_count) - 1];
        struct journal_change change = {.number = number};
        if (freed != COLUMN_NONE) {
            change.freed = ledger_read(ledger, number, freed);
            ledger_book(ledger, number, (struct booking){freed, COLUMN_NONE}, change.freed);
        }
        change.live = ledger_live(ledger, ledger_take_changed(ledger), with_swept);
        journal->changes[journal->changes_written++ % JOURNAL_CHANGES] = change;
    }
}

void journal_write(struct journal *journal, struct session *session, struct ledger *ledger,
                   const struct wire_summary *summary, enum column freed, bool with_swept)
{
    uint64_t at = atomic_load(&journal->entries_written);
    bool is_whole = false;
    if (at - atomic_load(&journal->entries_read) < JOURNAL_ENTRIES) {
        /* An idle reader is not looking, and starting over keeps most of the ring untouched. */
        if (at == atomic_load(&journal->entries_read))
            journal->changes_read = journal->changes_written = 0;
        write_changes(journal, ledger, freed, with_swept);
        is_whole = !atomic_load(&ledger->changed_count);
        journal->entries[at % JOURNAL_ENTRIES] = (struct journal_entry){
            .summary = *summary, .changes_end = journal->changes_written, .is_whole = is_whole};
        atomic_store(&journal->entries_written, at + 1);
    }
    if (is_whole)
        return;
    atomic_fetch_add(&session->lost_collections, 1);
    if (freed != COLUMN_NONE)
        ledger_move_changed(ledger, freed, COLUMN_NONE);
}

static void post_entry(struct journal *journal, struct session *session,
                       const struct journal_entry *entry)
{
    uint64_t start = atomic_load(&journal->changes_read);
    for (uint64_t at = start; at < entry->changes_end; at++) {
        const struct journal_change *change = &journal->changes[at % JOURNAL_CHANGES];
        /* Without a baseline the sums may be negative, which the wire has no room for. */
        bool is_negative = (int64_t)(change->live.count | change->live.bytes) < 0;
        journal->live[change->number] = is_negative ? (struct tally){0} : change->live;
        journal->freed[change->number] = change->freed;
    }
    if (entry->is_whole)
        session_post_collection(session, journal->buffer, &entry->summary, journal->live,
                                entry->summary.flags & SUMMARY_FREED_KNOWN ? journal->freed : NULL);
    for (uint64_t at = start; at < entry->changes_end; at++)
        journal->freed[journal->changes[at % JOURNAL_CHANGES].number] = (struct tally){0};
    atomic_store(&journal->changes_read, entry->changes_end);
}

void journal_post(struct journal *journal, struct session *session)
{
    uint64_t end = atomic_load(&journal->entries_written);
    uint64_t at = atomic_load(&journal->entries_read);
    int64_t working_set = at < end ? agent_working_set() : WIRE_UNMEASURED;
    for (; at < end; at++) {
        struct journal_entry *entry = &journal->entries[at % JOURNAL_ENTRIES];
        entry->summary.working_set_bytes = working_set;
        post_entry(journal, session, entry);
        atomic_store(&journal->entries_read, at + 1);
        session_flush(session);
    }
}
