#include "dump/core.h"

#include <elf.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/units.h"
#include "dump/core_state.h"

enum { WORD = sizeof(uintptr_t), MAX_COPIED_SIZE = 64 << 20, LEAST_COPY_COST = 16 << 10 };

struct core_copy {
    struct core_copy *next;
    uintptr_t address; /* rounded down to a word */
    size_t size;
    uint8_t bytes[];
};

bool core_has_signature(const uint8_t *head, size_t size)
{
    if (size < EI_NIDENT + 2 || memcmp(head, ELFMAG, SELFMAG) != 0)
        return false;
    bool is_big_endian = head[EI_DATA] == ELFDATA2MSB;
    return head[EI_NIDENT + is_big_endian] == ET_CORE && !head[EI_NIDENT + !is_big_endian];
}

/* --- Reading --- */

/* The bytes at `address`, with `*size` lowered to how many of them lie together. NULL in a gap. */
static const uint8_t *locate(const struct core *core, uintptr_t address, size_t *size)
{
    size_t count = core->process.mapping_count, i = dump_mapping_index(&core->process, address);
    if (i == count || core->mappings[i].start > address || !core->contents[i])
        return NULL;
    const uint8_t *bytes = core->contents[i] + (address - core->mappings[i].start);
    size_t together = core->mappings[i].end - address;
    while (together < *size && ++i < count && core->mappings[i].start == address + together &&
           core->contents[i] == bytes + together)
        together = core->mappings[i].end - address;
    if (together < *size)
        *size = together;
    return bytes;
}

static bool read_memory(const struct clr *clr, uintptr_t address, void *bytes, size_t size)
{
    for (size_t done = 0, part; done < size; done += part) {
        part = size - done;
        const uint8_t *source = locate((const struct core *)clr, address + done, &part);
        if (!source)
            return false;
        memcpy((uint8_t *)bytes + done, source, part);
    }
    return true;
}

/* Needs the lock. */
static const void *view_copy(struct core *core, uintptr_t address, size_t size)
{
    for (const struct core_copy *copy = core->copies; copy; copy = copy->next)
        if (copy->address <= address && address + size <= copy->address + copy->size)
            return copy->bytes + (address - copy->address);
    /* Charging for small ones keeps the list short. */
    size_t lead = address % WORD, cost = size + LEAST_COPY_COST;
    struct core_copy *copy =
        cost <= MAX_COPIED_SIZE - core->copied_size ? calloc(1, sizeof *copy + lead + size) : NULL;
    if (!copy)
        return NULL;
    *copy = (struct core_copy){core->copies, address - lead, lead + size};
    read_memory(&core->process.clr, address, copy->bytes + lead, size);
    core->copies = copy;
    core->copied_size += cost;
    return copy->bytes + lead;
}

static const void *view_memory(const struct clr *clr, uintptr_t address, size_t size)
{
    struct core *core = (struct core *)clr;
    size_t together = size;
    const void *bytes = locate(core, address, &together);
    if (!bytes || (together == size && (uintptr_t)bytes % WORD == address % WORD))
        return bytes;
    if (dump_readable_size(&core->process, address, size) < size)
        return NULL;
    pthread_mutex_lock(&core->copy_lock);
    const void *copy = view_copy(core, address, size);
    pthread_mutex_unlock(&core->copy_lock);
    /* ELF aligns what follows the notes only to four bytes. A heap is too large to be copied for
     * that, and both kinds of processor load words from any address. */
    return copy || together < size ? copy : bytes;
}

static void release_memory(const struct dump_process *process, uintptr_t address, size_t size)
{
    const struct core *core = (const struct core *)process;
    uintptr_t page_size = (uintptr_t)getpagesize();
    uintptr_t end = size < UINTPTR_MAX - address ? address + size : UINTPTR_MAX;
    for (size_t i = dump_mapping_index(process, address);
         i < process->mapping_count && core->mappings[i].start < end; i++) {
        const struct dump_mapping *mapping = &core->mappings[i];
        if (!core->contents[i])
            continue;
        uintptr_t first = address > mapping->start ? address : mapping->start;
        uintptr_t last = end < mapping->end ? end : mapping->end;
        const uint8_t *bytes = core->contents[i] + (first - mapping->start);
        size_t lead = (uintptr_t)bytes % page_size;
        madvise((void *)(bytes - lead), lead + (last - first), MADV_DONTNEED);
    }
}

