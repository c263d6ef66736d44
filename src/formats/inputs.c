#include "formats/inputs.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/console.h"
#include "base/units.h"
#include "formats/sparse_copy.h"
#include "formats/wrappers.h"

#define LIMIT_VARIABLE "HEAPDB_UNPACK_LIMIT"
#define DEFAULT_LIMIT (INT64_C(128) << 30)
#define STDIN_PATH "/dev/stdin"

enum {
    MAX_LAYERS = 4,
    MAX_ENTRIES = 100000,
    MAX_FILES = 500, /* each is held open */
    HEAD_SIZE = 1 << 14,
    BUFFER_SIZE = 1 << 20,
    NAME_SIZE = 512,
};

/* A file at some depth of what the user named. */
struct layer {
    int file;
    enum file_kind kind;
    enum wrapper_kind wrapper;
    unsigned depth; /* the wrappers around it */
    bool is_copy;   /* and ours to wear down */
    char entry[NAME_SIZE];
    int64_t modified_unix_ns;
};

struct search {
    const char *path;
    struct inputs *found;
    uint8_t *buffer;
    int64_t limit;
    /* By depth, or a .tar.gz would count twice. */
    int64_t unpacked[MAX_LAYERS + 1];
    size_t entry_count, refused_count;
    struct layer refused; /* the one most worth explaining */
};

/* What the pipes gave, kept until we end. */
static struct {
    struct read_pipe {
        dev_t device;
        ino_t inode;
        int copy;
    } * items;
    size_t count, capacity;
} pipes;

static bool cannot_read(const char *path, struct error *error)
{
    return error_set(error, "cannot open %s: %s; check the name and its permissions", path,
                     strerror(errno));
}

static void identify(struct layer *layer, const uint8_t *head, size_t size)
{
    layer->kind = file_kind_of(head, size);
    layer->wrapper = layer->kind == FILE_UNKNOWN ? wrapper_kind_of(head, size) : WRAPPER_NONE;
}

static bool is_worth_copying(const struct layer *layer)
{
    return (int)layer->kind >= FILE_FIRST_READABLE || layer->wrapper != WRAPPER_NONE;
}

static bool count_bytes(struct search *search, unsigned depth, int64_t size, struct error *error)
{
    if (size > search->limit - search->unpacked[depth])
        return error_set(error, "%s holds more than %s; if it should, raise " LIMIT_VARIABLE,
                         search->path, units_size(search->limit).text);
    search->unpacked[depth] += size;
    return true;
}

struct layer_name {
    char text[2 * NAME_SIZE];
};

static struct layer_name name_of(const struct search *search, const struct layer *layer)
{
    struct layer_name name;
    snprintf(name.text, sizeof name.text, "%s%s%.500s", layer->entry, *layer->entry ? " in " : "",
             search->path);
    return name;
}

static bool refuse(const struct search *search, const struct layer *layer, struct error *error)
{
    return file_kind_refuse(layer->kind, name_of(search, layer).text, error);
}

static void pass_over(struct search *search, const struct layer *layer)
{
    if (search->refused_count++ == 0 || layer->kind > search->refused.kind)
        search->refused = *layer;
}

static bool keep(struct search *search, const struct layer *layer, struct error *error)
{
    struct inputs *found = search->found;
    if (found->count == MAX_FILES)
        return error_set(error, "%s holds more than %d files to read; unpack it first",
                         search->path, MAX_FILES);
    if (!array_reserve(&found->items, &found->capacity, found->count + 1, error))
        return false;
    struct input *input = &found->items[found->count++];
    *input = (struct input){.kind = layer->kind,
                            .file = fcntl(layer->file, F_DUPFD_CLOEXEC, 0),
                            .modified_unix_ns = layer->modified_unix_ns};
    if (input->file < 0)
        return cannot_read(search->path, error);
    return !*layer->entry || (input->entry = strdup(layer->entry)) || error_no_memory(error);
}

/* Where a copy's bytes come from: an entry of a wrapper, or else a pipe. */
struct stream {
    struct wrapper *wrapper;
    bool may_discard;
    int pipe;
    int64_t counted; /* towards the limit, before it was read */
};

