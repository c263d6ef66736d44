#include "clr/image.h"

#include <string.h>

/* Offsets as in ECMA-335, partition II, section 25. */
enum {
    PE_HEADER_POINTER = 0x3c,
    SECTION_COUNT = 6,
    OPTIONAL_HEADER_SIZE = 20,
    OPTIONAL_HEADER = 24,
    MAGIC_64_BIT = 0x20b,
    DIRECTORIES_32_BIT = 96,
    DIRECTORIES_64_BIT = 112,
    DEBUG_DIRECTORY = 48,
    CLI_DIRECTORY = 112,
    DIRECTORY_SIZE = 4,
    SECTION_HEADER_SIZE = 40,
    SECTION_ADDRESS = 12,
    SECTION_FILE_SIZE = 16,
    SECTION_FILE_OFFSET = 20,
    METADATA_ADDRESS = 8,
    METADATA_SIZE = 12,
};

enum { IMAGE_SIGNATURE = 0x5a4d /* "MZ" */, METADATA_SIGNATURE = 0x424a5342 /* "BSJB" */ };

struct image {
    const struct clr *clr;
    uintptr_t start, header;
    bool is_flat;
};

/* 0 where there is nothing to read. */
static uint32_t read_number(struct image *image, uintptr_t at, size_t size)
{
    uint32_t number = 0;
    return clr_read(image->clr, at, &number, size) ? number : 0;
}

/* Returns 0 for an address in no section. */
static uintptr_t locate(struct image *image, uint32_t address)
{
    uintptr_t header = image->header;
    uintptr_t section =
        header + OPTIONAL_HEADER + read_number(image, header + OPTIONAL_HEADER_SIZE, 2);
    for (uint32_t left = read_number(image, header + SECTION_COUNT, 2); left > 0; left--) {
        uint32_t offset = address - read_number(image, section + SECTION_ADDRESS, 4);
        if (offset < read_number(image, section + SECTION_FILE_SIZE, 4))
            return image->start +
                   (image->is_flat ? read_number(image, section + SECTION_FILE_OFFSET, 4) + offset
                                   : address);
        section += SECTION_HEADER_SIZE;
    }
    return 0;
}

/* Returns where its list of directories is, or 0 if it is no image. */
static uintptr_t read_header(struct image *image)
{
    if (read_number(image, image->start, 2) != IMAGE_SIGNATURE)
        return 0;
    image->header = image->start + read_number(image, image->start + PE_HEADER_POINTER, 4);
    uintptr_t optional = image->header + OPTIONAL_HEADER;
    return optional + (read_number(image, optional, 2) == MAGIC_64_BIT ? DIRECTORIES_64_BIT
                                                                       : DIRECTORIES_32_BIT);
}

bool image_metadata_starts_at(const struct clr *clr, uintptr_t address)
{
    return read_number(&(struct image){.clr = clr}, address, 4) == METADATA_SIGNATURE;
}

static uintptr_t find_metadata(struct image *image, uint32_t *size)
{
    uintptr_t directories = read_header(image);
    uintptr_t cli =
        directories ? locate(image, read_number(image, directories + CLI_DIRECTORY, 4)) : 0;
    if (!cli)
        return 0;
    *size = read_number(image, cli + METADATA_SIZE, 4);
    uintptr_t metadata = locate(image, read_number(image, cli + METADATA_ADDRESS, 4));
    return image_metadata_starts_at(image->clr, metadata) ? metadata : 0;
}

const uint8_t *image_find_metadata(const struct clr *clr, uintptr_t start, bool is_flat,
                                   uint32_t *size)
{
    struct image image = {.clr = clr, .start = start, .is_flat = is_flat};
    uintptr_t metadata = find_metadata(&image, size);
    return metadata ? clr_view(clr, metadata, *size) : NULL;
}

uintptr_t image_locate(const struct clr *clr, uintptr_t start, bool is_flat, uint32_t address)
{
    struct image image = {.clr = clr, .start = start, .is_flat = is_flat};
    return read_header(&image) ? locate(&image, address) : 0;
}

/* As in docs/design/specs/PE-COFF.md of dotnet/runtime. */
struct stored_debug_entry {
    uint32_t flags, stamp;
    uint16_t major_version, minor_version;
    uint32_t kind, size, address, file_offset;
};

bool image_find_debug_entry(const struct clr *clr, uintptr_t start, bool is_flat,
                            enum debug_entry_kind kind, struct debug_entry *entry)
{
    enum { PORTABLE_VERSION = 0x504d, MAX_ENTRIES = 32 };
    struct image image = {.clr = clr, .start = start, .is_flat = is_flat};
    uintptr_t directories = read_header(&image);
    if (!directories)
        return false;
    uintptr_t first = locate(&image, read_number(&image, directories + DEBUG_DIRECTORY, 4));
    struct stored_debug_entry stored;
    size_t count =
        read_number(&image, directories + DEBUG_DIRECTORY + DIRECTORY_SIZE, 4) / sizeof stored;
    for (size_t i = 0; first && i < count && i < MAX_ENTRIES; i++) {
        if (!clr_read(clr, first + i * sizeof stored, &stored, sizeof stored))
            return false;
        if (stored.kind == kind &&
            (kind != DEBUG_CODE_VIEW || stored.minor_version == PORTABLE_VERSION)) {
            *entry =
                (struct debug_entry){locate(&image, stored.address), stored.size, stored.stamp};
            return entry->data;
        }
    }
    return false;
}

/* The entry's data starts with "RSDS" and a GUID. Its time stamp is the rest of the id. */
bool image_read_pdb_id(const struct clr *clr, uintptr_t start, bool is_flat,
                       uint8_t id[PDB_ID_SIZE])
{
    enum { GUID_AT = 4 };
    struct debug_entry entry;
    if (!image_find_debug_entry(clr, start, is_flat, DEBUG_CODE_VIEW, &entry) ||
        !clr_read(clr, entry.data + GUID_AT, id, GUID_SIZE))
        return false;
    memcpy(id + GUID_SIZE, &entry.stamp, sizeof entry.stamp);
    return true;
}
