/* The kernel and gdb leave out what a process has not changed of its mapped files. Those bytes come
 * from the files themselves, but only from one that proves to be the build that the process had. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/array.h"
#include "clr/gc_bounds.h"
#include "dump/core_state.h"
#include "dump/elf_image.h"
#include "dump/runtime.h"

enum { MAX_FILES = 16384, MAX_CLAIMS = 1 << 17, FILES_NAMED = 3 };
#define MAX_SEARCHED_SIZE (UINT64_C(8) << 30)

/* --- The files --- */

static int compare_paths(const void *left, const void *right, void *context)
{
    const struct dump_mapping *mappings = context;
    size_t a = *(const size_t *)left, b = *(const size_t *)right;
    int order = strcmp(mappings[a].path, mappings[b].path);
    return order ? order : (a > b) - (a < b);
}

static bool list_files(struct core *core, struct error *error)
{
    size_t count = 0, capacity = 0;
    size_t *order = core->file_mappings = calloc(core->process.mapping_count + 1, sizeof *order);
    if (!order)
        return error_no_memory(error);
    for (size_t i = 0; i < core->process.mapping_count; i++)
        if (core->mappings[i].path)
            order[count++] = i;
    qsort_r(order, count, sizeof *order, compare_paths, core->mappings);
    for (size_t first = 0, end; first < count && core->file_count < MAX_FILES; first = end) {
        const char *path = core->mappings[order[first]].path;
        bool is_needed = false;
        for (end = first; end < count && strcmp(core->mappings[order[end]].path, path) == 0; end++)
            is_needed |= core->mappings[order[end]].gap == GAP_NO_FILE;
        if (!is_needed)
            continue;
        if (!array_reserve(&core->files, &capacity, core->file_count + 1, error))
            return false;
        core->files[core->file_count++] = (struct core_file){
            .path = path, .mappings = order + first, .mapping_count = end - first};
    }
    return true;
}

static bool lies_in(const struct dump_mapping *mapping, const struct sysroot_file *content)
{
    return mapping->file_offset + (mapping->end - mapping->start) <= content->padded_size;
}

static void fill(struct core *core, const struct core_file *file, size_t index)
{
    struct dump_mapping *mapping = &core->mappings[index];
    if (mapping->gap == GAP_NO_FILE && lies_in(mapping, &file->content)) {
        mapping->gap = GAP_NONE;
        core->contents[index] = file->content.bytes + mapping->file_offset;
    }
}

void core_free_files(struct core *core)
{
    for (size_t i = 0; i < core->file_count; i++)
        sysroot_unmap(&core->files[i].content);
    free(core->files);
    free(core->file_mappings);
}

/* --- Programs and libraries, which have a build id --- */

static bool find_image(const struct core *core, const struct core_file *file,
                       struct elf_image *image)
{
    for (size_t i = 0; i < file->mapping_count; i++) {
        const struct dump_mapping *mapping = &core->mappings[file->mappings[i]];
        if (!mapping->file_offset && elf_image_read(&core->process.clr, mapping->start, image))
            return true;
    }
    return false;
}

bool core_add_libraries(struct core *core, struct error *error)
{
    if (!list_files(core, error))
        return false;
    for (struct core_file *file = core->files; file < core->files + core->file_count; file++) {
        struct elf_image image;
        if (!find_image(core, file, &image))
            continue;
        file->content = sysroot_map(core->sysroot, file->path);
        if (!file->content.bytes ||
            !elf_image_is_file(&core->process.clr, &image, file->content.bytes, file->content.size))
            continue;
        file->proven_size = elf_image_file_end(&image);
        for (size_t i = 0; i < file->mapping_count; i++)
            if (core->mappings[file->mappings[i]].start - image.start < image.end - image.start)
                fill(core, file, file->mappings[i]);
    }
    return true;
}

/* --- Assemblies. They have no build id, and often the core has not one byte of them. But for each
 * heap of an assembly's metadata, the runtime keeps a record of its address and size. Nearly any
 * change to the assembly moves or resizes the heap of names or that of signatures --- */

/* If the file is the right one, the runtime may have a record of a heap at this address. */
struct claim {
    uintptr_t address;
    uint32_t size;
    uint32_t metadata; /* an index */
    uint8_t heap;      /* a bit */
};
enum { NAMES = 1, SIGNATURES = 2 };

/* The metadata of one assembly. A single-file app has many. */
struct metadata_place {
    const struct core_file *file;
    uint64_t offset, end;
    uint8_t proven_heaps;
};

