#include "agent/memory/process_counts.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "agent/system.h"
#include "base/bounded_text.h"
#include "wire/wire.h"

/* The next entry that is a number, or NULL with errno 0 at the end. */
static const char *next_number(DIR *folder)
{
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(folder);
        if (!entry || entry->d_name[0] != '.')
            return entry ? entry->d_name : NULL;
    }
}

int64_t count_threads(void)
{
    DIR *folder = opendir("/proc/self/task");
    if (!folder)
        return WIRE_UNMEASURED;
    int64_t count = 0;
    bool is_whole = true;
    for (const char *id = NULL; (id = next_number(folder));) {
        char memory[64], name[32];
        struct text path = text_begin(memory, sizeof memory);
        text_add(&path, "/proc/self/task/");
        text_add(&path, id);
        text_add(&path, "/comm");
        if (agent_read_file(path.chars, name, sizeof name))
            count += strcmp(name, AGENT_THREAD_NAME "\n") != 0;
        else
            is_whole &= errno == ENOENT || errno == ESRCH;
    }
    is_whole &= !errno;
    closedir(folder);
    return is_whole ? count : WIRE_UNMEASURED;
}

/* From what /proc shows as its link. Unlike fstat, that never waits for a file's server. */
static enum open_file_kind kind_of(const char *link)
{
    if (link[0] == '/')
        return OPEN_FILES;
    if (strncmp(link, "socket:", strlen("socket:")) == 0)
        return OPEN_SOCKETS;
    return strncmp(link, "pipe:", strlen("pipe:")) == 0 ? OPEN_PIPES : OPEN_OTHERS;
}

void count_open_files(int64_t counts[OPEN_FILE_KIND_COUNT])
{
    DIR *folder = opendir("/proc/self/fd");
    if (!folder)
        return;
    agent_mark_descriptor(dirfd(folder));
    int64_t found[OPEN_FILE_KIND_COUNT] = {0};
    bool is_whole = true;
    for (const char *number = NULL; (number = next_number(folder));) {
        char link[16] = "";
        if (readlinkat(dirfd(folder), number, link, sizeof link - 1) < 0)
            is_whole &= errno == ENOENT;
        else if (!agent_has_marked((int)agent_parse_number(number)))
            found[kind_of(link)]++;
    }
    if (is_whole && !errno)
        memcpy(counts, found, sizeof found);
    closedir(folder);
}
