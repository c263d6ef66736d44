#include "record/lines/frame_lines.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/console.h"
#include "base/map.h"
#include "record/lines/native_flow.h"
#include "record/lines/symbols.h"
#include "store/profile_lines.h"

enum { MAX_KEPT_BYTES = 512 << 20 };

/* An agent tells of a frame within a second or two, or never. */
static const int64_t patience_ns = INT64_C(60) * 1000000000;

struct place {
    int64_t time_ns;
    size_t file; /* its index in `files` */
    uint32_t line;
};

/* The values of the first three maps count from 1, and 0 is none. */
struct frame_lines {
    struct code_map *map;
    int64_t clock_origin_ns;
    struct target_files target;
    struct map symbols_by_id, symbols_by_key, places_by_frame;
    struct map files, warned_paths;
    struct symbols *symbols;
    size_t symbols_count, symbols_capacity, kept_bytes;
    struct place *places;
    size_t place_count, place_capacity;
    struct sequence_points points;
    uint32_t mapped[WIRE_MAX_IL_OFFSETS];
    /* From the latest WIRE_NATIVE_CODE, until the next place. */
    struct native_code native;
    uint64_t native_frame;
    uint32_t native_offset;
};

bool frame_lines_open(struct code_map *map, pid_t pid, int64_t clock_origin_ns,
                      struct frame_lines **lines, struct error *error)
{
    if (!awaited_lines_begin(map->store, error))
        return false;
    *lines = calloc(1, sizeof **lines);
    if (!*lines)
        return error_no_memory(error);
    (*lines)->map = map;
    (*lines)->clock_origin_ns = clock_origin_ns;
    (*lines)->target = target_files_open(pid);
    return true;
}

void frame_lines_free(struct frame_lines *lines)
{
    if (!lines)
        return;
    target_files_close(&lines->target);
    for (size_t i = 0; i < lines->symbols_count; i++)
        symbols_free(&lines->symbols[i]);
    struct map *maps[] = {&lines->symbols_by_id, &lines->symbols_by_key, &lines->places_by_frame,
                          &lines->files, &lines->warned_paths};
    for (size_t i = 0; i < COUNT_OF(maps); i++)
        map_free(maps[i]);
    free(lines->symbols);
    free(lines->places);
    free(lines->points.items);
    free(lines);
}

/* --- Images --- */

static bool warn_once(struct frame_lines *lines, const char *path, const char *cause,
                      struct error *error)
{
    int64_t *count = map_insert(&lines->warned_paths, path, strlen(path), error);
    if (count && (*count)++ == 0)
        console_warn("the frames of %s get no lines, as %s", path, cause);
    return count;
}

/* Leaves `number` at 0 if the image has no PDB that can be used. */
static bool load_symbols(struct frame_lines *lines, const char *path, const struct image_id *id,
                         int64_t *number, struct error *error)
{
    static const char *const causes[] = {
        [SYMBOLS_OPEN] = "the assemblies and PDBs before it fill the 512 MiB that are kept",
        [SYMBOLS_UNREADABLE] = ("it or its PDB is damaged, over 128 MiB or not portable; build it "
                                "with <DebugType>portable</DebugType>"),
        [SYMBOLS_REPLACED] = "that file is no longer the one that was loaded; restart the program",
        [SYMBOLS_FOREIGN] = "its PDB is from another build; deploy the two together",
    };
    if (!array_reserve(&lines->symbols, &lines->symbols_capacity, lines->symbols_count + 1, error))
        return false;
    struct symbols symbols = {0};
    enum symbols_result result = symbols_load(&symbols, &lines->target, path, id);
    size_t kept_bytes = lines->kept_bytes + symbols.assembly.size + symbols.pdb_file.size;
    if (result != SYMBOLS_OPEN || kept_bytes > MAX_KEPT_BYTES) {
        symbols_free(&symbols);
        return result == SYMBOLS_MISSING || warn_once(lines, path, causes[result], error);
    }
    lines->kept_bytes = kept_bytes;
    lines->symbols[lines->symbols_count++] = symbols;
    *number = (int64_t)lines->symbols_count;
    return true;
}

