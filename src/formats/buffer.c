#include "formats/buffer.h"

#include <endian.h>
#include <string.h>

#include "base/array.h"

void buffer_add(struct buffer *buffer, const void *bytes, size_t size)
{
    if (!size || buffer->has_failed)
        return;
    if (size > buffer->capacity - buffer->size) {
        struct error ignored;
        buffer->has_failed =
            !array_reserve(&buffer->data, &buffer->capacity, buffer->size + size, &ignored);
        if (buffer->has_failed)
            return;
    }
    memcpy(buffer->data + buffer->size, bytes, size);
    buffer->size += size;
}

void buffer_add_number(struct buffer *buffer, uint64_t value, size_t size)
{
    value = htole64(value);
    buffer_add(buffer, &value, size);
}

bool buffer_check(const struct buffer *buffer, struct error *error)
{
    return !buffer->has_failed || error_no_memory(error);
}
