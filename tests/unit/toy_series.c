#include "toy_series.h"

#include <string.h>

void draw_series(struct toy_series *series, void (*draw)(struct toy *toy, int count))
{
    series->toy = toy_begin();
    for (int round = 0; round < ROUNDS; round++) {
        draw(&series->toy, (round + 1) * STEP);
        series->snapshots[round] = toy_store(&series->toy, true);
        series->inputs[round] =
            (struct leak_input){series->toy.store, &series->snapshots[round], round * HOUR_NS};
    }
}

const struct leak_list *find_suspects(struct toy_series *series)
{
    MUST(leaks_find(series->inputs, ROUNDS, LEAKS_DEFAULT_MIN_GROWTH, SIZE_MAX, &series->report,
                    &fixture_error));
    return &series->report.suspects;
}

void end_series(struct toy_series *series)
{
    leak_report_free(&series->report);
    toy_end(&series->toy);
}

bool is_leak(const struct leak_suspect *suspect, const char *field, const char *class)
{
    return strcmp(holder_name_field(&suspect->holder).text, field) == 0 &&
           strcmp(suspect->class, class) == 0 && suspect->growth_count == ADDED;
}

uint32_t add_singleton(struct toy *toy, const char *class)
{
    return toy_root(toy, ROOT_STRONG, NULL, toy_object(toy, class, 48));
}

uint32_t add_array(struct toy *toy, uint32_t owner, int64_t slot)
{
    return toy_child(toy, owner, slot, "System.Object[]", 64);
}

void fill_array(struct toy *toy, uint32_t array, const char *class, int count)
{
    for (int i = 0; i < count; i++)
        toy_child(toy, array, FIRST_ELEMENT + i, class, ITEM_SIZE);
}
