#include "dump/elf_core.h"

#include <elf.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/units.h"

enum { MAX_MAPPINGS = 1 << 20, MAX_THREADS = 1 << 17 };
/* Within NT_PRSTATUS and NT_PRPSINFO; they are the same on both machines. */
enum { STATUS_ID = 32, STATUS_REGISTERS = 112, STATUS_MAX_WORDS = 34, INFO_PID = 24 };

struct parser {
    const uint8_t *bytes;
    size_t size;
    const char *name;
    struct elf_core *core;
    struct error *error;
};

static bool damaged(const struct parser *parser, const char *what)
{
    return error_set(parser->error, "%s is a damaged dump: %s; copy or take it again", parser->name,
                     what);
}

static bool has_range(const struct parser *parser, uint64_t offset, uint64_t size)
{
    return offset <= parser->size && size <= parser->size - offset;
}

static bool cut_off(const struct parser *parser)
{
    return error_set(parser->error,
                     "%s is cut off after %s, before its list of threads and mappings; take it "
                     "again with more room on the disk, or a higher 'ulimit -c'",
                     parser->name, units_size((int64_t)parser->size).text);
}

/* For both kinds of list, whose items begin with their start. */
static int compare_starts(const void *left, const void *right)
{
    uintptr_t a = *(const uintptr_t *)left, b = *(const uintptr_t *)right;
    return (a > b) - (a < b);
}

/* --- Notes --- */

static bool add_thread(struct parser *parser, const uint8_t *note, size_t size)
{
    struct elf_core *core = parser->core;
    uint64_t words[STATUS_MAX_WORDS];
    if (size < STATUS_REGISTERS || core->thread_count == MAX_THREADS)
        return damaged(parser, "its threads cannot be read");
    size_t count = (size - STATUS_REGISTERS) / sizeof *words;
    count = count < COUNT_OF(words) ? count : COUNT_OF(words);
    memcpy(words, note + STATUS_REGISTERS, count * sizeof *words);
    if (!array_reserve(&core->threads, &core->thread_capacity, core->thread_count + 1,
                       parser->error))
        return false;
    struct dump_thread *thread = &core->threads[core->thread_count++];
    memcpy(&thread->id, note + STATUS_ID, sizeof thread->id);
    return dump_thread_set_registers(thread, core->machine, words, count) ||
           damaged(parser, "its threads cannot be read");
}

/* A count and a page size, then three words for each mapping, then their paths. */
static bool add_files(struct parser *parser, const uint8_t *note, size_t size)
{
    static const char problem[] = "its list of mapped files cannot be read";
    struct elf_core *core = parser->core;
    struct {
        uint64_t count, page_size;
    } head;
    struct {
        uint64_t start, end, page;
    } entry;
    if (core->files || size < sizeof head)
        return damaged(parser, problem);
    memcpy(&head, note, sizeof head);
    if (head.count > MAX_MAPPINGS || head.count > (size - sizeof head) / sizeof entry)
        return damaged(parser, problem);
    if (!(core->files = calloc(head.count + 1, sizeof *core->files)))
        return error_no_memory(parser->error);
    size_t at = sizeof head + head.count * sizeof entry;
    for (size_t i = 0; i < head.count; i++) {
        memcpy(&entry, note + sizeof head + i * sizeof entry, sizeof entry);
        struct core_mapped_file *file = &core->files[core->file_count++];
        *file = (struct core_mapped_file){entry.start, entry.end, 0, (const char *)note + at};
        size_t path_size = strnlen(file->path, size - at);
        if (path_size == size - at || path_size >= PATH_MAX || entry.end <= entry.start ||
            __builtin_mul_overflow(entry.page, head.page_size, &file->offset) ||
            file->offset > UINT64_MAX - (entry.end - entry.start))
            return damaged(parser, problem);
        at += path_size + 1;
    }
    qsort(core->files, core->file_count, sizeof *core->files, compare_starts);
    for (size_t i = 1; i < core->file_count; i++)
        if (core->files[i].start < core->files[i - 1].end)
            return damaged(parser, problem);
    return true;
}

static void find_random_bytes(struct elf_core *core, const uint8_t *note, size_t size)
{
    Elf64_auxv_t entry;
    for (size_t i = 0; i < size / sizeof entry; i++) {
        memcpy(&entry, note + i * sizeof entry, sizeof entry);
        if (entry.a_type == AT_RANDOM) {
            core->random_bytes = entry.a_un.a_val;
            core->random_index = i;
        }
    }
}

static bool take_note(struct parser *parser, uint32_t type, const uint8_t *name, size_t size)
{
    struct elf_core *core = parser->core;
    const uint8_t *note = name + sizeof "CORE\0\0\0";
    if (type == NT_PRPSINFO && size >= INFO_PID + sizeof(int32_t)) {
        int32_t pid;
        memcpy(&pid, note + INFO_PID, sizeof pid);
        core->pid = pid;
        /* It alone fills the padding of the name. */
        core->is_from_createdump = memcmp(name, "CORE\0PRP", (size_t)(note - name)) == 0;
    }
    if (type == NT_AUXV)
        find_random_bytes(core, note, size);
    if (type == NT_PRSTATUS)
        return add_thread(parser, note, size);
    return type != NT_FILE || add_files(parser, note, size);
}

static uint64_t padded(uint32_t size)
{
    return ((uint64_t)size + 3) / 4 * 4;
}

