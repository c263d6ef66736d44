/* Tells the recorder where in its method's IL an address on a stack is. */
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "agent/coreclr/tracing/tracing.h"
#include "agent/profile_state.h"
#include "clr/il.h"
#include "clr/image.h"

enum { INFO_GET_IL_FUNCTION_BODY = 22, INFO_GET_IL_TO_NATIVE_MAPPING3 = 91 };

/* The recorder follows the jumps of no other machine code. */
#ifdef __x86_64__
static const bool sends_code = true;
#else
static const bool sends_code = false;
#endif

/* A module with no file of its own may be part of a single-file app, whose PDBs lie beside it. */
static void find_path(struct tracing *tracing, const struct module *module, struct text *path)
{
    uint16_t units[PATH_MAX] = {0};
    uint32_t length = 0;
    COM_CALL(tracing->profiler->info, INFO_GET_MODULE_INFO2, module->id, NULL, PATH_MAX - 1,
             &length, units, NULL, NULL);
    if (units[0] == '/') {
        text_add_utf16(path, units, PATH_MAX);
        return;
    }
    char program[PATH_MAX] = "";
    char *slash =
        readlink("/proc/self/exe", program, sizeof program - 1) > 0 ? strrchr(program, '/') : NULL;
    if (slash)
        slash[1] = '\0';
    text_add(path, program);
    text_add(path, module->name);
}

/* Changes `path`. Most modules have none, and their machine code is of no use to the recorder. */
static bool has_pdb(const struct clr *clr, const struct module *module, struct text *path)
{
    struct debug_entry entry;
    if (image_find_debug_entry(clr, module->image, module->is_flat, DEBUG_EMBEDDED_PDB, &entry))
        return true;
    const char *dot = strrchr(path->chars, '.');
    if (dot && !strchr(dot, '/'))
        text_cut(path, (size_t)(dot - path->chars));
    text_add(path, ".pdb");
    return access(path->chars, F_OK) == 0;
}

/* NULL if the message was dropped. */
static const struct told_image *tell_of_image(struct tracing *tracing, const struct clr *clr,
                                              const struct module *module)
{
    struct told_image *told =
        &tracing->places.images[profile_mix(0, module->id) % TOLD_IMAGE_COUNT];
    if (told->module == module->id)
        return told;
    struct image_id id = {.kind = IMAGE_ID_OF_PDB};
    bool has_id = module->image && !module->is_dynamic &&
                  image_read_pdb_id(clr, module->image, module->is_flat, id.bytes);
    if (has_id) {
        char memory[PATH_MAX];
        struct text path = text_begin(memory, sizeof memory);
        find_path(tracing, module, &path);
        if (!profile_add_image(tracing->profile, module->id, &id, path.chars))
            return NULL;
        told->has_pdb = has_pdb(clr, module, &path);
    }
    told->has_id = has_id;
    atomic_store(&told->module, module->id);
    return told;
}

/* Hot reload and other profilers replace IL, whose offsets then mean nothing to the PDB. */
static bool hash_il(struct tracing *tracing, const struct code_origin *origin,
                    struct profile_place *place)
{
    const uint8_t *body = NULL;
    uint32_t size = 0;
    if (COM_CALL(tracing->profiler->info, INFO_GET_IL_FUNCTION_BODY, origin->module, origin->token,
                 &body, &size) < 0)
        return false;
    struct il_code code = il_code_of(body, size);
    place->il_hash = il_hash(code.bytes, code.size);
    return code.bytes;
}

static bool read_map(struct tracing *tracing, uintptr_t start, uintptr_t address,
                     struct profile_place *place, uint32_t *entry_count)
{
    struct il_range *map = tracing->places.map;
    uint32_t count = 0, holders = 0;
    if (COM_CALL(tracing->profiler->info, INFO_GET_IL_TO_NATIVE_MAPPING3, start,
                 WIRE_MAX_IL_OFFSETS, &count, map) < 0 ||
        count > WIRE_MAX_IL_OFFSETS)
        count = 0;
    for (const struct il_range *range = map; range < map + count; range++) {
        if (range->il_offset >= 0)
            place->mapped[place->mapped_count++] = (uint32_t)range->il_offset;
        if (address - start >= range->native_start && address - start < range->native_end)
            place->il_offset = holders++ ? IL_UNMAPPED : range->il_offset;
    }
    *entry_count = count;
    return place->il_offset >= IL_UNMAPPED;
}

/* Sends nothing of code that is too large, or in two parts. False if the message was dropped. */
static bool tell_of_code(struct tracing *tracing, const struct clr *clr, uintptr_t start,
                         uintptr_t address, uint32_t entry_count)
{
    struct places *places = &tracing->places;
    struct code_part parts[CODE_PART_COUNT];
    if (!entry_count || code_parts_of(tracing, start, parts) != 1 ||
        parts[0].size > WIRE_MAX_NATIVE_SIZE)
        return true;
    struct message message =
        message_begin(places->code_message, sizeof places->code_message, WIRE_NATIVE_CODE);
    message_u(&message, frame_of_address(address));
    message_u(&message, address - start);
    message_u(&message, entry_count);
    for (uint32_t i = 0; i < entry_count; i++) {
        message_u(&message, places->map[i].native_start);
        message_s(&message, places->map[i].il_offset);
    }
    uint8_t bytes[CLR_LONGEST_READ];
    for (size_t at = 0; at < parts[0].size; at += sizeof bytes) {
        size_t size = parts[0].size - at < sizeof bytes ? parts[0].size - at : sizeof bytes;
        if (!clr_read(clr, start + at, bytes, size))
            return true;
        for (size_t i = 0; i < size; i++)
            message_u(&message, bytes[i]);
    }
    return profile_post(tracing->profile, &message, false);
}

bool tracing_place_tell(struct tracing *tracing, const struct clr *clr,
                        const struct code_origin *origin, uintptr_t start, uintptr_t address)
{
    struct profile_place *place = &tracing->places.place;
    /* What the recorder makes of a map rests on trials of that version's JIT. */
    bool has_map = start && tracing->profiler->layout.is_tried;
    const struct module *module =
        has_map ? modules_get(&tracing->profiler->modules, origin->module) : NULL;
    const struct told_image *image = module ? tell_of_image(tracing, clr, module) : NULL;
    if (module && !image)
        return false;
    place->frame = frame_of_address(address);
    place->token = origin->token;
    place->il_hash = place->il_offset = IL_UNMAPPED;
    place->mapped_count = 0;
    uint32_t entry_count = 0;
    bool is_placed = image && image->has_id && hash_il(tracing, origin, place) &&
                     read_map(tracing, start, address, place, &entry_count);
    if (sends_code && is_placed && image->has_pdb &&
        !tell_of_code(tracing, clr, start, address, entry_count))
        return false;
    place->image = is_placed ? origin->module : 0;
    return profile_add_place(tracing->profile, place);
}

void tracing_place_forget(struct tracing *tracing, uintptr_t module)
{
    struct told_image *told = &tracing->places.images[profile_mix(0, module) % TOLD_IMAGE_COUNT];
    atomic_compare_exchange_strong(&told->module, &module, 0);
}
