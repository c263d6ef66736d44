/* Reads the input as a PDB, as an assembly that has one embedded, and as machine code. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "record/lines/native_flow.h"
#include "record/lines/symbols.h"

enum { METHODS_TRIED = 64 };

static void choose_lines(const struct pdb *pdb, uint32_t method, struct il_code code,
                         struct sequence_points *points)
{
    if (!pdb_read_points(pdb, method, points, &(struct error){0}))
        abort();
    for (size_t i = 1; i < points->count; i++)
        if (points->items[i].offset <= points->items[i - 1].offset)
            abort();
    pdb_reveal_awaits(pdb, method, points);
    const uint32_t mapped[] = {0, code.size / 8, code.size / 2};
    const int64_t offsets[] = {-1, mapped[1], mapped[2]};
    const struct neighbours neighbours = {
        {{0}, 1}, {{mapped[2]}, method % 2}, method % 4 < 2, method % 8 < 4};
    for (size_t i = 0; i < sizeof offsets / sizeof *offsets; i++) {
        const struct il_place place = {offsets[i], mapped, sizeof mapped / sizeof *mapped,
                                       &neighbours};
        char name[PATH_MAX];
        if (pdb_document_name(pdb, line_choose(code, points, &place).document, name, sizeof name) &&
            !strlen(name))
            abort();
    }
}

/* The first bytes are the map, and the rest is machine code. */
static void follow_jumps(const uint8_t *data, size_t size)
{
    enum { ENTRY_COUNT = 4, MAP_SIZE = 2 * ENTRY_COUNT, MAX_SIZE = 256 };
    static struct native_code code = {.entry_count = ENTRY_COUNT};
    if (size <= MAP_SIZE)
        return;
    for (size_t i = 0; i < ENTRY_COUNT; i++)
        code.entries[i] = (struct native_entry){data[2 * i], data[2 * i + 1] + IL_EPILOGUE};
    code.size = size - MAP_SIZE < MAX_SIZE ? (uint32_t)(size - MAP_SIZE) : MAX_SIZE;
    memcpy(code.bytes, data + MAP_SIZE, code.size);
    struct neighbours neighbours;
    if (native_flow_find(&code, code.size / 2, &neighbours))
        free(il_paths_between(il_code_of(code.bytes, code.size), &neighbours,
                              &(struct il_offsets){0}));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    follow_jumps(data, size);
    struct sequence_points points = {0};
    struct pdb pdb;
    /* A PDB has no IL, so its own last bytes serve. */
    uint32_t code_size = size < 256 ? (uint32_t)size : 256;
    if (pdb_open(&pdb, data, size))
        for (uint32_t row = 0; row < METHODS_TRIED; row++)
            choose_lines(&pdb, TOKEN_METHOD | row,
                         (struct il_code){.bytes = data + size - code_size, .size = code_size},
                         &points);

    struct symbols symbols = {.assembly = {malloc(size), size}};
    if (!symbols.assembly.bytes)
        abort();
    memcpy(symbols.assembly.bytes, data, size);
    /* The first try opens the tables, from which the second gets the id that it asks for. */
    struct image_id id = {.kind = IMAGE_ID_OF_MODULE};
    symbols_open(&symbols, &id);
    const uint8_t *module_id = tables_guid(&symbols.tables, COLUMN_MODULE_ID, 1);
    if (module_id)
        memcpy(id.bytes, module_id, GUID_SIZE);
    if (symbols_open(&symbols, &id) == SYMBOLS_OPEN)
        for (uint32_t row = 0; row < METHODS_TRIED; row++)
            choose_lines(&symbols.pdb, TOKEN_METHOD | row,
                         symbols_code(&symbols, TOKEN_METHOD | row), &points);
    symbols_free(&symbols);
    free(points.items);
    return 0;
}
