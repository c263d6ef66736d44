#include "record/runtime_kind.h"

#include <ctype.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/proc_files.h"

enum { MAX_SECTIONS = 128, MAX_TABLE_SIZE = 128 << 10 };

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool table_has(int fd, const Elf64_Shdr *section, const char *name)
{
    size_t size = section->sh_size < MAX_TABLE_SIZE ? section->sh_size : MAX_TABLE_SIZE;
    char *table = malloc(size + 1);
    ssize_t got = table ? pread(fd, table, size, (off_t)section->sh_offset) : 0;
    bool has = got > 0 && memmem(table, (size_t)got, name, strlen(name) + 1);
    free(table);
    return has;
}

/* For runtimes that are linked in. NativeAOT has a section for managed code, and the single-file
 * host exports a symbol for debuggers. */
static enum runtime_kind kind_of_executable(int fd)
{
    Elf64_Ehdr header;
    Elf64_Shdr sections[MAX_SECTIONS];
    if (pread(fd, &header, sizeof header, 0) != sizeof header ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64)
        return RUNTIME_NONE;
    ssize_t got = pread(fd, sections, sizeof sections, (off_t)header.e_shoff);
    size_t count = got > 0 ? (size_t)got / sizeof *sections : 0;
    for (size_t i = 0; i < count && i < header.e_shnum; i++) {
        if (i == header.e_shstrndx && table_has(fd, &sections[i], "__managedcode"))
            return RUNTIME_NATIVE_AOT;
        if (sections[i].sh_type == SHT_STRTAB && sections[i].sh_flags & SHF_ALLOC &&
            table_has(fd, &sections[i], "DotNetRuntimeInfo"))
            return RUNTIME_CORECLR;
    }
    return RUNTIME_NONE;
}

/* An installed runtime lies in Microsoft.NETCore.App/VERSION/. */
static void read_version(const char *path, struct process *process)
{
    static const char marker[] = "/Microsoft.NETCore.App/";
    const char *version = strstr(path, marker);
    if (!version)
        return;
    version += strlen(marker);
    if (isdigit((unsigned char)*version))
        snprintf(process->runtime_version, sizeof process->runtime_version, "%.*s",
                 (int)strcspn(version, "/"), version);
}

void runtime_kind_note_file(const char *path, struct process *process)
{
    const char *name = basename(path);
    if (starts_with(name, "libcoreclr.so")) {
        process->runtime = RUNTIME_CORECLR;
        read_version(path, process);
    } else if (starts_with(name, "mono-sgen") || starts_with(name, "mono-boehm") ||
               starts_with(name, "libmonosgen") || starts_with(name, "libmono-native") ||
               starts_with(name, "libmono-profiler-") || strcmp(name, "mono") == 0) {
        if (process->runtime == RUNTIME_NONE)
            process->runtime = RUNTIME_MONO;
    } else if (starts_with(name, "ld-musl-") || strstr(path, "-linux-musl/libc.so")) {
        process->is_musl = true;
    } else if (starts_with(name, "libheapdb-coreclr")) {
        snprintf(process->loaded_agent, sizeof process->loaded_agent, "%s", path);
    }
}

void runtime_kind_detect(struct process *process)
{
    char *maps = proc_read(proc_path(process->pid, "maps").text, NULL), *rest = maps;
    process->runtime = !maps && (errno == EACCES || errno == EPERM) ? RUNTIME_HIDDEN : RUNTIME_NONE;
    for (char *line; (line = strsep(&rest, "\n"));) {
        const char *permissions = strchr(line, ' '), *path = strchr(line, '/');
        /* A library that is loaded, and not just read, has code and data. Under an emulator such
         * as qemu-user only the data shows that, as the code is mapped for reading. */
        if (permissions && path &&
            (starts_with(permissions, " r-x") || starts_with(permissions, " rw-p")))
            runtime_kind_note_file(path, process);
    }
    free(maps);
    if (process->runtime != RUNTIME_NONE)
        return;
    int fd = open(proc_path(process->pid, "exe").text, O_RDONLY | O_CLOEXEC);
    if (fd >= 0) {
        process->runtime = kind_of_executable(fd);
        close(fd);
    }
}

bool executable_needs_musl(const char *path)
{
    /* Linkers put the interpreter's name right after the headers. */
    char start[2048];
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    ssize_t got = read(fd, start, sizeof start);
    close(fd);
    return got > 0 && memmem(start, (size_t)got, "/ld-musl-", strlen("/ld-musl-"));
}
