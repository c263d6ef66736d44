#include "formats/wrappers.h"

#include <archive.h>
#include <archive_entry.h>
#include <endian.h>
#include <fcntl.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>
#include <zlib.h>

enum { READ_SIZE = 1 << 16, DISCARD_STEP = 1 << 20 };

struct wrapper {
    struct archive *archive;
    enum wrapper_kind kind;
    int file;
    const char *name;
    locale_t utf8;
    uint64_t given;       /* of the entry */
    uint64_t sparse_size; /* of the entry if it has holes, else 0 */
    bool has_entry_ended;
    uint32_t crc; /* of what gzip gave */
    int64_t discarded;
};

static struct archive *new_reader(enum wrapper_kind kind)
{
    struct archive *archive = archive_read_new();
    if (archive && kind == WRAPPER_ARCHIVE) {
        archive_read_support_format_tar(archive);
        archive_read_support_format_zip(archive);
        archive_read_support_format_7zip(archive);
    } else if (archive) {
        archive_read_support_filter_gzip(archive);
        archive_read_support_filter_zstd(archive);
        archive_read_support_filter_xz(archive);
        archive_read_support_filter_lz4(archive);
        archive_read_support_filter_bzip2(archive);
        archive_read_support_format_raw(archive);
        archive_read_support_format_empty(archive);
    }
    return archive;
}

static bool is_compression(const uint8_t *head, size_t size)
{
    struct archive *archive = new_reader(WRAPPER_COMPRESSION);
    /* Any data passes for raw, so it is a filter that fails: for want of the rest, or on damage. */
    bool found = archive && (archive_read_open_memory(archive, head, size) != ARCHIVE_OK ||
                             archive_filter_count(archive) > 1);
    archive_read_free(archive);
    return found;
}

static bool is_archive(const uint8_t *head, size_t size)
{
    struct archive *archive = new_reader(WRAPPER_ARCHIVE);
    struct archive_entry *entry;
    /* Zeros pass for a tar file that ends at once. */
    bool found = archive && archive_read_open_memory(archive, head, size) == ARCHIVE_OK &&
                 archive_read_next_header(archive, &entry) != ARCHIVE_EOF;
    archive_read_free(archive);
    return found;
}

enum wrapper_kind wrapper_kind_of(const uint8_t *head, size_t size)
{
    if (is_compression(head, size))
        return WRAPPER_COMPRESSION;
    return is_archive(head, size) ? WRAPPER_ARCHIVE : WRAPPER_NONE;
}

static bool fail_for(const struct wrapper *wrapper, const char *cause, struct error *error)
{
    return error_set(error,
                     "cannot unpack %s: %.*s; if it is cut off or damaged, copy it again, and else "
                     "unpack it first",
                     wrapper->name, (int)strcspn(cause, "\n"), cause);
}

static bool fail(const struct wrapper *wrapper, struct error *error)
{
    const char *cause = archive_error_string(wrapper->archive);
    return fail_for(wrapper, cause ? cause : "its data is not whole", error);
}

bool wrapper_open(int file, const char *name, enum wrapper_kind kind, struct wrapper **wrapper,
                  struct error *error)
{
    *wrapper = malloc(sizeof **wrapper);
    if (!*wrapper)
        return error_no_memory(error);
    **wrapper = (struct wrapper){.archive = new_reader(kind),
                                 .kind = kind,
                                 .file = file,
                                 .name = name,
                                 .utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL)};
    lseek(file, 0, SEEK_SET);
    bool ok = ((*wrapper)->archive || error_no_memory(error)) &&
              (archive_read_open_fd((*wrapper)->archive, file, READ_SIZE) == ARCHIVE_OK ||
               fail(*wrapper, error));
    if (!ok)
        wrapper_close(*wrapper);
    return ok;
}

void wrapper_close(struct wrapper *wrapper)
{
    archive_read_free(wrapper->archive);
    if (wrapper->utf8)
        freelocale(wrapper->utf8);
    free(wrapper);
}

unsigned wrapper_layers(const struct wrapper *wrapper)
{
    /* The file itself counts as a filter. */
    return (unsigned)MAX(archive_filter_count(wrapper->archive) - 1, 1);
}

