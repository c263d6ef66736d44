#include "formats/input.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/console.h"
#include "formats/fast_reader.h"
#include "formats/gcdump_import.h"

/* O_NONBLOCK, or a named pipe would keep us waiting. */
enum { OPEN_FLAGS = O_RDONLY | O_CLOEXEC | O_NONBLOCK };

static bool map_file(struct gcdump_source *source, struct error *error)
{
    struct stat status;
    int file = open(source->path, OPEN_FLAGS);
    bool is_open = file >= 0 && fstat(file, &status) == 0;
    bool has_data = is_open && S_ISREG(status.st_mode) && status.st_size > 0;
    void *data =
        has_data ? mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, file, 0) : MAP_FAILED;
    int cause = errno;
    if (file >= 0)
        close(file);
    if (is_open && !has_data)
        return error_set(error, "%s is empty or no plain file; give a .gcdump file", source->path);
    if (!is_open || data == MAP_FAILED)
        return error_set(error, "cannot read %s: %s; check its name and permissions", source->path,
                         strerror(cause));
    source->data = data;
    source->size = (size_t)status.st_size;
    source->modified_unix_ns = status.st_mtim.tv_sec * INT64_C(1000000000) + status.st_mtim.tv_nsec;
    return true;
}

bool input_import(const char *path, const char *label, struct store *store,
                  struct snapshot *snapshot, struct error *error)
{
    struct gcdump_source source = {.path = path, .label = label};
    if (!map_file(&source, error))
        return false;
    bool ok = gcdump_import(store, &source, snapshot, error);
    munmap((void *)source.data, source.size);
    if (ok && *snapshot->note)
        console_warn("%s: %s", path, snapshot->note);
    return ok;
}

static bool is_gcdump(const char *path)
{
    uint8_t head[32];
    int file = open(path, OPEN_FLAGS);
    if (file < 0)
        return false;
    ssize_t size = pread(file, head, sizeof head, 0);
    close(file);
    return size > 0 && fast_has_signature(head, (size_t)size);
}

bool input_open(const char *path, struct store **store, struct error *error)
{
    /* Ours first: closing another descriptor of a file that is open as a database would drop
     * SQLite's locks on it. */
    if (store_open(path, STORE_READ, store, error))
        return true;
    if (!is_gcdump(path) || !store_open(path, STORE_TEMPORARY, store, error))
        return false;
    struct snapshot snapshot;
    if (input_import(path, NULL, *store, &snapshot, error))
        return true;
    struct error ignored;
    store_close(*store, &ignored);
    *store = NULL;
    return false;
}