/* Fills the buffer, unless the stream ends. */
static bool read_stream(const struct search *search, const struct stream *stream, size_t capacity,
                        size_t *size, struct error *error)
{
    if (stream->wrapper)
        return wrapper_read(stream->wrapper, search->buffer, capacity, size, error);
    for (*size = 0; *size < capacity;) {
        ssize_t got = read(stream->pipe, search->buffer + *size, capacity - *size);
        if (got <= 0)
            return got == 0 || cannot_read(search->path, error);
        *size += (size_t)got;
    }
    return true;
}

/* The buffer holds the first `size` bytes. */
static bool copy_rest(struct search *search, struct stream *stream, unsigned depth, size_t size,
                      struct sparse_copy *copy, struct error *error)
{
    while (size > 0) {
        int64_t uncounted = (int64_t)(copy->size + size) - stream->counted;
        if (uncounted > 0 && !count_bytes(search, depth, uncounted, error))
            return false;
        stream->counted += uncounted > 0 ? uncounted : 0;
        console_progress(stream->wrapper ? "unpacking" : "reading the pipe", 0, 0);
        if (stream->may_discard)
            wrapper_discard_what_was_read(stream->wrapper);
        if (!sparse_copy_append(copy, search->buffer, size, error) ||
            !read_stream(search, stream, BUFFER_SIZE, &size, error))
            return false;
    }
    return sparse_copy_finish(copy, error) &&
           (!stream->wrapper || wrapper_verify(stream->wrapper, copy->file, error));
}

/* Gives the layer its kind, and a file unless it is of no use, such as a log beside a dump. */
static bool copy_stream(struct search *search, struct stream *stream, struct layer *layer,
                        struct error *error)
{
    size_t size;
    struct sparse_copy copy;
    layer->file = -1;
    if (!read_stream(search, stream, HEAD_SIZE, &size, error))
        return false;
    identify(layer, search->buffer, size);
    if (!is_worth_copying(layer))
        return true;
    if (!sparse_copy_open(search->path, &copy, error))
        return false;
    bool ok = copy_rest(search, stream, layer->depth, size, &copy, error);
    if (ok)
        layer->file = copy.file;
    else
        close(copy.file);
    return ok;
}

/* Never empty, or the entry could not be told from the others. */
static const char *without_dot_folder(const char *name)
{
    return strncmp(name, "./", 2) == 0 && name[2] ? name + 2 : name;
}

static bool search_layer(struct search *search, const struct layer *layer, struct error *error);

// NOLINTBEGIN(misc-no-recursion): MAX_LAYERS bounds it
static bool search_entry(struct search *search, const struct layer *outer, struct wrapper *wrapper,
                         const struct wrapper_entry *entry, struct error *error)
{
    struct layer layer = *outer;
    layer.depth += wrapper_layers(wrapper);
    layer.is_copy = true;
    if (entry->modified_unix_ns)
        layer.modified_unix_ns = entry->modified_unix_ns;
    size_t used = strlen(layer.entry);
    if (entry->name)
        snprintf(layer.entry + used, sizeof layer.entry - used, "%s%s", used ? "/" : "",
                 without_dot_folder(entry->name));
    /* What is passed over counts too, as some archives must be unpacked to get past it. */
    struct stream stream = {
        .wrapper = wrapper, .may_discard = outer->is_copy, .counted = entry->size};
    if (!count_bytes(search, layer.depth, entry->size, error) ||
        !copy_stream(search, &stream, &layer, error))
        return false;
    bool ok = search_layer(search, &layer, error);
    if (layer.file >= 0)
        close(layer.file);
    return ok;
}

static bool search_entries(struct search *search, const struct layer *layer,
                           struct wrapper *wrapper, struct error *error)
{
    if (layer->depth + wrapper_layers(wrapper) > MAX_LAYERS)
        return error_set(error, "%s is packed more than %d times over; unpack it first",
                         search->path, MAX_LAYERS);
    struct wrapper_entry entry;
    for (bool has_entry; wrapper_next(wrapper, &entry, &has_entry, error);) {
        if (!has_entry)
            return true;
        if (++search->entry_count > MAX_ENTRIES)
            return error_set(error, "%s has more than %s entries; unpack the one to read first",
                             search->path, units_count(MAX_ENTRIES).text);
        if (entry.is_file && !search_entry(search, layer, wrapper, &entry, error))
            return false;
    }
    return false;
}

