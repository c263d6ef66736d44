#include "dump/runtime.h"

#include <stdlib.h>
#include <string.h>

#include "clr/descriptor.h"
#include "dump/elf_image.h"
#include "dump/runtime_version.h"
#include "record/runtime_kind.h"

enum { WORD = sizeof(uintptr_t), SMALLEST_PAGE = 4 << 10, LARGEST_PAGE = 64 << 10 };
enum { MAX_VARIABLES_SIZE = 16 << 20, MAX_DESCRIPTORS = 8, MAX_UNNAMED_IMAGES = 256 };

static const char descriptor_mark[] = "DNCCDAC";

static bool is_cut_off(const struct dump_process *process)
{
    for (size_t i = 0; i < process->mapping_count; i++)
        if (process->mappings[i].gap == GAP_CUT_OFF)
            return true;
    return false;
}

bool dump_runtime_lacks(const struct dump_runtime *runtime, const char *what, struct error *error)
{
    const struct dump_process *process = runtime->process;
    if (is_cut_off(process))
        return error_set(error,
                         "%s cannot be read without the runtime's %s, and %s; take it again with "
                         "more room on the disk, or a higher 'ulimit -c'",
                         process->name, what, process->note);
    return error_set(error,
                     "cannot find the runtime's %s in %s; it had not started yet, or its memory "
                     "is damaged",
                     what, process->name);
}

/* --- Its image --- */

static bool take_image(struct dump_runtime *runtime, uintptr_t start)
{
    struct elf_image image;
    const Elf64_Phdr *segment =
        elf_image_read(runtime->clr, start, &image) ? elf_image_variables(&image) : NULL;
    /* The kernel's core of an emulator has the runtime of another machine, but not its threads. */
    if (!segment || segment->p_memsz > MAX_VARIABLES_SIZE ||
        image.machine != (runtime->process->machine == DUMP_X64 ? EM_X86_64 : EM_AARCH64))
        return false;
    uintptr_t variables = image.bias + segment->p_vaddr, end = variables + segment->p_memsz;
    uintptr_t data = (variables + segment->p_filesz + WORD - 1) / WORD * WORD;
    /* The first of them share a page with the file, which a Heap dump may leave out. */
    for (size_t page = SMALLEST_PAGE; page <= LARGEST_PAGE; page *= 2)
        if (dump_gap_at(runtime->process, data) == GAP_LEFT_OUT)
            data = (data + page - 1) / page * page;
    runtime->image = (struct dump_range){image.start, image.end - image.start};
    runtime->variables = (struct dump_range){variables, segment->p_memsz};
    runtime->data = (struct dump_range){data, data < end ? end - data : 0};
    return true;
}

static bool has_variable(const struct dump_runtime *runtime, const char *text)
{
    return dump_search(runtime->process, runtime->variables, text, strlen(text) + 1);
}

/* A single-file app has the runtime in its program, with a mark for debuggers. */
static bool find_linked_in(struct dump_runtime *runtime)
{
    const struct dump_process *process = runtime->process;
    size_t tried = 0;
    for (size_t i = 0; i < process->mapping_count && tried < MAX_UNNAMED_IMAGES; i++) {
        const struct dump_mapping *mapping = &process->mappings[i];
        if (!mapping->path || mapping->file_offset || !take_image(runtime, mapping->start))
            continue;
        tried++;
        if (has_variable(runtime, "DotNetRuntimeInfo")) {
            runtime->path = mapping->path;
            return runtime->is_single_file = true;
        }
    }
    return false;
}

/* The core of an emulator names no files, and joins neighbouring mappings. */
static bool find_unnamed(struct dump_runtime *runtime)
{
    const struct dump_process *process = runtime->process;
    size_t tried = 0;
    for (size_t i = 0; i < process->mapping_count; i++)
        if (process->mappings[i].path)
            return false;
    for (size_t i = process->mapping_count; i-- > 0;) {
        const struct dump_mapping *mapping = &process->mappings[i];
        if (mapping->gap != GAP_NONE || mapping->is_writable)
            continue;
        for (size_t at = 0; at < mapping->end - mapping->start && tried < MAX_UNNAMED_IMAGES;
             at += SMALLEST_PAGE) {
            if (!take_image(runtime, mapping->start + at))
                continue;
            tried++;
            if (has_variable(runtime, descriptor_mark))
                return true;
        }
    }
    return false;
}

