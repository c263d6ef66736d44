#include "agent/mono/places.h"

#include <mono/metadata/appdomain.h>
#include <mono/metadata/mono-debug.h>
#include <string.h>

#include "agent/mono/exports.h"
#include "agent/profile_places.h"

enum { TOLD_COUNT = 1 << 15, TOLD_WINDOW = 8 };

/* Frames that the recorder knows. One that is pushed out is only told again. */
static _Atomic uint64_t told[TOLD_COUNT + TOLD_WINDOW];
/* Too large for the program's stacks. A thread that finds it taken leaves it to a later sample. */
static struct profile_place place;
static atomic_bool is_place_taken;

void places_reset(void)
{
    for (size_t i = 0; mono_debug_enabled() && i < sizeof told / sizeof *told; i++)
        atomic_store_explicit(&told[i], 0, memory_order_relaxed);
}

/* The one that has the frame, or else one to put it in. */
static _Atomic uint64_t *slot_for(uint64_t frame)
{
    _Atomic uint64_t *window = &told[profile_mix(0, frame) % TOLD_COUNT];
    for (_Atomic uint64_t *slot = window; slot < window + TOLD_WINDOW; slot++)
        if (*slot == frame || !*slot)
            return slot;
    return window;
}

/* From the text of a GUID, whose first three numbers are stored with their low byte first. */
static bool read_module_id(const char *text, struct image_id *id)
{
    static const uint8_t places[] = {6, 4, 2, 0, 11, 9, 16, 14, 19, 21, 24, 26, 28, 30, 32, 34};
    enum { TEXT_SIZE = 36 };
    *id = (struct image_id){.kind = IMAGE_ID_OF_MODULE};
    if (!text || strlen(text) != TEXT_SIZE)
        return false;
    for (size_t i = 0; i < 2 * sizeof places; i++) {
        char digit = text[places[i / 2] + i % 2];
        int value = digit <= '9' ? digit - '0' : (digit | ' ') - 'a' + 10;
        id->bytes[i / 2] = (uint8_t)(id->bytes[i / 2] << 4 | value);
    }
    return true;
}

static bool read_map(MonoMethod *method, MonoDomain *domain, uint32_t native_offset)
{
    MonoDebugMethodJitInfo *info = mono_debug_find_method(method, domain);
    if (!info)
        return false;
    const struct line_number *lines = (const void *)info->line_numbers, *nearest = NULL;
    bool fits = info->num_line_numbers <= WIRE_MAX_IL_OFFSETS;
    for (size_t i = 0; fits && i < info->num_line_numbers; i++) {
        if (lines[i].il_offset > INT32_MAX)
            continue;
        place.mapped[place.mapped_count++] = lines[i].il_offset;
        if (lines[i].native_offset <= native_offset &&
            (!nearest || lines[i].native_offset >= nearest->native_offset))
            nearest = &lines[i];
    }
    place.il_offset = nearest ? (int64_t)nearest->il_offset : -1;
    bool is_in_body = native_offset >= info->prologue_end && native_offset < info->epilogue_begin;
    mono_debug_free_method_jit_info(info);
    return is_in_body;
}

static bool tell(struct profile *profile, uint64_t frame, MonoMethod *method, MonoDomain *domain,
                 uint32_t native_offset)
{
    MonoImage *image = mono_class_get_image(mono_method_get_class(method));
    const char *path = mono_image_get_filename(image);
    struct image_id id;
    place.frame = frame;
    place.token = mono_method_get_token(method);
    place.il_hash = place.il_offset = -1;
    place.mapped_count = 0;
    bool is_placed = path && path[0] == '/' && read_module_id(mono_image_get_guid(image), &id) &&
                     read_map(method, domain, native_offset);
    place.image = is_placed ? (uintptr_t)image : 0;
    return (!is_placed || profile_add_image(profile, place.image, &id, path)) &&
           profile_add_place(profile, &place);
}

uint64_t places_refine(struct profile *profile, uint64_t frame, MonoMethod *method,
                       MonoDomain *domain, int32_t native_offset)
{
    if (!mono_debug_enabled() || frame == frame_of_method(0) || native_offset < 0 ||
        native_offset >= WIRE_MAX_CODE_SIZE || !mono_method_get_token(method))
        return frame;
    frame = frame_with_offset(frame, (uint32_t)native_offset);
    _Atomic uint64_t *slot = slot_for(frame);
    if (*slot != frame && !atomic_exchange(&is_place_taken, true)) {
        if (tell(profile, frame, method, domain, (uint32_t)native_offset))
            *slot = frame;
        is_place_taken = false;
    }
    return frame;
}
