#include "dump/core_watch.h"

#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

/* A handler can reach nothing else. */
static struct {
    struct sigaction found;
    struct stat status;
    char line[TEXT_ESCAPE_GROWTH * PATH_MAX + 1];
    size_t line_size;
} watch;

static void on_lost_page(int number)
{
    (void)number;
    ssize_t ignored = write(STDERR_FILENO, watch.line, watch.line_size);
    (void)ignored;
    _exit(EXIT_FAILED);
}

void core_watch_begin(const struct core_source *source)
{
    char line[PATH_MAX];
    snprintf(line, sizeof line,
             "heapdb: %.1000s or a file that it needs shrank while it was read, or its disk "
             "failed; read a copy that nothing writes to",
             source->name);
    watch.line_size = text_escape(line, strlen(line), watch.line);
    watch.line[watch.line_size++] = '\n';
    fstat(source->file, &watch.status);
    sigaction(SIGBUS, &(struct sigaction){.sa_handler = on_lost_page}, &watch.found);
}

bool core_watch_check(const struct core_source *source, struct error *error)
{
    struct stat now;
    return (fstat(source->file, &now) == 0 && now.st_size == watch.status.st_size &&
            now.st_mtim.tv_sec == watch.status.st_mtim.tv_sec &&
            now.st_mtim.tv_nsec == watch.status.st_mtim.tv_nsec) ||
           error_set(error, "%s changed while it was read; read a copy that nothing writes to",
                     source->name);
}

void core_watch_end(void)
{
    sigaction(SIGBUS, &watch.found, NULL);
}
