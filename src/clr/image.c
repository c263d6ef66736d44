#include "clr/image.h"

/* Offsets as in ECMA-335, partition II, section 25. */
enum {
    PE_HEADER_POINTER = 0x3c,
    SECTION_COUNT = 6,
    OPTIONAL_HEADER_SIZE = 20,
    OPTIONAL_HEADER = 24,
    MAGIC_64_BIT = 0x20b,
    CLI_DIRECTORY_32_BIT = 208,
    CLI_DIRECTORY_64_BIT = 224,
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

static uintptr_t find_metadata(struct image *image, uint32_t *size)
{
    if (read_number(image, image->start, 2) != IMAGE_SIGNATURE)
        return 0;
    image->header = image->start + read_number(image, image->start + PE_HEADER_POINTER, 4);
    uintptr_t optional = image->header + OPTIONAL_HEADER;
    size_t directory = read_number(image, optional, 2) == MAGIC_64_BIT ? CLI_DIRECTORY_64_BIT
                                                                       : CLI_DIRECTORY_32_BIT;
    uintptr_t cli = locate(image, read_number(image, optional + directory, 4));
    if (!cli)
        return 0;
    *size = read_number(image, cli + METADATA_SIZE, 4);
    uintptr_t metadata = locate(image, read_number(image, cli + METADATA_ADDRESS, 4));
    return read_number(image, metadata, 4) == METADATA_SIGNATURE ? metadata : 0;
}

const uint8_t *image_find_metadata(const struct clr *clr, uintptr_t start, bool is_flat,
                                   uint32_t *size)
{
    struct image image = {.clr = clr, .start = start, .is_flat = is_flat};
    uintptr_t metadata = find_metadata(&image, size);
    return metadata ? clr_view(clr, metadata, *size) : NULL;
}