struct proof {
    struct core *core;
    const struct dump_runtime *runtime;
    uint64_t searched_size;
    struct metadata_place *places;
    size_t place_count, place_capacity, unproven_count;
    struct claim *claims;
    size_t claim_count, claim_capacity, mappings_tried;
};

struct heap_place {
    uint32_t offset, size;
};

/* The header at `root` lists the heaps, each with its offset, size and name (ECMA-335, II.24.2). */
static bool find_heap(const uint8_t *root, size_t size, const char *name, struct heap_place *heap)
{
    enum { VERSION_SIZE_AT = 12, FIXED_SIZE = 20, LONGEST_HEADER = 512, LONGEST_NAME = 32 };
    uint32_t version_size;
    if (size < LONGEST_HEADER)
        return false;
    memcpy(&version_size, root + VERSION_SIZE_AT, sizeof version_size);
    for (size_t at = FIXED_SIZE + (size_t)version_size;
         at + sizeof *heap + LONGEST_NAME <= LONGEST_HEADER && root[at + sizeof *heap] == '#';) {
        const char *found = (const char *)root + at + sizeof *heap;
        memcpy(heap, root + at, sizeof *heap);
        if (strncmp(found, name, LONGEST_NAME) == 0)
            return (uint64_t)heap->offset + heap->size <= size;
        at += sizeof *heap + strnlen(found, LONGEST_NAME) / 4 * 4 + 4;
    }
    return false;
}

static int compare_start(const void *start, const void *file)
{
    uintptr_t a = *(const uintptr_t *)start, b = ((const struct core_mapped_file *)file)->start;
    return (a > b) - (a < b);
}

/* Of a mapping that we have split, the first piece answers for all. */
static bool holds(const struct core *core, const struct dump_mapping *mapping,
                  const struct metadata_place *place)
{
    const struct core_mapped_file *whole = bsearch(
        &mapping->start, core->elf.files, core->elf.file_count, sizeof *whole, compare_start);
    return whole && whole->offset <= place->offset &&
           place->end <= whole->offset + (whole->end - whole->start);
}

static bool add_claims(struct proof *proof, const struct core_file *file, uint64_t offset,
                       struct error *error)
{
    enum { MAX_MAPPINGS_TRIED = 1 << 24 };
    struct heap_place names, signatures;
    const uint8_t *root = file->content.bytes + offset;
    size_t room = file->content.padded_size - offset, first_claim = proof->claim_count;
    if (!find_heap(root, room, "#Strings", &names) ||
        !find_heap(root, room, "#Blob", &signatures) ||
        (proof->mappings_tried += file->mapping_count) > MAX_MAPPINGS_TRIED)
        return true;
    struct heap_place last = names.offset > signatures.offset ? names : signatures;
    struct metadata_place place = {file, offset, offset + last.offset + last.size, 0};
    uint32_t index = (uint32_t)proof->place_count;
    for (size_t i = 0; i < file->mapping_count && proof->claim_count < MAX_CLAIMS; i++) {
        const struct dump_mapping *mapping = &proof->core->mappings[file->mappings[i]];
        if (!holds(proof->core, mapping, &place))
            continue;
        if (!array_reserve(&proof->claims, &proof->claim_capacity, proof->claim_count + 2, error))
            return false;
        uintptr_t address = mapping->start + (offset - mapping->file_offset);
        proof->claims[proof->claim_count++] =
            (struct claim){address + names.offset, names.size, index, NAMES};
        proof->claims[proof->claim_count++] =
            (struct claim){address + signatures.offset, signatures.size, index, SIGNATURES};
    }
    if (proof->claim_count == first_claim)
        return true;
    if (!array_reserve(&proof->places, &proof->place_capacity, index + 1, error))
        return false;
    proof->places[proof->place_count++] = place;
    proof->unproven_count++;
    return true;
}

static bool find_metadata(struct proof *proof, const struct core_file *file, struct error *error)
{
    static const char signature[] = {'B', 'S', 'J', 'B', 1, 0, 1, 0};
    enum { STEP = 16 << 20 };
    const uint8_t *bytes = file->content.bytes;
    size_t size = file->content.size;
    if (size > MAX_SEARCHED_SIZE - proof->searched_size)
        return true;
    proof->searched_size += size;
    for (size_t start = file->proven_size; start < size; start += STEP) {
        size_t most = STEP + sizeof signature - 1;
        const uint8_t *end = bytes + (size - start < most ? size : start + most);
        for (const uint8_t *at = bytes + start;
             (at = memmem(at, (size_t)(end - at), signature, sizeof signature)); at++)
            if (!add_claims(proof, file, (uint64_t)(at - bytes), error))
                return false;
        madvise((void *)bytes, size, MADV_DONTNEED);
    }
    return true;
}

