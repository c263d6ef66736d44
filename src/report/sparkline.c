#include "report/sparkline.h"

#include "base/console.h"
#include "base/units.h"

enum { LEVELS = 8, TITLE_WIDTH = 12, RANGE_WIDTH = 23, FEWEST_CELLS = 8, MOST_CELLS = 100 };

static int64_t highest_of(const int64_t *bytes, size_t first, size_t end)
{
    int64_t highest = -1;
    for (size_t i = first; i < end; i++)
        highest = bytes[i] > highest ? bytes[i] : highest;
    return highest;
}

void sparkline_print(FILE *out, const char *title, const int64_t *bytes, size_t count, size_t width)
{
    static const char *const blocks[LEVELS] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    static const char *const marks[LEVELS] = {"_", ".", ",", "-", "=", "+", "*", "#"};
    const char *const *levels = console_has_unicode() ? blocks : marks;
    int64_t highest = highest_of(bytes, 0, count), lowest = highest;
    if (highest < 0)
        return;
    for (size_t i = 0; i < count; i++)
        lowest = bytes[i] >= 0 && bytes[i] < lowest ? bytes[i] : lowest;

    size_t cells = width > TITLE_WIDTH + RANGE_WIDTH + FEWEST_CELLS
                       ? width - TITLE_WIDTH - RANGE_WIDTH
                       : FEWEST_CELLS;
    cells = cells < MOST_CELLS ? cells : MOST_CELLS;
    cells = cells < count ? cells : count;
    fprintf(out, "%-*s", TITLE_WIDTH, title);
    for (size_t cell = 0; cell < cells; cell++) {
        int64_t value = highest_of(bytes, cell * count / cells, (cell + 1) * count / cells);
        double share = highest > lowest ? (double)(value - lowest) / (double)(highest - lowest) : 0;
        fputs(value < 0 ? " " : levels[(size_t)(share * (LEVELS - 0.001))], out);
    }
    fprintf(out, "  %s to %s\n", units_size(lowest).text, units_size(highest).text);
}
