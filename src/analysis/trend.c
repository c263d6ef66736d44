#include "analysis/trend.h"

#include <stdbool.h>

/* A rise that is this many times smaller than the usual one is drift. */
enum { DRIFT_RATIO = 16 };
/* From so many figures on, a trend shows through noise that hides each single rise. */
enum { ENOUGH_FOR_NOISE = 9 };

struct range {
    int64_t least, most, mean;
};

static struct range range_of(const int64_t *values, size_t from, size_t to)
{
    struct range range = {values[from], values[from], 0};
    for (size_t i = from; i < to; i++) {
        range.least = values[i] < range.least ? values[i] : range.least;
        range.most = values[i] > range.most ? values[i] : range.most;
        range.mean += values[i] / (int64_t)(to - from);
    }
    return range;
}

/* By how much every figure from `at` on lies above every one before it. */
static int64_t rise_at(const int64_t *values, size_t count, size_t at)
{
    return range_of(values, at, count).least - range_of(values, 0, at).most;
}

/* The largest rise may be a warm-up, so the second largest stands for the usual one. */
static int64_t usual_rise(const int64_t *values, size_t count, int64_t *largest)
{
    int64_t second = *largest = 0;
    for (size_t at = 1; at < count; at++) {
        int64_t rise = rise_at(values, count, at);
        if (rise > second)
            second = rise < *largest ? rise : *largest;
        *largest = rise > *largest ? rise : *largest;
    }
    return second;
}

static bool rises_under_noise(const int64_t *values, size_t count)
{
    size_t third = count / 3;
    struct range first = range_of(values, 0, third), last = range_of(values, count - third, count);
    struct range middle = range_of(values, third, count - third);
    int64_t early = middle.mean - first.mean, late = last.mean - middle.mean;
    return last.least - first.most >= (early + late) / 3 && early > 0 && late >= early / 2 &&
           early >= late / 4;
}

enum trend trend_of(const int64_t *values, size_t count, int64_t min_growth)
{
    size_t last = count - 1;
    int64_t growth = values[last] - values[0];
    if (growth <= 0 || growth < min_growth)
        return TREND_NONE;
    if (count == 2)
        return TREND_GROWING;
    int64_t largest, drift = usual_rise(values, count, &largest) / DRIFT_RATIO, total = 0;
    if (drift < min_growth / 4 / (int64_t)last)
        drift = min_growth / 4 / (int64_t)last;
    size_t rises = 0, latest = 0, longest_pause = 1;
    bool has_dips = false;
    for (size_t at = 1; at < count; at++) {
        int64_t rise = rise_at(values, count, at);
        has_dips |= values[at] < values[at - 1] - drift;
        if (rise <= drift)
            continue;
        if (rises++ && at - latest > longest_pause)
            longest_pause = at - latest;
        latest = at;
        total += rise;
    }
    if (has_dips && count >= ENOUGH_FOR_NOISE && rises_under_noise(values, count))
        return TREND_GROWING;
    if (!rises || values[last] < range_of(values, 0, count).most - growth / 4)
        return TREND_NONE;
    /* Noise alone often starts at its lowest and ends at its highest, which makes two rises. */
    bool rose_again = rises >= (has_dips ? 3 : 2) &&
                      total - largest >= (min_growth < growth / 3 ? min_growth : growth / 3);
    /* A list that doubles pauses twice as long each time. */
    if (rose_again && last - latest < 2 * longest_pause && 2 * latest > last)
        return TREND_GROWING;
    if (rise_at(values, count, last) == largest)
        return has_dips ? TREND_NONE : TREND_ONCE;
    return total >= growth / 2 ? TREND_LEVELLED : TREND_NONE;
}
