/* A Heap dump leaves out the constant data of precompiled code. The assembly's file has it, and is
 * believed if its headers equal those in the dump: they have a hash of the assembly as their time
 * stamp, and the size of each section. */
#include <string.h>

#include "dump/core_state.h"

/* Of a 64-bit PE file. All but the first count from the PE header. */
enum { PE_HEADER_AT = 0x3c, BASE_AT = 48, IMAGE_SIZE_AT = 80, HEADERS_SIZE_AT = 84 };

/* 0 if it lies past the end. */
static uint64_t number_at(const struct sysroot_file *file, uint64_t offset, size_t size)
{
    uint64_t number = 0;
    if (offset <= file->size && size <= file->size - offset)
        memcpy(&number, file->bytes + offset, size);
    return number;
}

/* `start` is where the image lies in the file, which for a single-file app is not 0. */
static uintptr_t relocate(const struct clr *clr, const struct sysroot_file *file, uint64_t start,
                          uintptr_t image, uint64_t offset)
{
    uint64_t header = start + number_at(file, start + PE_HEADER_AT, 4);
    uint64_t size = number_at(file, header + HEADERS_SIZE_AT, 4);
    uint8_t dumped[CLR_LONGEST_READ];
    if (size <= header - start + HEADERS_SIZE_AT || size > sizeof dumped || start > file->size ||
        size > file->size - start || !clr_read(clr, image, dumped, size) ||
        memcmp(dumped, file->bytes + start, size) != 0)
        return 0;
    uint64_t distance = number_at(file, offset, 8) - number_at(file, header + BASE_AT, 8);
    return distance < number_at(file, header + IMAGE_SIZE_AT, 4) ? image + distance : 0;
}

uintptr_t core_read_image_pointer(const struct dump_process *process, uintptr_t image,
                                  uintptr_t address)
{
    const struct dump_mapping *head = dump_mapping_at(process, image);
    const struct dump_mapping *data = dump_mapping_at(process, address);
    if (!head || !data || !head->path || !data->path || strcmp(head->path, data->path) != 0)
        return 0;
    struct sysroot_file file = sysroot_map(((const struct core *)process)->sysroot, head->path);
    if (!file.bytes)
        return 0;
    uintptr_t pointer = relocate(&process->clr, &file, head->file_offset + (image - head->start),
                                 image, data->file_offset + (address - data->start));
    sysroot_unmap(&file);
    return pointer;
}