static bool accept_image(struct frame_lines *lines, struct decoder *message, struct error *error)
{
    char path[PATH_MAX];
    uint64_t key = decode_unsigned(message, UINT64_MAX);
    struct image_id id = {
        .kind = (enum image_id_kind)decode_unsigned(message, IMAGE_ID_KIND_COUNT - 1)};
    for (size_t i = 0; i < IMAGE_ID_SIZE; i++)
        id.bytes[i] = (uint8_t)decode_unsigned(message, UINT8_MAX);
    decode_text(message, path, sizeof path);
    if (message->is_bad)
        return true;
    size_t known_count = lines->symbols_by_id.count;
    int64_t *number = map_insert(&lines->symbols_by_id, id.bytes, sizeof id.bytes, error);
    int64_t *current = map_insert(&lines->symbols_by_key, &key, sizeof key, error);
    if (!number || !current ||
        (lines->symbols_by_id.count > known_count &&
         !load_symbols(lines, path, &id, number, error)))
        return false;
    *current = *number;
    return true;
}

/* --- Places --- */

struct told_place {
    uint32_t token;
    int64_t il_hash;
    struct il_place il;
};

static int compare_offsets(const void *a, const void *b)
{
    uint32_t first = *(const uint32_t *)a, second = *(const uint32_t *)b;
    return (first > second) - (first < second);
}

static bool find_line(struct frame_lines *lines, const struct symbols *symbols,
                      const struct told_place *told, struct place *place, struct error *error)
{
    struct il_code code = symbols_code(symbols, told->token);
    if (told->il_hash >= 0 && told->il_hash != il_hash(code.bytes, code.size))
        return true;
    if (!pdb_read_points(&symbols->pdb, told->token, &lines->points, error))
        return false;
    pdb_reveal_awaits(&symbols->pdb, told->token, &lines->points);
    qsort(lines->mapped, told->il.mapped_count, sizeof *lines->mapped, compare_offsets);
    struct source_line source = line_choose(code, &lines->points, &told->il);
    char name[PATH_MAX];
    if (!source.line || !pdb_document_name(&symbols->pdb, source.document, name, sizeof name))
        return true;
    size_t known_count = lines->files.count;
    int64_t *file = map_insert(&lines->files, name, strlen(name), error);
    if (!file)
        return false;
    if (lines->files.count > known_count)
        *file = (int64_t)known_count;
    place->file = (size_t)*file;
    place->line = source.line;
    return true;
}

static bool keep_place(struct frame_lines *lines, uint64_t frame, const struct place *place,
                       struct error *error)
{
    if (!array_reserve(&lines->places, &lines->place_capacity, lines->place_count + 1, error))
        return false;
    int64_t *number = map_insert(&lines->places_by_frame, &frame, sizeof frame, error);
    if (!number)
        return false;
    if (!*number)
        *number = (int64_t)++lines->place_count;
    lines->places[*number - 1] = *place;
    return true;
}

static void accept_native_code(struct frame_lines *lines, struct decoder *message)
{
    struct native_code *code = &lines->native;
    uint64_t frame = decode_unsigned(message, UINT64_MAX);
    lines->native_offset = (uint32_t)decode_unsigned(message, UINT32_MAX);
    code->entry_count = (uint32_t)decode_unsigned(message, WIRE_MAX_IL_OFFSETS);
    for (uint32_t i = 0; i < code->entry_count; i++) {
        uint32_t native_offset = (uint32_t)decode_unsigned(message, UINT32_MAX);
        int64_t il_offset = decode_signed(message);
        message->is_bad |= il_offset < IL_EPILOGUE || il_offset > INT32_MAX;
        code->entries[i] = (struct native_entry){native_offset, (int32_t)il_offset};
    }
    for (code->size = 0; decoder_has_more(message) && code->size < WIRE_MAX_NATIVE_SIZE;)
        code->bytes[code->size++] = (uint8_t)decode_unsigned(message, UINT8_MAX);
    message->is_bad |= decoder_has_more(message);
    lines->native_frame = message->is_bad ? 0 : frame;
}

