/* Numbers that mostly lie near the one before, in a byte each. They can be read only in turn. */
#ifndef HEAPDB_ANALYSIS_DELTA_LIST_H
#define HEAPDB_ANALYSIS_DELTA_LIST_H

#include <stdlib.h>

#include "analysis/memory.h"
#include "base/array.h"

enum { DELTA_IS_FAR = INT8_MIN };

struct delta_list {
    int8_t *deltas;     /* from `memory_large`; the first is from 0 */
    struct id_list far; /* the number for each DELTA_IS_FAR */
};

static inline bool delta_is_near(uint32_t before, uint32_t number)
{
    return number - before + INT8_MAX <= 2 * INT8_MAX;
}

static inline bool delta_list_put(struct delta_list *list, uint32_t index, uint32_t before,
                                  uint32_t number, struct error *error)
{
    bool is_near = delta_is_near(before, number);
    list->deltas[index] = (int8_t)(is_near ? (int32_t)(number - before) : DELTA_IS_FAR);
    return is_near || id_list_add(&list->far, number, error);
}

static inline void delta_list_free(struct delta_list *list)
{
    memory_large_free(list->deltas);
    free(list->far.ids);
    *list = (struct delta_list){0};
}

struct delta_reader {
    const int8_t *deltas;
    const uint32_t *far;
    uint32_t number;
};

static inline struct delta_reader delta_reader_of(const struct delta_list *list)
{
    return (struct delta_reader){list->deltas, list->far.ids, 0};
}

static inline uint32_t delta_read(struct delta_reader *reader)
{
    int32_t delta = (int32_t)*reader->deltas++;
    uint32_t near = reader->number + (uint32_t)delta;
    return reader->number = __builtin_expect(delta == DELTA_IS_FAR, 0) ? *reader->far++ : near;
}

#endif
