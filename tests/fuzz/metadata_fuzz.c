#include "metadata_fuzz.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "clr/image.h"
#include "clr/names.h"

static const void *view_buffer(const struct clr *clr, uintptr_t address, size_t size)
{
    const struct buffer_memory *memory = (const struct buffer_memory *)clr;
    uintptr_t offset = address - BUFFER_ADDRESS;
    return offset < memory->size && size <= memory->size - offset ? memory->bytes + offset : NULL;
}

static bool read_buffer(const struct clr *clr, uintptr_t address, void *bytes, size_t size)
{
    const void *view = view_buffer(clr, address, size);
    if (view)
        memcpy(bytes, view, size);
    return view;
}

struct buffer_memory buffer_memory_of(const uint8_t *bytes, size_t size)
{
    return (struct buffer_memory){{.read = read_buffer, .view = view_buffer}, bytes, size};
}

struct trial {
    const uint8_t *start, *end;
    struct image_metadata image;
    struct text name;
    bool is_sound;
};

static void read_types(struct trial *trial, struct signature signature)
{
    trial->is_sound &= signature.at >= trial->start && signature.end <= trial->end;
    while (signature.at < signature.end) {
        struct signature_type type = signature_read_type(&signature);
        element_primitive_name(type.element);
        signature_skip_types(&signature, type.argument_count);
    }
    trial->is_sound &= signature.at == signature.end;
}

/* Empties the name too. */
static void check_name(struct trial *trial)
{
    struct text *name = &trial->name;
    trial->is_sound &= strlen(name->chars) == name->size;
    for (size_t at = 0; at < name->size;) {
        struct character character = text_decode(name->chars + at, name->size - at);
        trial->is_sound &= character.is_valid;
        at += character.size;
    }
    text_cut(name, 0);
}

static void add_argument(void *context, uint32_t index)
{
    struct trial *trial = context;
    trial->is_sound &= index < 3;
    text_add(&trial->name, "T");
}

static void check_field(void *context, uint32_t field)
{
    struct trial *trial = context;
    trial->is_sound &= tables_have(&trial->image.tables, field);
}

static void ask_about(struct trial *trial, uint32_t token)
{
    const struct metadata *metadata = &trial->image.metadata;
    const struct type_arguments arguments = {TOKEN_ROW(token) % 4, add_argument, trial};
    struct metadata_item item;
    if (metadata_read(metadata, token, &item, &trial->name) && item.type.at) {
        read_types(trial, item.type);
        names_add_type(metadata, signature_read_type(&item.type).token, NULL, &trial->name);
    }
    check_name(trial);
    trial->is_sound &= !item.owner || tables_have(&trial->image.tables, item.owner);
    names_add_type(metadata, token, &arguments, &trial->name);
    check_name(trial);
    metadata_visit_fields(metadata, token, check_field, trial);
    metadata_has_attribute(metadata, token, "System.FlagsAttribute");
}

static void read_metadata(struct trial *trial, const uint8_t *bytes, size_t size)
{
    static const uint32_t kinds[] = {TOKEN_TYPE_REFERENCE, TOKEN_TYPE_DEFINITION, TOKEN_FIELD,
                                     TOKEN_METHOD};
    const struct metadata *metadata = &trial->image.metadata;
    if (!bytes || !image_metadata_open_any(&trial->image, bytes, size))
        return;
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        uint32_t count = trial->image.tables.shapes[kinds[i] >> 24].row_count;
        /* Every row of a small table, and those around its ends. */
        for (uint32_t row = 0; row < count; row += count / 32 + 1)
            ask_about(trial, kinds[i] | row);
        ask_about(trial, kinds[i] | count);
        ask_about(trial, kinds[i] + count + 1);
    }
    names_find_field(metadata, names_find_type(metadata, "Shop.Crate`1"), "Count");
}

bool metadata_fuzz_one(const uint8_t *bytes, size_t size)
{
    char memory[200];
    struct trial trial = {.start = bytes,
                          .end = bytes + size,
                          .name = text_begin(memory, sizeof memory),
                          .is_sound = true};
    struct buffer_memory process = buffer_memory_of(bytes, size);
    for (int is_flat = 0; is_flat < 2; is_flat++) {
        uint32_t found_size = 0;
        const uint8_t *found =
            image_find_metadata(&process.clr, BUFFER_ADDRESS, is_flat, &found_size);
        read_metadata(&trial, found, found_size);
    }
    read_metadata(&trial, bytes, size);
    read_types(&trial, (struct signature){bytes, bytes + size});
    return trial.is_sound;
}

#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!metadata_fuzz_one(data, size))
        abort();
    return 0;
}
#endif