static bool search_layer(struct search *search, const struct layer *layer, struct error *error)
{
    if (!is_worth_copying(layer)) {
        pass_over(search, layer);
        return true;
    }
    if (layer->wrapper == WRAPPER_NONE)
        return keep(search, layer, error);
    struct wrapper *wrapper;
    struct layer_name name = name_of(search, layer);
    if (!wrapper_open(layer->file, name.text, layer->wrapper, &wrapper, error))
        return false;
    bool ok = search_entries(search, layer, wrapper, error);
    wrapper_close(wrapper);
    return ok;
}
// NOLINTEND(misc-no-recursion)

static bool search_file(struct search *search, int file, struct error *error)
{
    struct stat status;
    ssize_t size = pread(file, search->buffer, HEAD_SIZE, 0);
    if (size < 0 || fstat(file, &status) != 0)
        return cannot_read(search->path, error);
    struct layer layer = {.file = file,
                          .modified_unix_ns =
                              status.st_mtim.tv_sec * INT64_C(1000000000) + status.st_mtim.tv_nsec};
    identify(&layer, search->buffer, (size_t)size);
    return search_layer(search, &layer, error);
}

static bool search_pipe(struct search *search, int pipe, const struct stat *status,
                        struct error *error)
{
    if (isatty(pipe))
        return error_usage(error, "%s is a terminal; name a file, or pipe one in", search->path);
    struct layer layer = {0};
    if (!array_reserve(&pipes.items, &pipes.capacity, pipes.count + 1, error) ||
        !copy_stream(search, &(struct stream){.pipe = pipe}, &layer, error))
        return false;
    if (layer.file < 0)
        return refuse(search, &layer, error);
    pipes.items[pipes.count++] = (struct read_pipe){status->st_dev, status->st_ino, layer.file};
    return search_file(search, layer.file, error);
}