/* `signs` gets what the names of the mapped files tell. */
static bool find_image(struct dump_runtime *runtime, struct process *signs, struct error *error)
{
    const struct dump_process *process = runtime->process;
    bool is_loaded = false;
    for (size_t i = 0; i < process->mapping_count; i++) {
        const struct dump_mapping *mapping = &process->mappings[i];
        if (!mapping->path)
            continue;
        runtime_kind_note_file(mapping->path, signs);
        if (is_loaded || mapping->file_offset ||
            strcmp(basename(mapping->path), "libcoreclr.so") != 0 ||
            !take_image(runtime, mapping->start))
            continue;
        /* A debugger's own process also has one that it only reads. */
        const struct dump_mapping *data = dump_mapping_at(process, runtime->data.start);
        is_loaded = data && data->is_writable;
        runtime->path = mapping->path;
    }
    if (runtime->path || find_linked_in(runtime) || find_unnamed(runtime))
        return true;
    if (signs->runtime == RUNTIME_MONO)
        return error_set(error,
                         "%s holds Mono, whose heap only its agent can read; start the program "
                         "with --profile=heapdb and use 'heapdb collect'",
                         process->name);
    if (signs->runtime == RUNTIME_CORECLR || is_cut_off(process))
        return dump_runtime_lacks(runtime, "library", error);
    return error_set(error,
                     "%s holds no .NET runtime (a NativeAOT program has none); check that it is "
                     "of the right process",
                     process->name);
}

/* --- Its layout --- */

static void look_for_threads(void *has_threads, const char *key, uint64_t value)
{
    (void)value;
    *(bool *)has_threads |= strcmp(key, "@Thread") == 0;
}

/* Its symbol is not in every dump. Each of the GCs has a descriptor too, which tells of no thread.
 * A Heap dump of .NET 9 or 10 has none at all, and the table serves. */
static uintptr_t find_descriptor(const struct dump_runtime *runtime)
{
    struct dump_range rest = runtime->variables;
    for (size_t i = 0; i < MAX_DESCRIPTORS; i++) {
        uintptr_t at = dump_search(runtime->process, rest, descriptor_mark, sizeof descriptor_mark);
        bool has_threads = false;
        if (!at ||
            (clr_descriptor_read(runtime->clr, at, look_for_threads, &has_threads) && has_threads))
            return at;
        rest = (struct dump_range){at + 1, rest.start + rest.size - (at + 1)};
    }
    return 0;
}

static bool check_version(const struct dump_runtime *runtime, struct error *error)
{
    const char *name = runtime->process->name;
    if (!runtime->major_version)
        return dump_runtime_lacks(runtime, "version", error);
    return clr_is(&runtime->layout, CLR_IS_READ_FROM_OUTSIDE) ||
           error_set(error,
                     "%s holds .NET %s, and only .NET 8 to 11 can be read without an agent; use "
                     "'heapdb collect' on the running process, or dotnet-dump",
                     name, runtime->version);
}

/* Every dump that has the heap has all memory that no file backs, and so all of these variables. */
static bool check_data(const struct dump_runtime *runtime, struct error *error)
{
    const struct dump_process *process = runtime->process;
    struct dump_range data = runtime->data;
    size_t readable = dump_readable_size(process, data.start, data.size);
    if (readable == data.size)
        return true;
    if (dump_gap_at(process, data.start + readable) == GAP_CUT_OFF)
        return dump_runtime_lacks(runtime, "variables", error);
    return error_set(
        error,
        "%s is a Mini or Triage dump, or another that leaves the heap out; take one with "
        "'dotnet-dump collect --type Heap', or with DOTNET_DbgMiniDumpType=2",
        process->name);
}

static bool find_gc(struct dump_runtime *runtime, struct error *error)
{
    struct clr_layout *layout = &runtime->layout;
    clr_layout_add_gc(layout, runtime->clr, runtime->data.start, runtime->data.size);
    runtime->is_server_gc = clr_has(runtime->clr, CLR_GC_HEAPS);
    if (layout->is_contradicted[CLR_GENERATION_START])
        return error_set(error,
                         "%s holds a GC without regions (DOTNET_GCName), which cannot be read "
                         "without an agent; use 'heapdb collect', or dotnet-dump",
                         runtime->process->name);
    return clr_knows(layout, PART_REGIONS) || dump_runtime_lacks(runtime, "GC", error);
}

bool dump_runtime_find(struct dump_runtime *runtime, struct dump_process *process,
                       struct error *error)
{
    struct process signs = {0};
    *runtime = (struct dump_runtime){.process = process, .clr = &process->clr};
    process->clr.layout = &runtime->layout;
    if (!find_image(runtime, &signs, error))
        return false;
    runtime_version_find(runtime, signs.runtime_version);
    clr_layout_open(&runtime->layout, runtime->clr, runtime->major_version,
                    find_descriptor(runtime));
    return (runtime->major_version || check_data(runtime, error)) &&
           check_version(runtime, error) && check_data(runtime, error) && find_gc(runtime, error) &&
           dump_runtime_list_threads(runtime, error);
}

void dump_runtime_free(struct dump_runtime *runtime)
{
    free(runtime->threads);
    runtime->threads = NULL;
    runtime->thread_count = runtime->thread_capacity = 0;
}
