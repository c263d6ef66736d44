#include "agent/coreclr/host/gc_threads.h"

#include <dirent.h>
#include <string.h>

#include "agent/system.h"
#include "agent/text.h"

static bool read_thread_file(const char *thread, const char *file, char *text, size_t capacity)
{
    char memory[320];
    struct text path = text_begin(memory, sizeof memory);
    text_add(&path, "/proc/self/task/");
    text_add(&path, thread);
    text_add(&path, file);
    return agent_read_file(path.chars, text, capacity);
}

static void add_background_thread(struct gc_threads *threads, const char *thread)
{
    static const char counter[] = "ctxt_switches:\t";
    char status[8192];
    threads->background_count++;
    if (!read_thread_file(thread, "/status", status, sizeof status))
        return;
    threads->is_background_awake |= !strstr(status, "\nState:\tS");
    for (const char *at = status; (at = strstr(at, counter)); at += strlen(counter))
        threads->background_switches += agent_parse_number(at + strlen(counter));
}

bool gc_threads_read(const struct clr_layout *layout, struct gc_threads *threads)
{
    *threads = (struct gc_threads){0};
    DIR *folder = opendir("/proc/self/task");
    if (!folder)
        return false;
    bool has_finalizer = false;
    for (const struct dirent *entry = NULL; (entry = readdir(folder));) {
        char name[32];
        if (entry->d_name[0] == '.' || !read_thread_file(entry->d_name, "/comm", name, sizeof name))
            continue;
        has_finalizer |= strcmp(name, ".NET Finalizer\n") == 0;
        threads->server_count += strcmp(name, ".NET Server GC\n") == 0;
        if (strcmp(name, ".NET BGC\n") == 0)
            add_background_thread(threads, entry->d_name);
    }
    closedir(folder);
    /* Every runtime has that thread, so without it the names mean nothing. */
    return has_finalizer && layout->is_tried;
}