static bool accept_place(struct frame_lines *lines, struct decoder *message, struct error *error)
{
    struct place place = {.time_ns = decode_figure(message) - lines->clock_origin_ns};
    uint64_t frame = decode_unsigned(message, UINT64_MAX);
    uint64_t key = decode_unsigned(message, UINT64_MAX);
    struct told_place told = {.il.mapped = lines->mapped};
    told.token = (uint32_t)decode_unsigned(message, UINT32_MAX);
    told.il_hash = decode_maybe(message);
    told.il.offset = decode_maybe(message);
    while (decoder_has_more(message) && told.il.mapped_count < WIRE_MAX_IL_OFFSETS)
        lines->mapped[told.il.mapped_count++] = (uint32_t)decode_unsigned(message, INT32_MAX);
    message->is_bad |= decoder_has_more(message);
    if (message->is_bad)
        return true;
    struct neighbours neighbours;
    if (frame && frame == lines->native_frame &&
        native_flow_find(&lines->native, lines->native_offset, &neighbours))
        told.il.neighbours = &neighbours;
    lines->native_frame = 0;
    const int64_t *number = map_find(&lines->symbols_by_key, &key, sizeof key);
    return (!number || !*number ||
            find_line(lines, &lines->symbols[*number - 1], &told, &place, error)) &&
           keep_place(lines, frame, &place, error);
}

bool frame_lines_accept(struct frame_lines *lines, uint32_t type, struct decoder *message,
                        struct error *error)
{
    if (type == WIRE_NATIVE_CODE) {
        accept_native_code(lines, message);
        return true;
    }
    return (type == WIRE_IMAGE ? accept_image : accept_place)(lines, message, error);
}

/* --- Frames --- */

static const struct place *latest_place(const struct frame_lines *lines, uint64_t frame)
{
    const int64_t *number = map_find(&lines->places_by_frame, &frame, sizeof frame);
    return number ? &lines->places[*number - 1] : NULL;
}

void frame_lines_find(const struct frame_lines *lines, uint64_t frame,
                      const struct code_match *match, struct sample_frame *found)
{
    if (!frame_has_place(frame))
        return;
    /* Other code may have had the address at another time. */
    const struct place *place = latest_place(lines, frame);
    if (!place || match->method_id == QUERY_NULL || place->time_ns < match->from_ns ||
        place->time_ns >= match->until_ns) {
        found->awaited = frame;
    } else if (place->line) {
        found->file = map_key(&lines->files, place->file);
        found->line = place->line;
    }
}

struct settling {
    struct frame_lines *lines;
    int64_t now_ns;
};

static bool settle_frame(void *context, const struct awaited_line *awaited,
                         struct sample_frame *found, struct error *error)
{
    const struct settling *settling = context;
    const struct code_map *map = settling->lines->map;
    const struct place *place = latest_place(settling->lines, awaited->frame);
    struct code_match match = {awaited->method_id, INT64_MIN, INT64_MAX};
    if (place && frame_is_address(awaited->frame) &&
        !code_map_find(map->store, map->recording_id, (int64_t)address_of_frame(awaited->frame),
                       awaited->time_ns, &match, error))
        return false;
    if (match.method_id == awaited->method_id)
        frame_lines_find(settling->lines, awaited->frame, &match, found);
    if (settling->now_ns - awaited->time_ns > patience_ns)
        found->awaited = 0;
    return true;
}

bool frame_lines_settle(struct frame_lines *lines, int64_t now_ns, struct error *error)
{
    return awaited_lines_settle(lines->map->store, settle_frame, &(struct settling){lines, now_ns},
                                error);
}