static bool read_notes(struct parser *parser, const Elf64_Phdr *header)
{
    if (!has_range(parser, header->p_offset, header->p_filesz))
        return cut_off(parser);
    const uint8_t *notes = parser->bytes + header->p_offset;
    Elf64_Nhdr note;
    for (uint64_t at = 0; at + sizeof note <= header->p_filesz;) {
        memcpy(&note, notes + at, sizeof note);
        uint64_t name = at + sizeof note, body = name + padded(note.n_namesz);
        if (body + note.n_descsz > header->p_filesz)
            return damaged(parser, "one of its notes is too long");
        if (note.n_namesz == sizeof "CORE" && memcmp(notes + name, "CORE", sizeof "CORE") == 0 &&
            !take_note(parser, note.n_type, notes + name, note.n_descsz))
            return false;
        at = body + padded(note.n_descsz);
    }
    return true;
}

/* --- Headers --- */

static bool add_segment(struct parser *parser, const Elf64_Phdr *header)
{
    struct elf_core *core = parser->core;
    struct core_segment segment = {.start = header->p_vaddr,
                                   .offset = header->p_offset,
                                   .saved_size = header->p_filesz,
                                   .is_writable = header->p_flags & PF_W,
                                   .is_executable = header->p_flags & PF_X};
    int64_t file_end;
    if (header->p_filesz > header->p_memsz ||
        __builtin_add_overflow(header->p_vaddr, header->p_memsz, &segment.end) ||
        __builtin_add_overflow(header->p_offset, header->p_filesz, &file_end))
        return damaged(parser, "a mapping has an impossible size");
    if (header->p_filesz && (uint64_t)file_end > core->whole_size)
        core->whole_size = (uint64_t)file_end;
    if (header->p_memsz)
        core->segments[core->segment_count++] = segment;
    return true;
}

/* Were bytes to count twice, a small file could stand for any amount of memory to search. */
static bool check_segments(struct parser *parser)
{
    struct elf_core *core = parser->core;
    uint64_t unclaimed = parser->size;
    qsort(core->segments, core->segment_count, sizeof *core->segments, compare_starts);
    for (size_t i = 0; i < core->segment_count; i++) {
        const struct core_segment *segment = &core->segments[i];
        uint64_t room = segment->offset < parser->size ? parser->size - segment->offset : 0;
        uint64_t present = segment->saved_size < room ? segment->saved_size : room;
        if ((i && segment->start < segment[-1].end) || present > unclaimed)
            return damaged(parser, "its mappings overlap");
        unclaimed -= present;
    }
    return true;
}

static bool check_kind(struct parser *parser, const Elf64_Ehdr *header)
{
    if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_type != ET_CORE)
        return error_set(parser->error, "%s is no ELF core; take one with 'dotnet-dump collect'",
                         parser->name);
    if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_ident[EI_DATA] != ELFDATA2LSB ||
        (header->e_machine != EM_X86_64 && header->e_machine != EM_AARCH64))
        return error_set(parser->error,
                         "%s is a dump of neither an x64 nor an arm64 process; read it with "
                         "dotnet-dump on its own kind of machine",
                         parser->name);
    parser->core->machine = header->e_machine == EM_X86_64 ? DUMP_X64 : DUMP_ARM64;
    return true;
}

/* A count that does not fit in the header is in that of the first section. */
static bool count_headers(struct parser *parser, const Elf64_Ehdr *header, size_t *count)
{
    *count = header->e_phnum;
    if (header->e_phnum == PN_XNUM) {
        Elf64_Shdr section;
        if (!has_range(parser, header->e_shoff, sizeof section))
            return cut_off(parser);
        memcpy(&section, parser->bytes + header->e_shoff, sizeof section);
        *count = section.sh_info;
    }
    if (header->e_phentsize != sizeof(Elf64_Phdr) || *count > MAX_MAPPINGS)
        return damaged(parser, "its list of mappings cannot be read");
    return has_range(parser, header->e_phoff, *count * sizeof(Elf64_Phdr)) || cut_off(parser);
}

bool elf_core_parse(const uint8_t *bytes, size_t size, const char *name, struct elf_core *core,
                    struct error *error)
{
    struct parser parser = {bytes, size, name, core, error};
    Elf64_Ehdr header;
    size_t count;
    *core = (struct elf_core){.whole_size = size};
    if (size < sizeof header)
        return cut_off(&parser);
    memcpy(&header, bytes, sizeof header);
    if (!check_kind(&parser, &header) || !count_headers(&parser, &header, &count))
        return false;
    if (!(core->segments = calloc(count + 1, sizeof *core->segments)))
        return error_no_memory(error);
    bool has_notes = false;
    for (size_t i = 0; i < count; i++) {
        Elf64_Phdr entry;
        memcpy(&entry, bytes + header.e_phoff + i * sizeof entry, sizeof entry);
        if (entry.p_type == PT_LOAD && !add_segment(&parser, &entry))
            return false;
        if (entry.p_type == PT_NOTE && !has_notes && !read_notes(&parser, &entry))
            return false;
        has_notes |= entry.p_type == PT_NOTE;
    }
    return check_segments(&parser) && (core->thread_count || damaged(&parser, "it has no thread"));
}

void elf_core_free(struct elf_core *core)
{
    free(core->segments);
    free(core->files);
    free(core->threads);
}
