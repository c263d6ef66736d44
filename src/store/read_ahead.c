#include "store/read_ahead.h"

#include <lz4.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/workers.h"
#include "store/checksum.h"

enum {
    MOST_THREADS = 4, /* more would wait for the one that uses the rows */
    JOBS_PER_THREAD = 3,
};

/* What one thread works in. */
struct workspace {
    struct chunk_scratch scratch;
    uint8_t raw[MAX_RAW_SIZE];
    const struct chunk_head *owners_head;    /* of what `owners` holds, or NULL */
    struct object owners[OBJECTS_PER_CHUNK]; /* only their class ids */
};

struct job {
    struct task task;
    struct read_ahead *ahead;
    const struct chunk_head *head, *owners_head;
    struct chunk_bytes stored, stored_owners, rows;
    bool is_decoded;
};

struct read_ahead {
    struct chunk_scan scan;
    struct workers *workers;
    struct workspace *workspaces;
    size_t thread_count;
    struct job jobs[MOST_THREADS * JOBS_PER_THREAD]; /* by index modulo `job_count` */
    size_t job_count, next_to_post, next_to_take;
};

bool chunk_bytes_resize(struct chunk_bytes *bytes, size_t size)
{
    bytes->size = size;
    if (size <= bytes->capacity)
        return true;
    free(bytes->data);
    bytes->data = malloc(size);
    bytes->size = bytes->capacity = bytes->data ? size : 0;
    return bytes->data != NULL;
}

bool chunk_inflate(const struct chunk_head *head, const void *data, size_t size, uint8_t *raw)
{
    int raw_size = (int)head->raw_size;
    return data && XXH3_64bits(data, size) == head->checksum &&
           LZ4_decompress_safe(data, (char *)raw, (int)size, raw_size) == raw_size;
}

static bool inflate(struct workspace *space, const struct chunk_head *head,
                    const struct chunk_bytes *stored)
{
    return chunk_inflate(head, stored->data, stored->size, space->raw);
}

static bool decode_objects(const struct chunk_scan *scan, struct workspace *space, struct job *job)
{
    return inflate(space, job->head, &job->stored) &&
           chunk_decode_objects(&space->scratch, job->head, space->raw, scan->max_class_id,
                                job->rows.data);
}

static bool decode_refs(const struct chunk_scan *scan, struct workspace *space, struct job *job)
{
    if (space->owners_head != job->owners_head) {
        space->owners_head = NULL;
        if (!inflate(space, job->owners_head, &job->stored_owners) ||
            !chunk_decode_classes(&space->scratch, job->owners_head, space->raw, space->owners))
            return false;
        space->owners_head = job->owners_head;
    }
    const struct object *owners = &space->owners[(job->head->first_id - 1) % OBJECTS_PER_CHUNK];
    return inflate(space, job->head, &job->stored) &&
           chunk_decode_refs(&space->scratch, job->head, owners, space->raw, scan->object_count,
                             job->rows.data);
}

static void run_job(void *context, size_t thread)
{
    struct job *job = context;
    const struct chunk_scan *scan = &job->ahead->scan;
    struct workspace *space = &job->ahead->workspaces[thread];
    job->is_decoded =
        scan->kind == CHUNK_REFS ? decode_refs(scan, space, job) : decode_objects(scan, space, job);
}

static void post_job(struct read_ahead *ahead, size_t index)
{
    const struct chunk_scan *scan = &ahead->scan;
    struct job *job = &ahead->jobs[index % ahead->job_count];
    bool is_refs = scan->kind == CHUNK_REFS;
    job->task = (struct task){.run = run_job, .context = job};
    job->ahead = ahead;
    job->head = &scan->heads[index];
    job->owners_head = &scan->object_heads[(job->head->first_id - 1) / OBJECTS_PER_CHUNK];
    job->is_decoded = false;
    size_t row_size = is_refs ? sizeof(struct ref) : sizeof(struct object);
    if (chunk_bytes_resize(&job->rows, job->head->row_count * row_size) &&
        scan->fetch(scan->context, job->head, &job->stored) &&
        (!is_refs || scan->fetch(scan->context, job->owners_head, &job->stored_owners)))
        workers_post(ahead->workers, &job->task);
}

/* Zeroed. Not from malloc, which would keep them afterwards, out of a memory limit's room. */
static struct workspace *map_workspaces(size_t count)
{
    void *mapping = mmap(NULL, count * sizeof(struct workspace), PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return mapping == MAP_FAILED ? NULL : mapping;
}

struct read_ahead *read_ahead_start(const struct chunk_scan *scan)
{
    size_t allowed = workers_thread_count();
    size_t thread_count = allowed < MOST_THREADS ? allowed : MOST_THREADS;
    struct read_ahead *ahead = thread_count > 1 ? calloc(1, sizeof *ahead) : NULL;
    if (!ahead)
        return NULL;
    ahead->scan = *scan;
    ahead->next_to_post = ahead->next_to_take = scan->first;
    ahead->job_count = thread_count * JOBS_PER_THREAD;
    ahead->thread_count = thread_count;
    ahead->workspaces = map_workspaces(thread_count);
    ahead->workers = ahead->workspaces ? workers_start(thread_count) : NULL;
    if (!ahead->workers) {
        read_ahead_stop(ahead);
        return NULL;
    }
    return ahead;
}

bool read_ahead_take(struct read_ahead *ahead, struct chunk_bytes *rows)
{
    while (ahead->next_to_post < ahead->scan.count &&
           ahead->next_to_post < ahead->next_to_take + ahead->job_count)
        post_job(ahead, ahead->next_to_post++);
    struct job *job = &ahead->jobs[ahead->next_to_take++ % ahead->job_count];
    workers_await(ahead->workers, &job->task);
    if (!job->is_decoded)
        return false;
    struct chunk_bytes spare = *rows;
    *rows = job->rows;
    job->rows = spare;
    return true;
}

void read_ahead_stop(struct read_ahead *ahead)
{
    if (!ahead)
        return;
    workers_stop(ahead->workers);
    for (struct job *job = ahead->jobs; job < ahead->jobs + ahead->job_count; job++) {
        free(job->stored.data);
        free(job->stored_owners.data);
        free(job->rows.data);
    }
    if (ahead->workspaces)
        munmap(ahead->workspaces, ahead->thread_count * sizeof *ahead->workspaces);
    free(ahead);
}