static int compare_claims(const void *left, const void *right)
{
    uintptr_t a = ((const struct claim *)left)->address, b = ((const struct claim *)right)->address;
    return (a > b) - (a < b);
}

static void try_record(struct proof *proof, uintptr_t record, uintptr_t word)
{
    enum { PADDING = 3 }; /* the runtime does not count that of the names */
    const struct claim *claim = bsearch(&(struct claim){.address = word}, proof->claims,
                                        proof->claim_count, sizeof *claim, compare_claims);
    if (!claim ||
        claim->size - clr_member(proof->runtime->clr, record, CLR_METADATA_HEAP_SIZE) > PADDING)
        return;
    uint8_t *heaps = &proof->places[claim->metadata].proven_heaps;
    proof->unproven_count -= *heaps == ((NAMES | SIGNATURES) ^ claim->heap);
    *heaps |= claim->heap;
}

static void search_range(struct proof *proof, uintptr_t start, uintptr_t end)
{
    enum { STEP = 4 << 20 };
    uintptr_t lowest = proof->claims[0].address;
    uintptr_t span = proof->claims[proof->claim_count - 1].address - lowest;
    for (size_t size; start < end && proof->unproven_count; start += size) {
        size = end - start < STEP ? end - start : STEP;
        const uintptr_t *words = clr_view(proof->runtime->clr, start, size);
        for (size_t i = 0; words && i < size / sizeof *words; i++)
            if (words[i] - lowest <= span)
                try_record(proof, start + i * sizeof *words, words[i]);
        dump_release(&proof->core->process, start, size);
    }
}

/* The records come from malloc, so they are neither in the GC's memory nor below a stack pointer.
 * That of musl also hands out the ends of libraries' pages. */
static bool search_records(struct proof *proof, struct error *error)
{
    const struct dump_process *process = &proof->core->process;
    struct gc_bounds gc = {0};
    uintptr_t *stack_pointers = calloc(process->mapping_count + 1, sizeof *stack_pointers);
    if (!stack_pointers)
        return error_no_memory(error);
    for (size_t i = 0; i < process->thread_count; i++) {
        uintptr_t pointer = process->threads[i].stack_pointer;
        const struct dump_mapping *mapping = dump_mapping_at(process, pointer);
        /* A crashed thread may be on a stack for signals, which can be a part of malloc's heap. */
        if (mapping && mapping > process->mappings && mapping[-1].end == mapping->start &&
            !mapping[-1].is_writable && !mapping[-1].path && mapping->end - pointer < 64 << 10)
            stack_pointers[mapping - process->mappings] = pointer;
    }
    if (!gc_bounds_read(proof->runtime->clr, &gc))
        gc.size = 0;
    qsort(proof->claims, proof->claim_count, sizeof *proof->claims, compare_claims);
    for (size_t i = 0; i < process->mapping_count; i++) {
        const struct dump_mapping *mapping = &process->mappings[i];
        uintptr_t start = stack_pointers[i] ? stack_pointers[i] : mapping->start;
        if (mapping->gap == GAP_NONE && mapping->is_writable &&
            !(gc_bounds_contain(gc, start) && gc_bounds_contain(gc, mapping->end - 1)))
            search_range(proof, (start + 7) / 8 * 8, mapping->end);
    }
    free(stack_pointers);
    return true;
}

/* Each of its mappings that holds metadata must hold some that is proven. */
static bool is_proven(const struct proof *proof, const struct core_file *file, size_t first,
                      size_t end)
{
    for (size_t i = 0; i < file->mapping_count; i++) {
        bool has_any = false, has_proven = false;
        for (const struct metadata_place *place = proof->places + first;
             place < proof->places + end; place++) {
            bool is_held = holds(proof->core, &proof->core->mappings[file->mappings[i]], place);
            has_any |= is_held;
            has_proven |= is_held && place->proven_heaps == (NAMES | SIGNATURES);
        }
        if (has_any && !has_proven)
            return false;
    }
    return true;
}

/* The kernel saves the first page of a file that may be executed. An assembly has a stamp of its
 * build there. */
static bool has_other_headers(const struct core *core, const struct core_file *file)
{
    uint8_t headers[512];
    for (size_t i = 0; i < file->mapping_count; i++) {
        const struct dump_mapping *mapping = &core->mappings[file->mappings[i]];
        if (!mapping->file_offset && !mapping->is_writable &&
            clr_read(&core->process.clr, mapping->start, headers, sizeof headers) &&
            memcmp(headers, file->content.bytes, sizeof headers) != 0)
            return true;
    }
    return false;
}

