#include "record/runtime_settings.h"

#include <errno.h>
#include <fcntl.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/proc_files.h"
#include "record/bundle.h"

enum { MAX_CONFIG_SIZE = 1 << 20 };

static char *read_prefixed(const struct process *process, const char *prefix, const char *name,
                           struct runtime_variable *variable)
{
    snprintf(variable->name, sizeof variable->name, "%s%s", prefix, name);
    char *value = process_variable(process, variable->name);
    if (value && value[0])
        return value;
    free(value);
    return NULL;
}

bool runtime_variable_read(const struct process *process, const char *name,
                           struct runtime_variable *variable)
{
    char *value = read_prefixed(process, "DOTNET_", name, variable), *end;
    if (!value)
        value = read_prefixed(process, "COMPlus_", name, variable);
    if (!value)
        return false;
    errno = 0;
    variable->number = strtoull(value, &end, 16);
    bool is_number = end != value && errno == 0;
    free(value);
    return is_number;
}

static char *read_part(int fd, struct file_part part)
{
    char *text = part.size <= MAX_CONFIG_SIZE ? calloc(1, part.size + 1) : NULL;
    if (text && pread(fd, text, part.size, (off_t)part.offset) == (ssize_t)part.size)
        return text;
    free(text);
    return NULL;
}

/* The file is the target's to choose, so it may be huge, or a pipe that never answers. */
static char *read_small_file(pid_t pid, const char *path)
{
    int fd = proc_open_as_seen_by(pid, path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        return NULL;
    struct stat status;
    char *text = fstat(fd, &status) == 0 && S_ISREG(status.st_mode)
                     ? read_part(fd, (struct file_part){.size = (uint64_t)status.st_size})
                     : NULL;
    close(fd);
    return text;
}

static char *read_bundled_config(pid_t pid)
{
    int fd = open(proc_path(pid, "exe").text, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    struct file_part config;
    char *text = bundle_find_config(fd, &config) ? read_part(fd, config) : NULL;
    close(fd);
    return text;
}

/* The entry assembly by its real path: the process may have changed its folder, or used a link. */
static bool find_mapped_assembly(const struct process *process, char path[PATH_MAX])
{
    char ending[NAME_MAX + 8];
    snprintf(ending, sizeof ending, "/%.*s\n", NAME_MAX, basename(process->assembly));
    char *maps = proc_read(proc_path(process->pid, "maps").text, NULL);
    char *match = maps ? strstr(maps, ending) : NULL;
    if (match) {
        match[strlen(ending) - 1] = '\0';
        const char *line = strrchr(maps, '\n');
        snprintf(path, PATH_MAX, "%s", strchr(line ? line : maps, '/'));
    }
    free(maps);
    return match != NULL;
}

/* The file lies beside the entry assembly or the program's own executable, under the same name. */
static bool find_config(const struct process *process, char path[PATH_MAX])
{
    static const char ending[] = ".runtimeconfig.json";
    if (process->config_file[0])
        return snprintf(path, PATH_MAX, "%s", process->config_file) > 0;
    size_t size;
    if (process->assembly[0]) {
        if (!find_mapped_assembly(process, path))
            snprintf(path, PATH_MAX, "%s", process->assembly);
        size = strlen(path) - strlen(".dll");
    } else {
        size = (size_t)readlink(proc_path(process->pid, "exe").text, path, PATH_MAX);
    }
    if (size > PATH_MAX - sizeof ending)
        return false;
    memcpy(path + size, ending, sizeof ending);
    return true;
}

char *runtime_config_read(const struct process *process)
{
    char path[PATH_MAX];
    char *text = process->assembly[0] ? NULL : read_bundled_config(process->pid);
    return text || !find_config(process, path) ? text : read_small_file(process->pid, path);
}

bool runtime_config_number(const char *config, const char *key, uint64_t *number)
{
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    static const char lookup[] =
        "SELECT json_extract(?1, '$.runtimeOptions.configProperties.\"' || ?2 || '\"')";
    *number = 0;
    if (!config)
        return false;
    if (strncmp(config, byte_order_mark, strlen(byte_order_mark)) == 0)
        config += strlen(byte_order_mark);
    sqlite3 *parser = NULL;
    sqlite3_stmt *query = NULL;
    bool is_read = sqlite3_open(":memory:", &parser) == SQLITE_OK &&
                   sqlite3_prepare_v2(parser, lookup, -1, &query, NULL) == SQLITE_OK &&
                   sqlite3_bind_text(query, 1, config, -1, SQLITE_STATIC) == SQLITE_OK &&
                   sqlite3_bind_text(query, 2, key, -1, SQLITE_STATIC) == SQLITE_OK &&
                   sqlite3_step(query) == SQLITE_ROW;
    /* The runtime gets every value as text, and takes 0x for hexadecimal. */
    const char *text = is_read ? (const char *)sqlite3_column_text(query, 0) : NULL;
    if (text)
        *number = strtoull(text, NULL, 0);
    sqlite3_finalize(query);
    sqlite3_close(parser);
    return is_read;
}
