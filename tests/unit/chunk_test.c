#include <stdio.h>
#include <string.h>

#include "../fuzz/chunk_fuzz.h"
#include "base/array.h"
#include "store/call_block.h"
#include "store/chunk.h"
#include "store_fixture.h"

static void columns_of_any_width_with_any_outliers_read_back(void)
{
    enum { MAX_COUNT = 700 };
    uint64_t seed = 1, values[MAX_COUNT], back[MAX_COUNT];
    for (int trial = 0; trial < 3000; trial++) {
        size_t count = seeded_random(&seed) % MAX_COUNT;
        uint64_t base = seeded_random(&seed) >> seeded_random(&seed) % 64;
        uint64_t width = seeded_random(&seed) % 64, shift = seeded_random(&seed) % 5;
        uint64_t rarity = seeded_random(&seed) % 300 + 1;
        for (size_t i = 0; i < count; i++) {
            uint64_t random = seeded_random(&seed);
            values[i] = base + (random >> (random % rarity ? width : 0) << shift);
        }
        uint8_t *bytes = malloc(COLUMN_CAPACITY(count));
        REQUIRE(bytes);
        const uint8_t *at = bytes, *end = column_put(bytes, values, count);
        CU_ASSERT(column_get(&at, end, back, count) && at == end);
        CU_ASSERT(memcmp(values, back, count * sizeof *values) == 0);
        at = bytes;
        CU_ASSERT(count == 0 || !column_get(&at, end - 1, back, count));
        free(bytes);
    }
}

static size_t make_input(enum chunk_kind kind, uint64_t seed, uint8_t *input)
{
    static struct chunk_scratch scratch;
    static const struct string_value strings[] = {{1, 2, 3, "ab", 2}, {9, 500, 77, "c\0d", 3}};
    static const uint64_t cells[] = {7, UINT64_MAX, 0, 300, 9, 301, 9};
    static const struct value_run runs[] = {{1, 0, 3, 0, 1, 1, cells},
                                            {9, 1, 2, 4, 2, 8, cells + 3}};
    // clang-format off
    static const uint8_t layout[] = {
        16, 12,
        VALUE_ENUM, 0, 1, 'e', VALUE_INT32, 1, 'E', 1, 'A', 5, 0,
        VALUE_INT64, 4, 3, 't', '.', 'x',
        VALUE_TIME_SPAN, 4, 1, 't', 1};
    // clang-format on
    struct fixture_heap heap = fixture_heap_make(seed, 20 + seed * 40);
    size_t rows[] = {heap.object_count, heap.ref_count, COUNT_OF(strings), COUNT_OF(runs), 1};
    struct chunk_fuzz_prefix prefix = {(uint16_t)kind, (uint16_t)rows[kind],
                                       (uint16_t)heap.object_count, 0};
    struct chunk_head head = {
        .first_id = 1, .last_id = prefix.last_id, .row_count = prefix.row_count};
    uint8_t *raw = mempcpy(input, &prefix, sizeof prefix);
    size_t size = kind == CHUNK_OBJECTS ? chunk_encode_objects(&scratch, &head, heap.objects, raw)
                  : kind == CHUNK_REFS
                      ? chunk_encode_refs(&scratch, &head, chunk_fuzz_owners(), heap.refs, raw)
                  : kind == CHUNK_VALUES ? chunk_encode_values(&scratch, &head, runs, cells, raw)
                  : kind == CHUNK_VALUE_LAYOUTS
                      ? (size_t)((uint8_t *)mempcpy(raw, layout, sizeof layout) - raw)
                      : chunk_encode_strings(&scratch, &head, strings, raw);
    fixture_heap_free(&heap);
    return sizeof prefix + size;
}

