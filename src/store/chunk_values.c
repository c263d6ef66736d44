/* Chunks of values. */
#include <string.h>

#include "store/chunk.h"

enum run_column { ID_STEPS, LAYOUTS, WIDTHS, FIRSTS, COUNTS, LEFT_OUT, RUN_COLUMN_COUNT };

_Static_assert(RUN_COLUMN_COUNT *COLUMN_CAPACITY(MAX_CHUNK_RUNS) +
                       COLUMN_CAPACITY(MAX_CHUNK_CELLS) <=
                   MAX_RAW_SIZE,
               "values must fit");
_Static_assert((int)MAX_CHUNK_CELLS <= (int)MAX_CHUNK_REFS, "the scratch columns must hold them");

enum { CELL_STREAMS = 4096 };

/* Gives each cell its place among those of the same field, so that like values lie together. */
static size_t order_cells(struct chunk_scratch *scratch, const struct value_run *runs, size_t count)
{
    uint32_t starts[CELL_STREAMS + 1] = {0};
    size_t cell_count = 0;
    for (const struct value_run *run = runs; run < runs + count; run++) {
        uint32_t first_stream = run->layout * UINT32_C(0x9e3779b1) >> 16;
        for (uint32_t element = 0; element < run->count; element++) {
            for (uint32_t field = 0; field < run->width; field++) {
                uint16_t stream = (first_stream + field) % CELL_STREAMS;
                scratch->streams[cell_count++] = stream;
                starts[stream + 1]++;
            }
        }
    }
    for (size_t stream = 0; stream < CELL_STREAMS; stream++)
        starts[stream + 1] += starts[stream];
    for (size_t i = 0; i < cell_count; i++)
        scratch->order[i] = (uint16_t)starts[scratch->streams[i]]++;
    return cell_count;
}

size_t chunk_encode_values(struct chunk_scratch *scratch, const struct chunk_head *head,
                           const struct value_run *runs, const uint64_t *cells, uint8_t *raw)
{
    uint64_t(*columns)[MAX_CHUNK_REFS] = scratch->columns;
    uint32_t previous_id = head->first_id;
    for (size_t i = 0; i < head->row_count; i++) {
        const struct value_run *run = &runs[i];
        columns[ID_STEPS][i] = run->object_id - previous_id;
        columns[LAYOUTS][i] = run->layout;
        columns[WIDTHS][i] = run->width;
        columns[FIRSTS][i] = run->first;
        columns[COUNTS][i] = run->count;
        columns[LEFT_OUT][i] = run->length - run->first - run->count;
        previous_id = run->object_id;
    }
    uint8_t *at = raw;
    for (size_t column = 0; column < RUN_COLUMN_COUNT; column++)
        at = column_put(at, columns[column], head->row_count);
    size_t cell_count = order_cells(scratch, runs, head->row_count);
    for (size_t i = 0; i < cell_count; i++)
        columns[0][scratch->order[i]] = cells[i];
    return (size_t)(column_put(at, columns[0], cell_count) - raw);
}

bool chunk_decode_values(struct chunk_scratch *scratch, const struct chunk_head *head,
                         const uint8_t *raw, struct value_run *runs, uint64_t *cells)
{
    uint64_t(*columns)[MAX_CHUNK_REFS] = scratch->columns;
    const uint8_t *end = raw + head->raw_size;
    for (size_t column = 0; column < RUN_COLUMN_COUNT; column++)
        if (!column_get(&raw, end, columns[column], head->row_count))
            return false;
    uint32_t id = head->first_id;
    uint64_t cell_count = 0;
    for (size_t i = 0; i < head->row_count; i++) {
        uint64_t width = columns[WIDTHS][i], first = columns[FIRSTS][i];
        uint64_t count = columns[COUNTS][i], left_out = columns[LEFT_OUT][i];
        if (columns[ID_STEPS][i] > head->last_id - id ||
            (columns[LAYOUTS][i] | width | first | count | left_out) > UINT32_MAX ||
            first + count + left_out > UINT32_MAX || width * count == 0 ||
            width * count > MAX_CHUNK_CELLS - cell_count)
            return false;
        id += (uint32_t)columns[ID_STEPS][i];
        runs[i] = (struct value_run){.object_id = id,
                                     .layout = (uint32_t)columns[LAYOUTS][i],
                                     .width = (uint32_t)width,
                                     .first = (uint32_t)first,
                                     .count = (uint32_t)count,
                                     .length = (uint32_t)(first + count + left_out),
                                     .cells = cells + cell_count};
        cell_count += width * count;
    }
    if (!column_get(&raw, end, columns[0], cell_count) || raw != end)
        return false;
    order_cells(scratch, runs, head->row_count);
    for (size_t i = 0; i < cell_count; i++)
        cells[i] = columns[0][scratch->order[i]];
    return true;
}
