/* Time and memory, for each object, of finding paths, dominators and retained sizes in a stored
 * snapshot: at first, and again from the cache.
 *
 *   make analysis-bench && ./analysis-bench FOLDER [OBJECTS [SHAPE]]
 *
 * FOLDER takes the snapshots and the cache while they are measured. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "analysis/heap.h"
#include "base/array.h"
#include "base/units.h"
#include "store/recording.h"
#include "store/snapshot_writer.h"

enum shape { LIST, ARRAY, TREE, RING, SHUFFLED, RANDOM };
static const char *const shape_names[] = {"list", "array", "tree", "ring", "shuffled", "random"};

struct job {
    char path[PATH_MAX];
    enum shape shape;
    uint32_t count;
};

static uint32_t scatter(uint64_t number, uint32_t count)
{
    number *= UINT64_C(0x9e3779b97f4a7c15);
    return 1 + (uint32_t)((number ^ number >> 32) * UINT64_C(0xd6e8feb86659fd93) >> 32) % count;
}

/* How many references the object has, and the target of each. */
static uint32_t degree_of(const struct job *job, uint32_t id)
{
    switch (job->shape) {
    case LIST:
        return id < job->count;
    case ARRAY:
        return id == 1 ? job->count - 1 : 0;
    case TREE:
        return id <= (job->count - 1) / 2 ? 2 : 0;
    case RING:
        return 2;
    case SHUFFLED:
        return id == 1 ? job->count - 1 : id % 2;
    default:
        return 2 + id % 2;
    }
}

static uint32_t target_of(const struct job *job, uint32_t id, uint32_t index)
{
    if (job->shape == LIST || job->shape == ARRAY)
        return id + 1 + index;
    if (job->shape == TREE)
        return 2 * id + index;
    if (job->shape == RING) /* linked both ways, as a LinkedList<T> is */
        return 1 + (index ? id : id + job->count - 2) % job->count;
    if (job->shape == SHUFFLED && id == 1)
        return 2 + (uint32_t)(index * UINT64_C(2654435761) % (job->count - 1));
    return scatter((uint64_t)id * 3 + index, job->count);
}

static bool write_objects(const struct job *job, struct snapshot_writer *writer, uint32_t class_id,
                          struct error *error)
{
    for (uint32_t id = 1; id <= job->count; id++) {
        struct object object = {.address = UINT64_C(32) * id, .size = 32, .class_id = class_id};
        if (!snapshot_writer_add_object(writer, &object, error))
            return false;
        for (uint32_t i = 0, degree = degree_of(job, id); i < degree; i++)
            if (!snapshot_writer_add_ref(writer, target_of(job, id, i), i + 1, error))
                return false;
    }
    return snapshot_writer_add_root(writer, &(struct root){.object_id = 1}, error);
}

static bool write_snapshot(const struct job *job, struct error *error)
{
    struct store *store;
    struct snapshot_writer *writer;
    struct snapshot snapshot = snapshot_blank();
    struct class_stat stat = {.live_count = job->count, .live_bytes = INT64_C(32) * job->count};
    int64_t recording_id;
    snapshot.is_full = snapshot.has_all_roots = true;
    snapshot.time_ns = 0;
    strcpy(snapshot.trigger, "import");
    strcpy(snapshot.method, "import");
    return store_open(job->path, STORE_APPEND, &store, error) &&
           recording_begin(store, &(struct recording){0}, &recording_id, error) &&
           class_intern(store, &(struct class_name){.name = "Node"}, &stat.class_id, error) &&
           snapshot_writer_begin(store, recording_id, &writer, error) &&
           write_objects(job, writer, stat.class_id, error) &&
           snapshot_writer_commit(writer, &snapshot, &stat, 1, error) && store_close(store, error);
}

static bool analyse(const struct job *job, struct error *error)
{
    struct store *store;
    struct snapshot snapshot;
    struct heap *heap;
    return store_open(job->path, STORE_READ, &store, error) &&
           snapshot_get(store, 1, &snapshot, error) &&
           heap_open(store, &snapshot, HEAP_ALL, &heap, error);
}

/* For each object. */
struct cost {
    double cpu_ns, wall_ns, bytes;
};

static double now_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static double cpu_ns(const struct rusage *usage)
{
    return (double)(usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) * 1e9 +
           (double)(usage->ru_utime.tv_usec + usage->ru_stime.tv_usec) * 1e3;
}

/* In a process of its own, so that the peak is its own too. */
static struct cost run(bool (*work)(const struct job *, struct error *), const struct job *job)
{
    fflush(stdout);
    double start_ns = now_ns();
    pid_t child = fork();
    if (child == 0) {
        struct error error;
        bool ok = work(job, &error);
        if (!ok)
            fprintf(stderr, "%s\n", error.message);
        _exit(!ok);
    }
    struct rusage usage;
    int status;
    if (child < 0 || wait4(child, &status, 0, &usage) < 0 || status != 0)
        exit(EXIT_FAILED);
    return (struct cost){.cpu_ns = cpu_ns(&usage) / job->count,
                         .wall_ns = (now_ns() - start_ns) / job->count,
                         .bytes = (double)usage.ru_maxrss * 1024 / job->count};
}

int main(int argc, char **argv)
{
    struct error error;
    int64_t count = 10000000;
    if (argc < 2 || (argc > 2 && !units_parse_count(argv[2], &count, &error)) || count < 2 ||
        count > INT32_MAX) {
        fputs("usage: analysis-bench FOLDER [OBJECTS [list|array|tree|ring|shuffled|random]]\n",
              stderr);
        return EXIT_USAGE;
    }
    char folder[PATH_MAX];
    setenv("XDG_CACHE_HOME", realpath(argv[1], folder) ? folder : argv[1], 1);
    printf("%-9s %12s %14s %13s %17s %15s\n", "shape", "objects", "CPU ns/object", "bytes/object",
           "cached ns/object", "wall ns/object");
    for (size_t shape = 0; shape < COUNT_OF(shape_names); shape++) {
        if (argc > 3 && strcmp(argv[3], shape_names[shape]) != 0)
            continue;
        struct job job = {.shape = (enum shape)shape, .count = (uint32_t)count};
        snprintf(job.path, sizeof job.path, "%s/analysis-%d.heapdb", argv[1], (int)getpid());
        run(write_snapshot, &job);
        struct cost first = run(analyse, &job), again = run(analyse, &job);
        unlink(job.path);
        printf("%-9s %12s %14.0f %13.1f %17.0f %15.0f\n", shape_names[shape],
               units_count(count).text, first.cpu_ns, first.bytes, again.cpu_ns, first.wall_ns);
    }
    return EXIT_DONE;
}
