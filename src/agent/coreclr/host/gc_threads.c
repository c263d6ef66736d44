#include "agent/coreclr/host/gc_threads.h"

#include <dirent.h>
#include <string.h>

#include "agent/system.h"
#include "base/bounded_text.h"

static bool read_thread_file(int thread_id, const char *file, char *text, size_t capacity)
{
    char memory[48];
    struct text path = text_begin(memory, sizeof memory);
    text_add(&path, "/proc/self/task/");
    text_add_number(&path, (uint64_t)thread_id);
    text_add(&path, file);
    return agent_read_file(path.chars, text, capacity);
}

enum rest gc_thread_read_rest(int thread_id, uint64_t *switches)
{
    /* It ends two labels: the voluntary switches', and the others'. */
    static const char counter[] = "ctxt_switches:\t";
    char status[8192];
    if (!read_thread_file(thread_id, "/status", status, sizeof status))
        return REST_UNKNOWN;
    for (const char *at = status; (at = strstr(at, counter)); at += strlen(counter))
        *switches += agent_parse_number(at + strlen(counter));
    return strstr(status, "\nState:\tS") ? REST_ASLEEP : REST_AWAKE;
}

static void add_background_thread(struct gc_threads *threads, int thread_id)
{
    threads->background_count++;
    if (gc_thread_read_rest(thread_id, &threads->background_switches) == REST_AWAKE)
        threads->is_background_awake = true;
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
        int thread_id = (int)agent_parse_number(entry->d_name);
        if (!thread_id || !read_thread_file(thread_id, "/comm", name, sizeof name))
            continue;
        has_finalizer |= strcmp(name, ".NET Finalizer\n") == 0;
        threads->server_count += strcmp(name, ".NET Server GC\n") == 0;
        if (strcmp(name, ".NET BGC\n") == 0)
            add_background_thread(threads, thread_id);
    }
    closedir(folder);
    /* Every runtime has that thread, so without it the names mean nothing. */
    return has_finalizer && layout->is_tried;
}
