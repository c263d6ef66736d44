#include "formats/kinds.h"

#include <string.h>

#include "base/array.h"
#include "dump/core.h"
#include "formats/fast_reader.h"

struct mark {
    size_t offset, size;
    const char *bytes;
};

// clang-format off
#define MARK(offset, bytes) {offset, sizeof(bytes) - 1, bytes}
// clang-format on

/* The first whose marks are all there counts. */
static const struct signature {
    enum file_kind kind;
    struct mark marks[2];
} signatures[] = {
    {FILE_RECORDING, {MARK(0, "SQLite format 3\0"), MARK(68, "HEAP")}},
    {FILE_PROGRAM, {MARK(0, "\177ELF")}},
    {FILE_NETTRACE, {MARK(0, "Nettrace")}},
    {FILE_MONO_LOG, {MARK(0, "\1ZPM")}},
    {FILE_WINDOWS_DUMP, {MARK(0, "MDMP\x93\xa7")}},
    {FILE_MACOS_DUMP, {MARK(0, "\xcf\xfa\xed\xfe"), MARK(12, "\4\0\0\0")}},
};

static const char *const refusals[FILE_FIRST_READABLE] = {
    [FILE_UNKNOWN] = "is not a heapdb file, a .gcdump or a core dump; check the name",
    [FILE_PROGRAM] = "is a program or library, not a dump of one; give its core file, or run it "
                     "and use 'heapdb collect'",
    [FILE_EMPTY] = "is empty; make or copy it again, and check that the disk has room",
    [FILE_NETTRACE] = "is a .nettrace; if it has a heap snapshot, 'dotnet-gcdump convert' turns "
                      "that into a .gcdump, which heapdb reads",
    [FILE_MONO_LOG] = "is a log of Mono's profiler (.mlpd); read it with mprof-report, or record "
                      "anew with 'heapdb record -- mono PROGRAM'",
    [FILE_WINDOWS_DUMP] = "is a Windows dump, and heapdb reads those of Linux; use 'dotnet-dump "
                          "analyze', or bring a .gcdump from 'dotnet-gcdump collect'",
    [FILE_MACOS_DUMP] = "is a macOS dump, and heapdb reads those of Linux; use 'dotnet-dump "
                        "analyze' on a Mac, or bring a .gcdump from 'dotnet-gcdump collect'",
};

static bool has_mark(const uint8_t *head, size_t size, const struct mark *mark)
{
    return !mark->bytes || (size >= mark->offset + mark->size &&
                            memcmp(head + mark->offset, mark->bytes, mark->size) == 0);
}

enum file_kind file_kind_of(const uint8_t *head, size_t size)
{
    if (size == 0)
        return FILE_EMPTY;
    if (core_has_signature(head, size))
        return FILE_CORE;
    for (const struct signature *at = signatures; at < signatures + COUNT_OF(signatures); at++) {
        if (has_mark(head, size, &at->marks[0]) && has_mark(head, size, &at->marks[1]))
            return at->kind;
    }
    return fast_has_signature(head, size) ? FILE_GCDUMP : FILE_UNKNOWN;
}

bool file_kind_refuse(enum file_kind kind, const char *name, struct error *error)
{
    return error_set(error, "%s %s", name, refusals[kind]);
}
