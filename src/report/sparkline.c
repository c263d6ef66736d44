#include "report/sparkline.h"

#include "base/console.h"
#include "base/units.h"

enum { LEVELS = 8, TITLE_WIDTH = 17, RANGE_WIDTH = 23, FEWEST_CELLS = 8, MOST_CELLS = 100 };

static int64_t cell_value(enum sparkline_kind kind, const int64_t *bytes, size_t first, size_t end)
{
    int64_t peak = -1;
    double sum = 0, count = 0;
    for (size_t i = first; i < end; i++) {
        if (bytes[i] < 0)
            continue;
        peak = bytes[i] > peak ? bytes[i] : peak;
        sum += (double)bytes[i];
        count++;
    }
    bool takes_mean = kind == SPARKLINE_MEANS && count > 1 && sum / count < (double)peak;
    return takes_mean ? (int64_t)(sum / count) : peak;
}

void sparkline_print(FILE *out, const char *title, enum sparkline_kind kind, const int64_t *bytes,
                     size_t count, size_t width)
{
    static const char *const blocks[LEVELS] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    static const char *const marks[LEVELS] = {"_", ".", ",", "-", "=", "+", "*", "#"};
    const char *const *levels = console_has_unicode() ? blocks : marks;
    size_t cells = width > TITLE_WIDTH + RANGE_WIDTH + FEWEST_CELLS
                       ? width - TITLE_WIDTH - RANGE_WIDTH
                       : FEWEST_CELLS;
    cells = cells < MOST_CELLS ? cells : MOST_CELLS;
    cells = cells < count ? cells : count;

    int64_t values[MOST_CELLS], lowest = INT64_MAX, highest = -1;
    for (size_t cell = 0; cell < cells; cell++) {
        int64_t value = cell_value(kind, bytes, cell * count / cells, (cell + 1) * count / cells);
        lowest = value >= 0 && value < lowest ? value : lowest;
        highest = value > highest ? value : highest;
        values[cell] = value;
    }
    if (highest < 0)
        return;
    fprintf(out, "%-*s", TITLE_WIDTH, title);
    for (size_t cell = 0; cell < cells; cell++) {
        double share =
            highest > lowest ? (double)(values[cell] - lowest) / (double)(highest - lowest) : 0;
        fputs(values[cell] < 0 ? " " : levels[(size_t)(share * (LEVELS - 0.001))], out);
    }
    fprintf(out, "  %s to %s\n", units_size(lowest).text, units_size(highest).text);
}
