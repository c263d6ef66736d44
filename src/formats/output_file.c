#include "formats/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "formats/inputs.h"

static const int ending_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGXFSZ};
static struct sigaction earlier_actions[COUNT_OF(ending_signals)];
static const char *volatile current_draft;

static void remove_draft_and_end(int signal_number)
{
    unlink(current_draft);
    raise(signal_number);
}

static void guard_draft(const char *draft_path)
{
    current_draft = draft_path;
    struct sigaction action = {.sa_handler = remove_draft_and_end, .sa_flags = (int)SA_RESETHAND};
    for (size_t i = 0; i < COUNT_OF(ending_signals); i++)
        if (sigaction(ending_signals[i], NULL, &earlier_actions[i]) == 0 &&
            earlier_actions[i].sa_handler != SIG_IGN)
            sigaction(ending_signals[i], &action, NULL);
}

static void release_draft(void)
{
    for (size_t i = 0; i < COUNT_OF(ending_signals); i++)
        sigaction(ending_signals[i], &earlier_actions[i], NULL);
}

/* The length of the name without the one of the extensions that it ends in, if any. */
static size_t without(const char *name, size_t length, const char *const *extensions)
{
    for (; *extensions; extensions++) {
        size_t size = strlen(*extensions);
        if (size < length && strncasecmp(name + length - size, *extensions, size) == 0)
            return length - size;
    }
    return length;
}

static const char *name_of(const char *path)
{
    if (strcmp(path, "-") == 0)
        return "stdin";
    bool is_descriptor = strstr(path, "/dev/fd/") == path || strstr(path, "/proc/self/fd/") == path;
    return is_descriptor ? "pipe" : basename(path);
}

char *output_name_after(const char *operand, const char *suffix)
{
    static const char *const wrappers[] = {".gz",  ".zst", ".xz",  ".lz4", ".bz2",
                                           ".tar", ".tgz", ".zip", ".7z",  NULL};
    static const char *const contents[] = {".heapdb", ".gcdump", ".dmp", ".core", NULL};
    char *input = strndup(operand, input_path_length(operand)), *path;
    if (!input)
        return NULL;
    const char *name = name_of(input);
    size_t length = strlen(name);
    for (size_t shorter; (shorter = without(name, length, wrappers)) < length;)
        length = shorter;
    if (asprintf(&path, "%.*s%s", (int)without(name, length, contents), name, suffix) < 0)
        path = NULL;
    free(input);
    return path;
}

static bool cannot_write(const char *path, struct error *error)
{
    return error_set(error, "cannot write %s: %s; choose another place with -o", path,
                     strerror(errno));
}

static bool starts_with(const char *path, const char *text)
{
    FILE *file = text ? fopen(path, "re") : NULL;
    if (!file)
        return false;
    while (*text && getc(file) == (unsigned char)*text)
        text++;
    fclose(file);
    return !*text;
}

static bool check_replaceable(const struct output_request *request, const struct stat *existing,
                              struct error *error)
{
    for (size_t i = 0; i < request->input_count; i++) {
        if (input_is_file(store_path(request->inputs[i]), request->path))
            return error_set(error, "%s is the input; choose another name with -o", request->path);
    }
    if (existing->st_size && !request->may_replace &&
        !starts_with(request->path, request->own_start))
        return error_set(error, "%s exists; choose another name with -o, or give --force",
                         request->path);
    return true;
}

static bool open_draft(struct output_file *file, struct error *error)
{
    char *draft_path;
    if (asprintf(&draft_path, "%s.XXXXXX", file->path) < 0)
        return error_no_memory(error);
    int descriptor = mkostemp(draft_path, O_CLOEXEC);
    file->stream = descriptor < 0 ? NULL : fdopen(descriptor, "w");
    if (file->stream) {
        file->draft_path = draft_path;
        guard_draft(draft_path);
        return true;
    }
    cannot_write(file->path, error);
    if (descriptor >= 0) {
        close(descriptor);
        unlink(draft_path);
    }
    free(draft_path);
    return false;
}

bool output_file_open(const struct output_request *request, struct output_file *file,
                      struct error *error)
{
    *file = (struct output_file){0};
    struct stat existing;
    bool is_stdout = strcmp(request->path, "-") == 0 || strcmp(request->path, "/dev/stdout") == 0;
    bool exists = !is_stdout && stat(request->path, &existing) == 0;
    bool is_plain = exists && S_ISREG(existing.st_mode);
    if (is_plain && !check_replaceable(request, &existing, error))
        return false;
    file->path = is_plain ? realpath(request->path, NULL) : strdup(request->path);
    if (!file->path)
        return cannot_write(request->path, error);
    bool ok;
    if (is_stdout || (exists && !is_plain)) {
        file->stream = is_stdout ? stdout : fopen(file->path, "we");
        ok = file->stream || cannot_write(file->path, error);
    } else {
        ok = open_draft(file, error);
    }
    if (!ok)
        free(file->path);
    return ok;
}

bool output_file_close(struct output_file *file, bool is_whole, struct error *error)
{
    bool ok = is_whole;
    if (ok && (fflush(file->stream) != 0 || ferror(file->stream) ||
               (file->draft_path && fsync(fileno(file->stream)) != 0)))
        ok = cannot_write(file->path, error);
    if (file->stream != stdout && fclose(file->stream) != 0 && ok)
        ok = cannot_write(file->path, error);
    if (file->draft_path) {
        if (ok && rename(file->draft_path, file->path) != 0)
            ok = cannot_write(file->path, error);
        if (!ok)
            unlink(file->draft_path);
        release_draft();
    }
    free(file->draft_path);
    free(file->path);
    return ok;
}
