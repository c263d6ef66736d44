#include "formats/input.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/console.h"
#include "formats/gcdump_import.h"
#include "store/nameless.h"

static const char *sysroot;

void input_set_sysroot(const char *folder)
{
    sysroot = folder;
}

static bool import_core(const struct input *input, const struct input_request *request,
                        struct store *store, struct snapshot *snapshot, struct error *error)
{
    struct core_source source = {.name = input->name,
                                 .file = input->file,
                                 .modified_unix_ns = input->modified_unix_ns,
                                 .sysroot = sysroot};
    return core_import(store, &source, request->depth, request->label, snapshot, error);
}

static bool import_gcdump(const struct input *input, const char *label, struct store *store,
                          struct snapshot *snapshot, struct error *error)
{
    struct stat status;
    void *data = fstat(input->file, &status) == 0
                     ? mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, input->file, 0)
                     : MAP_FAILED;
    if (data == MAP_FAILED)
        return error_set(error, "cannot read %s: %s; copy it to a local disk", input->name,
                         strerror(errno));
    struct gcdump_source source = {.path = input->name,
                                   .data = data,
                                   .size = (size_t)status.st_size,
                                   .modified_unix_ns = input->modified_unix_ns,
                                   .label = label};
    bool ok = gcdump_import(store, &source, snapshot, error);
    munmap(data, source.size);
    return ok;
}

bool input_import(const struct input *input, const struct input_request *request,
                  struct store *store, struct snapshot *snapshot, struct error *error)
{
    bool ok = input->kind == FILE_CORE
                  ? import_core(input, request, store, snapshot, error)
                  : import_gcdump(input, request->label, store, snapshot, error);
    if (ok && *snapshot->note)
        console_warn("%s: %s", input->name, snapshot->note);
    return ok;
}

bool input_open(struct input *input, enum dump_depth depth, struct store **store,
                struct error *error)
{
    *store = input->recording;
    input->recording = NULL;
    if (input->kind == FILE_RECORDING)
        return *store || store_open_nameless(input->name, input->file, store, error);
    if (!store_open(input->name, STORE_TEMPORARY, store, error))
        return false;
    struct snapshot snapshot;
    if (input_import(input, &(struct input_request){.depth = depth}, *store, &snapshot, error))
        return true;
    store_close(*store, &(struct error){0});
    *store = NULL;
    return false;
}
