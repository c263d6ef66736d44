#include "analysis/slices.h"

#include "base/workers.h"

enum { MOST_SLICES = 256, SHORTEST_SLICE = 1 << 14, FEWEST_SLICES = 4 };

struct slice {
    struct task task;
    slice_runner *run;
    const void *context;
    size_t first, end;
};

static void run_slice(void *context, size_t thread)
{
    (void)thread;
    const struct slice *slice = context;
    slice->run(slice->context, slice->first, slice->end);
}

void slices_run(slice_runner *run, const void *context, size_t count)
{
    size_t length = count / MOST_SLICES + SHORTEST_SLICE;
    struct workers *workers =
        count >= FEWEST_SLICES * length ? workers_start(workers_thread_count()) : NULL;
    struct slice slices[MOST_SLICES], *slice = slices;
    for (size_t first = 0; first < count; first += length, slice++) {
        *slice = (struct slice){.task = {.run = run_slice, .context = slice},
                                .run = run,
                                .context = context,
                                .first = first,
                                .end = count - first > length ? first + length : count};
        workers_post(workers, &slice->task);
    }
    workers_stop(workers);
}
