#include "record/lines/symbols.h"

#include <limits.h>
#include <sha2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "clr/image.h"

_Static_assert((int)IMAGE_ID_SIZE == (int)PDB_ID_SIZE, "an image's id is that of its PDB");

/* --- An assembly's bytes, as src/clr reads an image --- */

/* Where the image seems to lie, as 0 is no address. */
enum { IMAGE_START = 1 << 16 };

struct image_file {
    struct clr clr;
    struct file_bytes content; /* or else: */
    int file;
    struct file_part part;
};

static const void *view_content(const struct clr *clr, uintptr_t address, size_t size)
{
    const struct file_bytes *content = &((const struct image_file *)clr)->content;
    uintptr_t offset = address - IMAGE_START;
    return offset < content->size && size <= content->size - offset ? content->bytes + offset
                                                                    : NULL;
}

static bool read_content(const struct clr *clr, uintptr_t address, void *bytes, size_t size)
{
    const void *found = view_content(clr, address, size);
    return found && memcpy(bytes, found, size);
}

static bool read_file(const struct clr *clr, uintptr_t address, void *bytes, size_t size)
{
    const struct image_file *image = (const struct image_file *)clr;
    uintptr_t offset = address - IMAGE_START;
    return offset < image->part.size &&
           pread(image->file, bytes, size, (off_t)(image->part.offset + offset)) == (ssize_t)size;
}

static struct image_file image_of(struct file_bytes content)
{
    return (struct image_file){.clr = {.read = read_content, .view = view_content},
                               .content = content};
}

/* NULL if it has no such entry. */
static const uint8_t *view_debug_entry(const struct image_file *image, enum debug_entry_kind kind,
                                       size_t *size)
{
    struct debug_entry entry;
    if (!image_find_debug_entry(&image->clr, IMAGE_START, true, kind, &entry))
        return NULL;
    *size = entry.size;
    return clr_view(&image->clr, entry.data, entry.size);
}

/* --- Checking --- */

static bool is_loaded_one(const struct symbols *symbols, const uint8_t *pdb_id,
                          const struct image_id *id)
{
    if (id->kind == IMAGE_ID_OF_PDB)
        return memcmp(pdb_id, id->bytes, PDB_ID_SIZE) == 0;
    const uint8_t *module_id = tables_guid(&symbols->tables, COLUMN_MODULE_ID, 1);
    return module_id && memcmp(module_id, id->bytes, GUID_SIZE) == 0;
}

/* The assembly has a hash of the PDB with its id zeroed, unless its compiler is from before 2018.
 */
static bool passes_checksum(const struct symbols *symbols, const struct image_file *image)
{
    static const char algorithm[] = "SHA256";
    size_t size = 0;
    const uint8_t *entry = view_debug_entry(image, DEBUG_PDB_CHECKSUM, &size);
    if (!entry || size != sizeof algorithm + SHA256_DIGEST_LENGTH ||
        memcmp(entry, algorithm, sizeof algorithm) != 0)
        return true;
    const struct file_bytes *pdb = &symbols->pdb_file;
    size_t id_at = (size_t)(symbols->pdb.id - pdb->bytes), id_end = id_at + PDB_ID_SIZE;
    uint8_t digest[SHA256_DIGEST_LENGTH];
    SHA2_CTX context;
    SHA256Init(&context);
    SHA256Update(&context, pdb->bytes, id_at);
    SHA256Update(&context, (const uint8_t[PDB_ID_SIZE]){0}, PDB_ID_SIZE);
    SHA256Update(&context, pdb->bytes + id_end, pdb->size - id_end);
    SHA256Final(digest, &context);
    return memcmp(digest, entry + sizeof algorithm, sizeof digest) == 0;
}

/* "MPDB", the PDB's size, and its deflated bytes. */
static struct file_bytes unpack_pdb(const uint8_t *entry, size_t size)
{
    enum { SIZE_AT = 4, DATA_AT = 8 };
    uint32_t pdb_size;
    if (size <= DATA_AT || memcmp(entry, "MPDB", SIZE_AT) != 0)
        return (struct file_bytes){0};
    memcpy(&pdb_size, entry + SIZE_AT, sizeof pdb_size);
    return file_bytes_inflate(entry + DATA_AT, size - DATA_AT, pdb_size);
}

