#include "dump/losses.h"

#include "base/units.h"
#include "store/snapshot.h"

enum loss_cause loss_of_gap(enum dump_gap gap)
{
    static const enum loss_cause causes[] = {[GAP_NONE] = LOST_DAMAGED,
                                             [GAP_LEFT_OUT] = LOST_LEFT_OUT,
                                             [GAP_CUT_OFF] = LOST_CUT_OFF,
                                             [GAP_NO_FILE] = LOST_NO_FILE};
    return causes[gap];
}

static uint64_t lost_bytes(const struct losses *losses)
{
    uint64_t sum = 0;
    for (size_t cause = 0; cause < LOSS_CAUSE_COUNT; cause++)
        sum += losses->bytes[cause];
    return sum;
}

bool losses_have_objects(const struct losses *losses)
{
    return losses->lacks_regions || losses->is_moving || lost_bytes(losses);
}

bool losses_have_roots(const struct losses *losses)
{
    return losses->lacks_handles || losses->lacks_queues || losses->lost_thread_count;
}

/* A half-made object is not yet the program's, and refers to nothing. But it is known only by its
 * zeros, and a long run of those may as well be a hole in the file. */
static bool lacks_finished_objects(const struct losses *losses)
{
    enum { MOST_HALF_MADE = 256 << 10 };
    uint64_t half_made = losses->bytes[LOST_HALF_MADE];
    return losses->lacks_regions || losses->is_moving || lost_bytes(losses) > half_made ||
           half_made > MOST_HALF_MADE;
}

bool losses_hide_holders(const struct losses *losses)
{
    return lacks_finished_objects(losses) || losses_have_roots(losses);
}

static void begin_clause(struct text *note, size_t start)
{
    text_add(note, note->size == start ? "" : "; ");
}

static void describe_bytes(const struct losses *losses, struct text *note)
{
    static const char *const reasons[LOSS_CAUSE_COUNT] = {
        [LOST_CUT_OFF] = " where the dump is cut off",
        [LOST_LEFT_OUT] = " that the dump's writer left out",
        [LOST_NO_FILE] = " in a file that is not here",
        [LOST_MOVING] = " that a collection was moving",
        [LOST_SWEEPING] = " that a background collection was sweeping",
        [LOST_HALF_MADE] = " where an object was being made",
        [LOST_DAMAGED] = " where memory is damaged"};
    const char *separator = " lacks ";
    text_add(note, "the heap of ");
    text_add(note, units_size((int64_t)losses->heap_bytes).text);
    for (size_t cause = 0; cause < LOSS_CAUSE_COUNT; cause++) {
        if (!losses->bytes[cause])
            continue;
        text_add(note, separator);
        text_add(note, units_size((int64_t)losses->bytes[cause]).text);
        text_add(note, reasons[cause]);
        separator = ", and ";
    }
}

static void describe_roots(const struct losses *losses, struct text *note)
{
    const char *separator = "";
    text_add(note, SNAPSHOT_LACKS_ROOTS);
    if (losses->lacks_handles) {
        text_add(note, "handles");
        separator = " and ";
    }
    if (losses->lacks_queues) {
        text_add(note, separator);
        text_add(note, "the finalizer queue");
        separator = " and ";
    }
    if (losses->lost_thread_count) {
        text_add(note, separator);
        text_add(note, "those of ");
        text_add_number(note, losses->lost_thread_count);
        text_add(note, losses->lost_thread_count == 1 ? " thread" : " threads");
    }
}

void losses_describe(const struct losses *losses, struct text *note)
{
    text_add(note, losses_hide_holders(losses) ? SNAPSHOT_INCOMPLETE : "");
    size_t start = note->size;
    bool are_roots_first = !lacks_finished_objects(losses) && losses_have_roots(losses);
    if (are_roots_first)
        describe_roots(losses, note);
    if (lost_bytes(losses)) {
        begin_clause(note, start);
        describe_bytes(losses, note);
    }
    if (losses->lacks_regions) {
        begin_clause(note, start);
        text_add(note, "the GC's lists are broken, so a part of unknown size may be missing");
    }
    if (losses->is_moving) {
        begin_clause(note, start);
        text_add(note, "inside a collection only old objects can be counted, a moved one perhaps "
                       "twice, and no reference can be trusted, so take another dump");
    }
    if (losses_have_roots(losses) && !are_roots_first) {
        begin_clause(note, start);
        describe_roots(losses, note);
    }
}