static struct wrapper_entry describe(const struct wrapper *wrapper, struct archive_entry *header)
{
    const char *name = archive_entry_pathname(header);
    int64_t seconds = archive_entry_mtime(header);
    struct wrapper_entry entry = {.is_file = archive_entry_filetype(header) == AE_IFREG &&
                                             !archive_entry_hardlink(header),
                                  .size = MAX(archive_entry_size(header), 0)};
    if (wrapper->kind == WRAPPER_ARCHIVE)
        entry.name = name && *name ? name : "unnamed";
    if (seconds > 0 && seconds <= UINT32_MAX)
        entry.modified_unix_ns = seconds * 1000000000 + archive_entry_mtime_nsec(header);
    return entry;
}

bool wrapper_next(struct wrapper *wrapper, struct wrapper_entry *entry, bool *has_entry,
                  struct error *error)
{
    /* Names are converted to the locale's encoding, and ours is ASCII. */
    locale_t usual = uselocale(wrapper->utf8);
    struct archive_entry *header;
    int status = archive_read_next_header(wrapper->archive, &header);
    *has_entry = status == ARCHIVE_OK || status == ARCHIVE_WARN;
    if (*has_entry)
        *entry = describe(wrapper, header);
    uselocale(usual);
    if (archive_read_has_encrypted_entries(wrapper->archive) > 0)
        return error_set(error, "%s is encrypted; unpack it with its password first",
                         wrapper->name);
    if (!*has_entry)
        return status == ARCHIVE_EOF || fail(wrapper, error);
    wrapper->given = 0;
    wrapper->has_entry_ended = false;
    wrapper->sparse_size = archive_entry_sparse_count(header) ? (uint64_t)entry->size : 0;
    return true;
}

static bool is_gzip(const struct wrapper *wrapper)
{
    return archive_filter_code(wrapper->archive, 0) == ARCHIVE_FILTER_GZIP &&
           wrapper_layers(wrapper) == 1;
}

bool wrapper_read(struct wrapper *wrapper, uint8_t *buffer, size_t capacity, size_t *size,
                  struct error *error)
{
    for (*size = 0; *size < capacity && !wrapper->has_entry_ended;) {
        la_ssize_t got = archive_read_data(wrapper->archive, buffer + *size, capacity - *size);
        if (got < 0)
            return fail(wrapper, error);
        wrapper->has_entry_ended = got == 0;
        *size += (size_t)got;
    }
    /* libarchive leaves out a hole at the end. */
    if (wrapper->given + *size < wrapper->sparse_size) {
        size_t hole = MIN(capacity, wrapper->sparse_size - wrapper->given) - *size;
        memset(buffer + *size, 0, hole);
        *size += hole;
    }
    wrapper->given += *size;
    if (is_gzip(wrapper))
        wrapper->crc = (uint32_t)crc32_z(wrapper->crc, buffer, *size);
    return true;
}

void wrapper_discard_what_was_read(struct wrapper *wrapper)
{
    if ((archive_format(wrapper->archive) & ARCHIVE_FORMAT_BASE_MASK) != ARCHIVE_FORMAT_TAR)
        return;
    int64_t end = archive_filter_bytes(wrapper->archive, -1) / DISCARD_STEP * DISCARD_STEP;
    if (end > wrapper->discarded)
        fallocate(wrapper->file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, wrapper->discarded,
                  end - wrapper->discarded);
    wrapper->discarded = end;
}

static uint32_t crc_from(int file, off_t offset)
{
    uint8_t buffer[READ_SIZE];
    uLong crc = 0;
    for (ssize_t got; (got = pread(file, buffer, sizeof buffer, offset)) > 0; offset += got)
        crc = crc32_z(crc, buffer, (size_t)got);
    return (uint32_t)crc;
}

/* libarchive checks the sums of all wrappers but gzip, where a changed bit would become a wrong
 * number. A gzip file ends with the sum and the size, modulo 4 GiB, of its last part. */
bool wrapper_verify(struct wrapper *wrapper, int copy, struct error *error)
{
    if (!is_gzip(wrapper))
        return true;
    uint32_t trailer[2];
    off_t place = archive_filter_bytes(wrapper->archive, -1) - (off_t)sizeof trailer;
    if (pread(wrapper->file, trailer, sizeof trailer, place) == sizeof trailer) {
        uint32_t crc = le32toh(trailer[0]), size = le32toh(trailer[1]);
        bool is_one_part = size == (uint32_t)wrapper->given;
        if (size <= wrapper->given &&
            crc == (is_one_part ? wrapper->crc : crc_from(copy, (off_t)(wrapper->given - size))))
            return true;
    }
    return fail_for(wrapper, "its checksum is wrong", error);
}