enum symbols_result symbols_open(struct symbols *symbols, const struct image_id *id)
{
    const struct image_file image = image_of(symbols->assembly);
    uint32_t metadata_size = 0;
    const uint8_t *metadata = image_find_metadata(&image.clr, IMAGE_START, true, &metadata_size);
    if (!metadata || !tables_open(&symbols->tables, metadata, metadata_size))
        return SYMBOLS_UNREADABLE;
    uint8_t pdb_id[PDB_ID_SIZE] = {0};
    image_read_pdb_id(&image.clr, IMAGE_START, true, pdb_id);
    if (!is_loaded_one(symbols, pdb_id, id))
        return SYMBOLS_REPLACED;
    size_t embedded_size = 0;
    const uint8_t *embedded = view_debug_entry(&image, DEBUG_EMBEDDED_PDB, &embedded_size);
    if (embedded) {
        free(symbols->pdb_file.bytes);
        symbols->pdb_file = unpack_pdb(embedded, embedded_size);
    }
    if (!symbols->pdb_file.bytes ||
        !pdb_open(&symbols->pdb, symbols->pdb_file.bytes, symbols->pdb_file.size))
        return SYMBOLS_UNREADABLE;
    if (memcmp(symbols->pdb.id, pdb_id, PDB_ID_SIZE) != 0)
        return SYMBOLS_FOREIGN;
    return passes_checksum(symbols, &image) ? SYMBOLS_OPEN : SYMBOLS_UNREADABLE;
}

/* --- Loading --- */

/* False if there is none. */
static bool read_pdb_beside(const struct target_files *files, const char *path,
                            struct file_bytes *content)
{
    const char *dot = strrchr(basename(path), '.');
    char pdb_path[PATH_MAX];
    int stem_size = (int)(dot ? (size_t)(dot - path) : strlen(path));
    if (snprintf(pdb_path, sizeof pdb_path, "%.*s.pdb", stem_size, path) >= PATH_MAX)
        return false;
    struct file_part whole;
    int file = target_file_open(files, pdb_path, &whole);
    if (file < 0)
        return false;
    *content = file_bytes_read(file, whole);
    close(file);
    return true;
}

/* Most assemblies have no PDB, and of those only the headers are read. */
static bool read_assembly(struct symbols *symbols, int file, struct file_part part, bool has_pdb)
{
    const struct image_file headers = {.clr.read = read_file, .file = file, .part = part};
    struct debug_entry entry;
    if (!has_pdb &&
        !image_find_debug_entry(&headers.clr, IMAGE_START, true, DEBUG_EMBEDDED_PDB, &entry))
        return false;
    symbols->assembly = file_bytes_read(file, part);
    return true;
}

static bool unpack_assembly(struct symbols *symbols, int file, const struct bundled_file *bundled,
                            bool has_pdb)
{
    struct file_bytes packed = file_bytes_read(file, bundled->part);
    symbols->assembly = file_bytes_inflate(packed.bytes, packed.size, bundled->inflated_size);
    free(packed.bytes);
    const struct image_file image = image_of(symbols->assembly);
    size_t size;
    return has_pdb || view_debug_entry(&image, DEBUG_EMBEDDED_PDB, &size);
}

enum symbols_result symbols_load(struct symbols *symbols, const struct target_files *files,
                                 const char *path, const struct image_id *id)
{
    bool has_pdb = read_pdb_beside(files, path, &symbols->pdb_file);
    struct file_part whole;
    struct bundled_file bundled;
    int file = target_file_open(files, path, &whole);
    if (file >= 0) {
        has_pdb = read_assembly(symbols, file, whole, has_pdb);
        close(file);
    } else if (bundle_find_file(files->program, basename(path), &bundled)) {
        has_pdb = bundled.inflated_size
                      ? unpack_assembly(symbols, files->program, &bundled, has_pdb)
                      : read_assembly(symbols, files->program, bundled.part, has_pdb);
    } else if (has_pdb) {
        return SYMBOLS_REPLACED;
    }
    return has_pdb ? symbols_open(symbols, id) : SYMBOLS_MISSING;
}

void symbols_free(struct symbols *symbols)
{
    free(symbols->assembly.bytes);
    free(symbols->pdb_file.bytes);
    *symbols = (struct symbols){0};
}

struct il_code symbols_code(const struct symbols *symbols, uint32_t method)
{
    const struct image_file image = image_of(symbols->assembly);
    uint32_t address = tables_number(&symbols->tables, COLUMN_METHOD_BODY, TOKEN_ROW(method));
    const uint8_t *body =
        clr_view(&image.clr, image_locate(&image.clr, IMAGE_START, true, address), 1);
    return body ? il_code_of(body, image.content.size - (size_t)(body - image.content.bytes))
                : (struct il_code){0};
}