static size_t make_call_input(uint16_t kind, uint64_t seed, uint8_t *input)
{
    static struct call_columns columns;
    static const char names[] = "\0A.m\0\0B.n";
    struct chunk_fuzz_prefix prefix = {.kind = kind, .row_count = (uint16_t)(3 + seed * 60)};
    uint8_t *raw = mempcpy(input, &prefix, sizeof prefix);
    if (kind == FUZZ_METHOD_NAMES) {
        memcpy(raw, names, sizeof names);
        return sizeof prefix + sizeof names;
    }
    for (uint32_t row = 0, before = 0; row < prefix.row_count; row++) {
        uint32_t bits = (uint32_t)seeded_random(&seed), id = before + bits % 9 + 1;
        struct call_note note = {bits % 7 ? 0 : bits, (int32_t)(bits % 5) - 2,
                                 (uint16_t)(bits % 300), bits % 16};
        call_block_set_row(&columns, row, (struct noted_object){id, note}, before);
        before = id;
    }
    return sizeof prefix + call_block_encode(&columns, prefix.row_count, raw);
}

static void save_as_fuzz_seed(const uint8_t *input, size_t size, uint64_t number)
{
    const char *folder = getenv("HEAPDB_FUZZ_SEEDS");
    char path[4096];
    if (folder && snprintf(path, sizeof path, "%s/seed-%d", folder, (int)number) > 0)
        fixture_save(path, input, size);
}

static void mutated_chunks_are_refused_or_decode_within_range(void)
{
    static uint8_t input[MAX_RAW_SIZE];
    size_t accepted = 0, refused = 0;
    for (uint64_t trial = 0; trial < UINT64_C(8) * FUZZ_KIND_COUNT; trial++) {
        uint64_t seed = trial;
        uint16_t kind = (uint16_t)(trial % FUZZ_KIND_COUNT);
        size_t size = kind < FUZZ_CALL_NOTES
                          ? make_input((enum chunk_kind)kind, trial / FUZZ_KIND_COUNT, input)
                          : make_call_input(kind, trial / FUZZ_KIND_COUNT, input);
        CU_ASSERT(chunk_fuzz_accepts(input, size));
        save_as_fuzz_seed(input, size, trial);
        for (int round = 0; round < 300; round++) {
            /* Its own block, so that a sanitizer sees a read past the end. */
            size_t kept = round % 10 ? size : seeded_random(&seed) % size + 1;
            uint8_t *mutant = malloc(kept);
            REQUIRE(mutant);
            memcpy(mutant, input, kept);
            for (int change = 0; change <= round % 3; change++)
                mutant[seeded_random(&seed) % kept] = (uint8_t)seeded_random(&seed);
            *(chunk_fuzz_accepts(mutant, kept) ? &accepted : &refused) += 1;
            free(mutant);
        }
    }
    CU_ASSERT(accepted > 500 && refused > 500);
}

static void random_targets_cost_little_more_than_their_bits(void)
{
    enum { COUNT = 1 << 17, TARGET_BITS = 17 };
    int64_t id;
    uint64_t seed = 1;
    struct snapshot_writer *writer;
    struct snapshot snapshot = snapshot_blank();
    struct store *store = fixture_record(scratch_path("size"), &id);
    MUST(snapshot_writer_begin(store, id, &writer, &fixture_error));
    for (uint32_t i = 0; i < COUNT; i++) {
        struct object object = {
            .address = 4096 + 32 * (uint64_t)i, .size = 32, .class_id = i % 3 + 1};
        MUST(snapshot_writer_add_object(writer, &object, &fixture_error) &&
             snapshot_writer_add_ref(writer, (i + 1) % COUNT + 1, 1, &fixture_error) &&
             snapshot_writer_add_ref(writer, (uint32_t)(seeded_random(&seed) % COUNT) + 1, 2,
                                     &fixture_error));
    }
    MUST(snapshot_writer_commit(writer, &snapshot, NULL, 0, &fixture_error));
    long bytes = strtol(fixture_rows(store, "SELECT sum(length(data)) FROM chunks"), NULL, 10);
    CU_ASSERT(bytes > COUNT * TARGET_BITS / 8 && bytes < COUNT * (TARGET_BITS + 2) / 8);
    fixture_close(store);
}

CU_TestInfo chunk_tests[] = {
    {"columns of any width with any outliers read back",
     columns_of_any_width_with_any_outliers_read_back},
    {"mutated chunks are refused or decode within range",
     mutated_chunks_are_refused_or_decode_within_range},
    {"random targets cost little more than their bits",
     random_targets_cost_little_more_than_their_bits},
    CU_TEST_INFO_NULL,
};
