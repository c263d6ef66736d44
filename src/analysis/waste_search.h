/* What the searches behind analysis/waste.h share. */
#ifndef HEAPDB_ANALYSIS_WASTE_SEARCH_H
#define HEAPDB_ANALYSIS_WASTE_SEARCH_H

#include "analysis/shapes.h"
#include "analysis/waste.h"

#define WASTE_LACKS_ROOTS "the snapshot lacks some roots; collect with --next-gc or --full --gc"
#define WASTE_LACKS_PLACES "an imported snapshot does not say where its objects lie"

struct waste_tally {
    uint64_t bytes, count;
    uint32_t example;
};

struct waste_search {
    const struct heap *heap;
    bool is_mono;
    struct graph graph;
    struct shapes shapes;
    uint32_t *shape_ids;         /* by object id */
    struct waste_tally *tallies; /* by shape: each that a search leaves here becomes a finding */
    struct waste_list *list;     /* of the kind at hand */
    uint64_t min_bytes;
    size_t top;
    struct error *error;
};

void waste_charge(struct waste_search *search, uint32_t id, uint64_t bytes);
/* Charges each marked object to the one at which its path enters the marked ones. */
bool waste_charge_regions(struct waste_search *search, const uint64_t *marked);
bool waste_add(struct waste_search *search, const struct waste_tally *tally, const char *subject,
               size_t subject_size);

bool waste_find_duplicate_strings(struct waste_search *search);
bool waste_find_event_handlers(struct waste_search *search);
bool waste_find_pinning(struct waste_search *search);

#endif