/* --- Mappings: the core's segments laid over its list of mapped files --- */

static uintptr_t least(uintptr_t a, uintptr_t b)
{
    return a < b ? a : b;
}

/* What the segment holds from the mapping's start on; ends the mapping where that changes. */
static const uint8_t *take_segment(const struct core *core, const struct core_segment *segment,
                                   struct dump_mapping *mapping)
{
    uint64_t into = mapping->start - segment->start, offset = segment->offset + into;
    mapping->is_writable = segment->is_writable;
    mapping->is_executable = segment->is_executable;
    mapping->end = least(mapping->end, segment->end);
    if (into >= segment->saved_size)
        return NULL;
    mapping->end = least(mapping->end, segment->start + segment->saved_size);
    mapping->gap = offset < core->size ? GAP_NONE : GAP_CUT_OFF;
    if (mapping->gap == GAP_CUT_OFF)
        return NULL;
    mapping->end = mapping->start + least(mapping->end - mapping->start, core->size - offset);
    return core->bytes + offset;
}

static bool add_mapping(struct core *core, const struct dump_mapping *mapping,
                        const uint8_t *content, struct error *error)
{
    size_t index = core->process.mapping_count;
    if (!array_reserve(&core->mappings, &core->mapping_capacity, index + 1, error) ||
        !array_reserve(&core->contents, &core->content_capacity, index + 1, error))
        return false;
    core->mappings[index] = *mapping;
    core->contents[index] = content;
    core->process.mappings = core->mappings;
    core->process.mapping_count++;
    return true;
}

static bool list_mappings(struct core *core, struct error *error)
{
    const struct elf_core *elf = &core->elf;
    size_t next_segment = 0, next_file = 0;
    for (uintptr_t at = 0; next_segment < elf->segment_count || next_file < elf->file_count;) {
        const struct core_segment *segment =
            next_segment < elf->segment_count ? &elf->segments[next_segment] : NULL;
        const struct core_mapped_file *file =
            next_file < elf->file_count ? &elf->files[next_file] : NULL;
        uintptr_t segment_start = segment ? segment->start : UINTPTR_MAX;
        uintptr_t file_start = file ? file->start : UINTPTR_MAX;
        if (at < least(segment_start, file_start))
            at = least(segment_start, file_start);
        struct dump_mapping mapping = {.start = at, .end = file_start, .gap = GAP_LEFT_OUT};
        if (file && file_start <= at) {
            mapping.end = file->end;
            mapping.path = file->path;
            mapping.file_offset = file->offset + (at - file_start);
            /* createdump also leaves out pages that the process has changed. */
            mapping.gap = elf->is_from_createdump ? GAP_LEFT_OUT : GAP_NO_FILE;
        }
        const uint8_t *content = NULL;
        if (segment && segment_start <= at)
            content = take_segment(core, segment, &mapping);
        else
            mapping.end = least(mapping.end, segment_start);
        if (!add_mapping(core, &mapping, content, error))
            return false;
        at = mapping.end;
        next_segment += segment && at >= segment->end;
        next_file += file && at >= file->end;
    }
    return true;
}

/* A file that was deleted or replaced while the process ran may still be in a sysroot. */
static bool trim_paths(struct core *core, struct error *error)
{
    static const char mark[] = " (deleted)";
    if (!(core->paths = calloc(core->elf.file_count + 1, sizeof *core->paths)))
        return error_no_memory(error);
    for (size_t i = 0; i < core->elf.file_count; i++) {
        const char **path = &core->elf.files[i].path;
        size_t size = strlen(*path);
        if (size < sizeof mark || strcmp(*path + size - strlen(mark), mark) != 0)
            continue;
        if (!(*path = core->paths[core->path_count++] = strndup(*path, size - strlen(mark))))
            return error_no_memory(error);
    }
    return true;
}

static void note_cut(struct core *core)
{
    for (size_t i = 0; i < core->process.mapping_count && !core->process.note; i++) {
        if (core->mappings[i].gap != GAP_CUT_OFF)
            continue;
        snprintf(core->note, sizeof core->note,
                 "the dump is cut off: it lacks the last %s of its %s bytes, the memory from "
                 "0x%" PRIxPTR " up",
                 units_count((int64_t)(core->elf.whole_size - core->size)).text,
                 units_count((int64_t)core->elf.whole_size).text, core->mappings[i].start);
        core->process.note = core->note;
    }
}

