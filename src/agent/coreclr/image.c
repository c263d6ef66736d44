#include "agent/coreclr/image.h"

#include <string.h>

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

static uint32_t read_number(const uint8_t *at, size_t size)
{
    uint32_t number = 0;
    memcpy(&number, at, size);
    return number;
}

static const uint8_t *locate(const uint8_t *image, const uint8_t *header, bool is_flat,
                             uint32_t address)
{
    const uint8_t *section =
        header + OPTIONAL_HEADER + read_number(header + OPTIONAL_HEADER_SIZE, 2);
    for (uint32_t left = read_number(header + SECTION_COUNT, 2); left > 0; left--) {
        uint32_t offset = address - read_number(section + SECTION_ADDRESS, 4);
        if (offset < read_number(section + SECTION_FILE_SIZE, 4))
            return image +
                   (is_flat ? read_number(section + SECTION_FILE_OFFSET, 4) + offset : address);
        section += SECTION_HEADER_SIZE;
    }
    return NULL;
}

const uint8_t *image_find_metadata(const uint8_t *image, bool is_flat, uint32_t *size)
{
    if (memcmp(image, "MZ", 2) != 0)
        return NULL;
    const uint8_t *header = image + read_number(image + PE_HEADER_POINTER, 4);
    const uint8_t *optional = header + OPTIONAL_HEADER;
    size_t directory =
        read_number(optional, 2) == MAGIC_64_BIT ? CLI_DIRECTORY_64_BIT : CLI_DIRECTORY_32_BIT;
    const uint8_t *cli = locate(image, header, is_flat, read_number(optional + directory, 4));
    if (!cli)
        return NULL;
    *size = read_number(cli + METADATA_SIZE, 4);
    const uint8_t *metadata =
        locate(image, header, is_flat, read_number(cli + METADATA_ADDRESS, 4));
    return metadata && memcmp(metadata, "BSJB", 4) == 0 ? metadata : NULL;
}
