#include "record/bundle.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The host, which comes first, is about 12 MB with the whole runtime in it. */
enum { MAX_HOST_SIZE = 32 << 20, BLOCK_SIZE = 256 << 10 };
enum { FIRST_VERSION_WITH_CONFIG = 2, LONGEST_SHORT_ID = 127 };

/* In the host's data, after the offset of the header; that is 0 in a host with no bundle. */
static const uint8_t marker[] = {0x8b, 0x12, 0x02, 0xb9, 0x6a, 0x61, 0x20, 0x38, 0x72, 0x7b, 0x93,
                                 0x02, 0x14, 0xd7, 0xa0, 0x32, 0x13, 0xf5, 0xb9, 0xe6, 0xef, 0xae,
                                 0x33, 0x18, 0xee, 0x3b, 0x2d, 0xce, 0x24, 0xb3, 0x6a, 0xae};

/* The id follows, then where deps.json and runtimeconfig.json lie. */
struct __attribute__((packed)) bundle_header {
    uint32_t major_version, minor_version, file_count;
    uint8_t id_size;
};

static bool read_at(int fd, uint64_t offset, void *bytes, size_t size)
{
    return pread(fd, bytes, size, (off_t)offset) == (ssize_t)size;
}

/* 0 when there is none. */
static uint64_t find_header(int executable)
{
    uint8_t *block = malloc(BLOCK_SIZE);
    uint64_t header = 0;
    /* Blocks overlap, so that no marker is cut in two. */
    for (uint64_t start = 0; block && start < MAX_HOST_SIZE; start += BLOCK_SIZE - sizeof marker) {
        ssize_t size = pread(executable, block, BLOCK_SIZE, (off_t)start);
        if (size <= 0)
            break;
        const uint8_t *found = memmem(block, (size_t)size, marker, sizeof marker);
        if (!found)
            continue;
        if (!read_at(executable, start + (uint64_t)(found - block) - sizeof header, &header,
                     sizeof header))
            header = 0;
        break;
    }
    free(block);
    return header;
}

bool bundle_find_config(int executable, struct file_part *config)
{
    uint64_t offset = find_header(executable);
    struct bundle_header header;
    return offset && read_at(executable, offset, &header, sizeof header) &&
           header.major_version >= FIRST_VERSION_WITH_CONFIG &&
           header.id_size <= LONGEST_SHORT_ID &&
           read_at(executable, offset + sizeof header + header.id_size + sizeof(struct file_part),
                   config, sizeof *config) &&
           config->size > 0;
}

/* Its path follows. */
struct __attribute__((packed)) bundle_entry {
    uint64_t offset, size, deflated_size;
    uint8_t kind,
        path_size[2]; /* 7 bits a byte; the second is there if the first has its top bit */
};

bool bundle_find_file(int executable, const char *name, struct bundled_file *file)
{
    enum { FIRST_VERSION_WITH_DEFLATE = 6, MAX_FILES = 1 << 16, MORE = 0x80, LONGEST_NAME = 1024 };
    uint64_t at = find_header(executable);
    struct bundle_header header;
    if (!at || !read_at(executable, at, &header, sizeof header) ||
        header.major_version < FIRST_VERSION_WITH_DEFLATE || header.id_size > LONGEST_SHORT_ID)
        return false;
    at += sizeof header + header.id_size + 2 * sizeof(struct file_part) +
          sizeof(uint64_t); /* flags */
    struct bundle_entry entry;
    for (uint32_t i = 0; i < header.file_count && i < MAX_FILES; i++) {
        if (!read_at(executable, at, &entry, sizeof entry))
            return false;
        bool is_long = entry.path_size[0] & MORE;
        size_t size = entry.path_size[0] % MORE + (is_long ? (size_t)entry.path_size[1] * MORE : 0);
        at += sizeof entry - !is_long;
        char path[LONGEST_NAME];
        if (size == strlen(name) && size <= sizeof path && read_at(executable, at, path, size) &&
            memcmp(path, name, size) == 0) {
            *file = entry.deflated_size
                        ? (struct bundled_file){{entry.offset, entry.deflated_size}, entry.size}
                        : (struct bundled_file){{entry.offset, entry.size}, 0};
            return true;
        }
        at += size;
    }
    return false;
}