/* --- What the kernel put on the first stack --- */

/* The random bytes tell one run of a program from the next, which in a container has the same pid.
 * They guard its stack too, so the key has only a digest of them. */
static void make_key(struct core *core)
{
    uint64_t random[2];
    if (!core->elf.random_bytes ||
        !read_memory(&core->process.clr, core->elf.random_bytes, random, sizeof random))
        return;
    snprintf(core->key, sizeof core->key, "dump/%" PRId64 "/%016" PRIx64, core->elf.pid,
             random[0] ^ random[1]);
    core->process.key = core->key;
}

/* Going down from the random bytes come the auxiliary vector, the pointers to the variables, those
 * to the arguments, and their count. Returns the address of that count, or 0. */
static uintptr_t find_argument_count(const struct core *core)
{
    enum { VECTOR_WORDS = 256, MAX_POINTERS = 1 << 17 };
    const struct clr *clr = &core->process.clr;
    uintptr_t random = core->elf.random_bytes, at = random / WORD * WORD;
    for (size_t i = 0; clr_word(clr, at) != AT_RANDOM || clr_word(clr, at + WORD) != random; i++) {
        if (i == VECTOR_WORDS)
            return 0;
        at -= WORD;
    }
    at -= core->elf.random_index * sizeof(Elf64_auxv_t);
    for (size_t i = 0; i < MAX_POINTERS; i++) {
        at -= WORD;
        if (clr_word(clr, at) - 1 < MAX_POINTERS)
            return at;
    }
    return 0;
}

size_t core_arguments(const struct dump_process *process, char *text, size_t capacity)
{
    const struct clr *clr = &process->clr;
    uintptr_t place = find_argument_count((const struct core *)process);
    size_t size = 0, count = place ? clr_word(clr, place) : 0;
    for (size_t i = 0; i < count && size + 1 < capacity; i++) {
        uintptr_t at = clr_element(clr, place + WORD, i);
        do {
            if (!clr_read(clr, at++, &text[size], 1))
                text[size] = '\0';
        } while (text[size++] && size + 1 < capacity);
    }
    text[size] = '\0';
    return size;
}

/* --- Opening --- */

static bool map_core(struct core *core, const struct core_source *source, struct error *error)
{
    struct stat status;
    void *bytes = fstat(source->file, &status) == 0
                      ? mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, source->file, 0)
                      : MAP_FAILED;
    if (bytes == MAP_FAILED)
        return error_set(error, "cannot map %s: %s; copy it to a local disk, or raise 'ulimit -v'",
                         source->name, strerror(errno));
    core->bytes = bytes;
    core->size = (size_t)status.st_size;
    return true;
}

bool core_open(const struct core_source *source, struct dump_process **process, struct error *error)
{
    struct core *core = calloc(1, sizeof *core);
    *process = NULL;
    if (!core)
        return error_no_memory(error);
    pthread_mutex_init(&core->copy_lock, NULL);
    core->sysroot = source->sysroot;
    core->process = (struct dump_process){.clr = {.read = read_memory, .view = view_memory},
                                          .release = release_memory,
                                          .read_image_pointer = core_read_image_pointer,
                                          .name = source->name};
    if (!sysroot_check(source->sysroot, error) || !map_core(core, source, error) ||
        !elf_core_parse(core->bytes, core->size, source->name, &core->elf, error) ||
        !trim_paths(core, error) || !list_mappings(core, error) ||
        !core_add_libraries(core, error)) {
        core_close(&core->process);
        return false;
    }
    core->process.machine = core->elf.machine;
    core->process.threads = core->elf.threads;
    core->process.thread_count = core->elf.thread_count;
    core->process.pid = core->elf.pid;
    make_key(core);
    note_cut(core);
    *process = &core->process;
    return true;
}

void core_close(struct dump_process *process)
{
    struct core *core = (struct core *)process;
    if (!core)
        return;
    for (struct core_copy *next; core->copies; core->copies = next) {
        next = core->copies->next;
        free(core->copies);
    }
    for (size_t i = 0; i < core->path_count; i++)
        free(core->paths[i]);
    free(core->paths);
    core_free_files(core);
    free(core->mappings);
    free(core->contents);
    elf_core_free(&core->elf);
    if (core->bytes)
        munmap((void *)core->bytes, core->size);
    pthread_mutex_destroy(&core->copy_lock);
    free(core);
}
