#include "dump/elf_image.h"

#include <string.h>

/* Far above any real one; it bounds the searches of an image. */
enum { MAX_IMAGE_SIZE = 1 << 30 };

bool elf_image_read(const struct clr *clr, uintptr_t start, struct elf_image *image)
{
    Elf64_Ehdr header;
    if (!clr_read(clr, start, &header, sizeof header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64 ||
        header.e_phnum > ELF_IMAGE_MAX_SEGMENTS ||
        !clr_read(clr, start + header.e_phoff, image->segments,
                  header.e_phnum * sizeof *image->segments))
        return false;
    image->machine = header.e_machine;
    image->start = image->end = start;
    image->segments_offset = header.e_phoff;
    image->segment_count = header.e_phnum;
    for (size_t i = 0; i < image->segment_count; i++) {
        const Elf64_Phdr *segment = &image->segments[i];
        if (segment->p_type != PT_LOAD)
            continue;
        if (image->end == start)
            image->bias = start - (segment->p_vaddr - segment->p_offset);
        uintptr_t place = image->bias + segment->p_vaddr - start;
        if (place > MAX_IMAGE_SIZE || segment->p_memsz > MAX_IMAGE_SIZE ||
            segment->p_offset > MAX_IMAGE_SIZE || segment->p_filesz > segment->p_memsz ||
            start + place + segment->p_memsz < image->end)
            return false;
        image->end = start + place + segment->p_memsz;
    }
    return image->end > start;
}

const Elf64_Phdr *elf_image_variables(const struct elf_image *image)
{
    const Elf64_Phdr *best = NULL;
    uint64_t most = 0;
    for (size_t i = 0; i < image->segment_count; i++) {
        const Elf64_Phdr *segment = &image->segments[i];
        if (segment->p_type == PT_LOAD && segment->p_memsz - segment->p_filesz > most) {
            most = segment->p_memsz - segment->p_filesz;
            best = segment;
        }
    }
    return best;
}

static bool file_has(const uint8_t *file, size_t file_size, uint64_t offset, const void *bytes,
                     size_t size)
{
    return offset <= file_size && size <= file_size - offset &&
           memcmp(file + offset, bytes, size) == 0;
}

static bool has_build_id(const uint8_t *notes, size_t size)
{
    Elf64_Nhdr note;
    for (size_t at = 0; at + sizeof note <= size;) {
        memcpy(&note, notes + at, sizeof note);
        at +=
            sizeof note + ((size_t)note.n_namesz + 3) / 4 * 4 + ((size_t)note.n_descsz + 3) / 4 * 4;
        if (note.n_type == NT_GNU_BUILD_ID && note.n_descsz && at <= size)
            return true;
    }
    return false;
}

bool elf_image_is_file(const struct clr *clr, const struct elf_image *image, const uint8_t *file,
                       size_t size)
{
    if (!file_has(file, size, image->segments_offset, image->segments,
                  image->segment_count * sizeof *image->segments))
        return false;
    for (size_t i = 0; i < image->segment_count; i++) {
        const Elf64_Phdr *segment = &image->segments[i];
        uint8_t notes[CLR_LONGEST_READ];
        if (segment->p_type == PT_NOTE && segment->p_filesz <= sizeof notes &&
            clr_read(clr, image->bias + segment->p_vaddr, notes, segment->p_filesz) &&
            has_build_id(notes, segment->p_filesz))
            return file_has(file, size, segment->p_offset, notes, segment->p_filesz);
    }
    return false;
}

uint64_t elf_image_file_end(const struct elf_image *image)
{
    uint64_t end = 0;
    for (size_t i = 0; i < image->segment_count; i++) {
        const Elf64_Phdr *segment = &image->segments[i];
        if (segment->p_type == PT_LOAD && segment->p_offset + segment->p_filesz > end)
            end = segment->p_offset + segment->p_filesz;
    }
    return end;
}