static bool search_path(struct search *search, struct error *error)
{
    /* A socket cannot be opened by that name. */
    bool is_stdin = strcmp(search->path, STDIN_PATH) == 0;
    struct stat status;
    if ((is_stdin ? fstat(STDIN_FILENO, &status) : stat(search->path, &status)) != 0)
        return cannot_read(search->path, error);
    if (S_ISDIR(status.st_mode))
        return error_set(error, "%s is not a heapdb file but a folder; name a file", search->path);
    for (size_t i = 0; i < pipes.count; i++) {
        if (pipes.items[i].device == status.st_dev && pipes.items[i].inode == status.st_ino)
            return search_file(search, pipes.items[i].copy, error);
    }
    int file = is_stdin ? STDIN_FILENO : open(search->path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (file < 0)
        return cannot_read(search->path, error);
    bool ok = S_ISREG(status.st_mode) ? search_file(search, file, error)
                                      : search_pipe(search, file, &status, error);
    if (!is_stdin)
        close(file);
    return ok;
}

static int compare_entries(const void *left, const void *right)
{
    const struct input *a = left, *b = right;
    return strverscmp(a->entry, b->entry);
}

static bool conclude(const struct search *search, struct error *error)
{
    struct inputs *found = search->found;
    bool is_of_a_heap = (int)search->refused.kind >= FILE_FIRST_OF_A_HEAP;
    if (found->count == 0 && (is_of_a_heap || search->refused_count == 1))
        return refuse(search, &search->refused, error);
    if (found->count == 0 && search->entry_count == 0)
        return file_kind_refuse(FILE_EMPTY, search->path, error);
    if (found->count == 0)
        return error_set(error, "%s holds no heapdb file, .gcdump or core dump; check the name",
                         search->path);
    if (is_of_a_heap && !refuse(search, &search->refused, error))
        console_note("passed over: %s", error->message);
    if (found->count > 1)
        qsort(found->items, found->count, sizeof *found->items, compare_entries);
    for (struct input *input = found->items; input < found->items + found->count; input++) {
        if (asprintf(&input->name, "%s%s%s", search->path, found->count > 1 ? "@" : "",
                     found->count > 1 ? input->entry : "") < 0) {
            input->name = NULL;
            return error_no_memory(error);
        }
    }
    return true;
}

static bool read_limit(int64_t *limit, struct error *error)
{
    const char *text = getenv(LIMIT_VARIABLE);
    *limit = DEFAULT_LIMIT;
    return !text || !*text || units_parse_size(text, limit, error) ||
           error_usage(error, LIMIT_VARIABLE ": %s", error->message);
}

static bool keep_recording(const char *path, struct store *recording, struct inputs *inputs,
                           struct error *error)
{
    if (!array_reserve(&inputs->items, &inputs->capacity, 1, error)) {
        store_close(recording, &(struct error){0});
        return false;
    }
    inputs->items[inputs->count++] = (struct input){
        .kind = FILE_RECORDING, .name = strdup(path), .file = -1, .recording = recording};
    return inputs->items[0].name || error_no_memory(error);
}

/* Whether SQLite can open it by its name. */
static bool is_named_file(int file)
{
    struct stat status;
    return fstat(file, &status) == 0 && status.st_nlink > 0;
}

static bool find(const char *path, struct inputs *inputs, struct error *error)
{
    /* Ours first: closing another descriptor of a file that is open as a database would drop
     * SQLite's locks on it. */
    struct store *recording;
    struct error as_recording;
    if (store_open(path, STORE_READ, &recording, &as_recording))
        return keep_recording(path, recording, inputs, error);
    struct search search = {.path = path, .found = inputs, .buffer = malloc(BUFFER_SIZE)};
    bool ok = (search.buffer || error_no_memory(error)) && read_limit(&search.limit, error) &&
              search_path(&search, error);
    free(search.buffer);
    console_progress_end();
    if (!ok || !conclude(&search, error))
        return false;
    if (inputs->items[0].kind != FILE_RECORDING || !is_named_file(inputs->items[0].file))
        return true;
    *error = as_recording;
    return false;
}

bool inputs_find(const char *path, struct inputs *inputs, struct error *error)
{
    *inputs = (struct inputs){0};
    if (find(strcmp(path, "-") == 0 ? STDIN_PATH : path, inputs, error))
        return true;
    inputs_close(inputs);
    return false;
}

static void close_from(struct inputs *inputs, size_t first)
{
    while (inputs->count > first) {
        struct input *input = &inputs->items[--inputs->count];
        store_close(input->recording, &(struct error){0});
        if (input->file >= 0)
            close(input->file);
        free(input->name);
        free(input->entry);
    }
}

void inputs_keep_one(struct inputs *inputs, size_t index)
{
    struct input kept = inputs->items[index];
    inputs->items[index] = inputs->items[0];
    inputs->items[0] = kept;
    close_from(inputs, 1);
}

void inputs_close(struct inputs *inputs)
{
    close_from(inputs, 0);
    free(inputs->items);
    *inputs = (struct inputs){0};
}

/* Of the path that the text's first `length` bytes are. */
static bool stat_start(const char *text, size_t length, struct stat *status)
{
    char path[PATH_MAX];
    errno = ENAMETOOLONG;
    if (length >= sizeof path)
        return false;
    snprintf(path, sizeof path, "%.*s", (int)length, text);
    return (strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, status) : stat(path, status)) == 0;
}

size_t input_path_length(const char *operand)
{
    /* The longest path that exists wins, as both a path and a label may hold an @. */
    struct stat status;
    size_t whole = strlen(operand);
    for (size_t length = whole; length > 0; length--) {
        if ((length == whole || operand[length] == '@') &&
            (stat_start(operand, length, &status) || errno == EACCES))
            return length;
    }
    return whole;
}

bool input_is_file(const char *operand, const char *path)
{
    struct stat a, b;
    return stat_start(operand, input_path_length(operand), &a) &&
           stat_start(path, strlen(path), &b) && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}
