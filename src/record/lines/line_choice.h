/* Which line a frame is on, given the compiler's map from native code to IL.
 *
 * That map is coarse. In a release build it need not have an offset between two statements,
 * and the optimiser merges statements. So all the
 * IL that the native code may have come from is searched for calls and allocations, and there is an
 * answer only if those lie on one line. */
#ifndef HEAPDB_RECORD_LINES_LINE_CHOICE_H
#define HEAPDB_RECORD_LINES_LINE_CHOICE_H

#include "record/lines/il_paths.h"
#include "record/lines/pdb.h"

struct il_place {
    int64_t offset;         /* negative where the map gives none */
    const uint32_t *mapped; /* each offset that the map has, ascending */
    size_t mapped_count;
    const struct neighbours *neighbours; /* NULL if they are not known */
};

/* Safe on any input. */
struct source_line line_choose(struct il_code code, const struct sequence_points *points,
                               const struct il_place *place);

#endif
