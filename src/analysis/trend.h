/* Whether a series of figures keeps rising. */
#ifndef HEAPDB_ANALYSIS_TREND_H
#define HEAPDB_ANALYSIS_TREND_H

#include <stddef.h>
#include <stdint.h>

enum trend {
    TREND_NONE,     /* it gained too little, or it ebbs and flows */
    TREND_ONCE,     /* its only rise is into the last figure */
    TREND_LEVELLED, /* it rose, and has been flat for longer than it ever paused */
    TREND_GROWING,  /* steadily, in steps, or under noise. Of two figures: it rose */
};

enum trend trend_of(const int64_t *values, size_t count, int64_t min_growth);

#endif