static void fill_proven(const struct proof *proof)
{
    for (size_t first = 0, end; first < proof->place_count; first = end) {
        struct core_file *file = (struct core_file *)proof->places[first].file;
        for (end = first; end < proof->place_count && proof->places[end].file == file;)
            end++;
        if (!is_proven(proof, file, first, end) || has_other_headers(proof->core, file))
            continue;
        file->proven_size = file->content.size;
        for (size_t i = 0; i < file->mapping_count; i++)
            fill(proof->core, file, file->mappings[i]);
    }
}

static bool is_runtime(const struct core_file *file, const struct dump_runtime *runtime)
{
    return runtime->path && strcmp(file->path, runtime->path) == 0;
}

static bool has_assemblies(const struct core_file *file, const struct dump_runtime *runtime)
{
    const char *dot = strrchr(file->path, '.');
    return (dot && (strcasecmp(dot, ".dll") == 0 || strcasecmp(dot, ".exe") == 0)) ||
           (runtime->is_single_file && is_runtime(file, runtime));
}

/* A compressed single-file app maps none of its assemblies, so its build id is proof enough. */
static bool is_lacking(const struct core *core, const struct core_file *file)
{
    bool has_gap = false;
    for (size_t i = 0; i < file->mapping_count; i++)
        has_gap |= core->mappings[file->mappings[i]].gap == GAP_NO_FILE;
    return has_gap && (!file->content.bytes || file->proven_size != file->content.size);
}

static bool refuse(const struct core *core, const struct core_file *file, struct error *error)
{
    return error_set(error,
                     "%s needs the process's own %s, which is %s %s; give --sysroot a folder with "
                     "the files of its container or machine",
                     core->process.name, file->path,
                     file->content.bytes ? "another build in" : "not in",
                     core->sysroot ? core->sysroot : "this machine's files");
}

bool core_check_library(const struct dump_process *process, const char *path, struct error *error)
{
    const struct core *core = (const struct core *)process;
    for (size_t i = 0; path && i < core->file_count; i++)
        if (strcmp(core->files[i].path, path) == 0 && !core->files[i].proven_size)
            return refuse(core, &core->files[i], error);
    return true;
}

static void add_to_note(struct core *core, const char *first, const char *second)
{
    size_t used = strlen(core->note);
    snprintf(core->note + used, sizeof core->note - used, "%s%.80s", first, second);
    core->process.note = core->note;
}

static bool report_lacking(struct core *core, const struct dump_runtime *runtime,
                           struct error *error)
{
    size_t count = 0;
    for (const struct core_file *file = core->files; file < core->files + core->file_count;
         file++) {
        if (!has_assemblies(file, runtime) || !is_lacking(core, file))
            continue;
        const char *name = basename(file->path);
        if (is_runtime(file, runtime) || strcmp(name, CORE_LIBRARY_FILE) == 0)
            return refuse(core, file, error);
        if (count == 0)
            add_to_note(core, *core->note ? "; " : "", "the core needs the process's own ");
        if (count++ < FILES_NAMED) {
            add_to_note(core, count > 1 ? ", " : "", name);
            add_to_note(core, file->content.bytes ? " (another build is here)" : "", "");
        }
    }
    char more[48] = "";
    if (count > FILES_NAMED)
        snprintf(more, sizeof more, " and %zu more", count - FILES_NAMED);
    if (count)
        add_to_note(core, more, ": give --sysroot a folder with its files");
    return true;
}

bool core_add_assemblies(struct dump_process *process, const struct dump_runtime *runtime,
                         struct error *error)
{
    struct core *core = (struct core *)process;
    struct proof proof = {.core = core, .runtime = runtime};
    bool ok = true;
    for (size_t i = 0; ok && i < core->file_count; i++) {
        struct core_file *file = &core->files[i];
        if (!has_assemblies(file, runtime))
            continue;
        if (!is_runtime(file, runtime) && !file->content.bytes)
            file->content = sysroot_map(core->sysroot, file->path);
        if (!is_runtime(file, runtime) || file->proven_size)
            ok = find_metadata(&proof, file, error);
    }
    ok = ok && (!proof.claim_count || search_records(&proof, error));
    if (ok)
        fill_proven(&proof);
    free(proof.places);
    free(proof.claims);
    return ok && report_lacking(core, runtime, error);
}
