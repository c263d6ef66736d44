#include "store/chunk_queue.h"

#include <lz4.h>
#include <stdlib.h>

#include "base/workers.h"
#include "store/checksum.h"
#include "store/internal.h"
#include "store/snapshot_writer.h"

enum {
    CHUNKS_BEFORE_THREADS = 8,
    MOST_THREADS = 4, /* more would wait for the one that fills the chunks */
    MOST_JOBS = 8,
    IDS_AT_ONCE = 1024,
};

/* What one thread works in. */
struct workspace {
    struct chunk_scratch scratch;
    uint8_t raw[MAX_RAW_SIZE];
};

struct job {
    struct task task;
    struct chunk_queue *queue;
    enum chunk_kind kind;
    struct chunk_head head;
    union chunk_rows *rows;
    /* These lie in the rows of a later job, so they are not filled again before this one ends. */
    const struct object *owners;
    uint32_t dropped_count;
    char *compressed;
    size_t size;
};

struct chunk_queue {
    struct store *store;
    int64_t snapshot_id;
    union chunk_rows **filling;
    struct workers *workers;
    struct workspace *workspaces[MOST_THREADS];
    struct job jobs[MOST_JOBS]; /* a ring, of which the first `job_count` are in use */
    size_t job_count, added_count, inserted_count;
    size_t positions[CHUNK_KIND_COUNT];
    uint32_t checksum;
    const struct id_finder *finder;
    uint64_t dropped_count;
};

static size_t encode(const struct job *job, struct chunk_scratch *scratch, uint8_t *raw)
{
    const union chunk_rows *rows = job->rows;
    switch (job->kind) {
    case CHUNK_OBJECTS:
        return chunk_encode_objects(scratch, &job->head, rows->objects, raw);
    case CHUNK_REFS:
        return chunk_encode_refs(scratch, &job->head, job->owners, rows->refs, raw);
    case CHUNK_STRINGS:
        return chunk_encode_strings(scratch, &job->head, rows->strings, raw);
    case CHUNK_VALUES:
        return chunk_encode_values(scratch, &job->head, rows->runs, rows->cells, raw);
    default:
        memcpy(raw, rows->layouts, job->head.raw_size);
        return job->head.raw_size;
    }
}

/* Gives the references their ids, and leaves out those that have none. */
static void find_targets(struct job *job, const struct id_finder *finder)
{
    struct ref *refs = job->rows->refs;
    uint32_t row_count = job->head.row_count, kept = 0;
    for (uint32_t done = 0, count; done < row_count; done += count) {
        uint32_t ids[IDS_AT_ONCE];
        count = row_count - done < IDS_AT_ONCE ? row_count - done : IDS_AT_ONCE;
        finder->find(finder->context, job->rows->targets + done, count, ids);
        for (uint32_t i = 0; i < count; i++) {
            if (ids[i] == 0)
                continue;
            if (kept < done + i)
                refs[kept] = refs[done + i];
            refs[kept++].to_id = ids[i];
        }
    }
    job->dropped_count = row_count - kept;
    job->head.row_count = kept;
    if (kept == 0)
        return;
    job->owners += refs[0].from_id - job->head.first_id;
    job->head.first_id = refs[0].from_id;
    job->head.last_id = refs[kept - 1].from_id;
}

static void run_job(void *context, size_t thread)
{
    struct job *job = context;
    struct workspace *space = job->queue->workspaces[thread];
    job->dropped_count = 0;
    if (job->kind == CHUNK_REFS && job->queue->finder)
        find_targets(job, job->queue->finder);
    if (job->head.row_count == 0)
        return;
    job->head.raw_size = (uint32_t)encode(job, &space->scratch, space->raw);
    job->size =
        (size_t)LZ4_compress_default((const char *)space->raw, job->compressed,
                                     (int)job->head.raw_size, LZ4_COMPRESSBOUND(MAX_RAW_SIZE));
    job->head.checksum = XXH3_64bits(job->compressed, job->size);
}

static bool add_job(struct chunk_queue *queue)
{
    struct job *job = &queue->jobs[queue->job_count];
    *job = (struct job){.task = {.run = run_job, .context = job},
                        .queue = queue,
                        .rows = malloc(sizeof *job->rows),
                        .compressed = malloc(LZ4_COMPRESSBOUND(MAX_RAW_SIZE))};
    if (!job->rows || !job->compressed)
        return false;
    queue->job_count++;
    return true;
}

bool chunk_queue_open(struct store *store, int64_t snapshot_id,
                      union chunk_rows *rows[CHUNK_KIND_COUNT], struct chunk_queue **queue,
                      struct error *error)
{
    struct chunk_queue *opened = calloc(1, sizeof *opened);
    if (!opened)
        return error_no_memory(error);
    opened->store = store;
    opened->snapshot_id = snapshot_id;
    opened->filling = rows;
    opened->workspaces[0] = malloc(sizeof(struct workspace));
    bool ok = opened->workspaces[0] && add_job(opened);
    for (size_t kind = 0; kind < CHUNK_KIND_COUNT; kind++) {
        rows[kind] = malloc(sizeof(union chunk_rows));
        ok = ok && rows[kind];
    }
    if (!ok) {
        chunk_queue_close(opened);
        return error_no_memory(error);
    }
    *queue = opened;
    return true;
}

void chunk_queue_close(struct chunk_queue *queue)
{
    if (!queue)
        return;
    workers_stop(queue->workers);
    for (size_t i = 0; i < MOST_JOBS; i++) {
        free(queue->jobs[i].rows);
        free(queue->jobs[i].compressed);
    }
    for (size_t i = 0; i < MOST_THREADS; i++)
        free(queue->workspaces[i]);
    for (size_t kind = 0; kind < CHUNK_KIND_COUNT; kind++)
        free(queue->filling[kind]);
    free(queue);
}

/* While the ring is empty. It makes do with the memory that it gets. */
static void start_threads(struct chunk_queue *queue)
{
    size_t allowed = workers_thread_count(), count = 1;
    for (; count < allowed && count < MOST_THREADS; count++) {
        queue->workspaces[count] = malloc(sizeof(struct workspace));
        if (!queue->workspaces[count])
            break;
    }
    queue->workers = workers_start(count);
    while (queue->workers && queue->job_count < MOST_JOBS && add_job(queue))
        continue;
}

static bool insert_oldest(struct chunk_queue *queue, struct error *error)
{
    struct job *job = &queue->jobs[queue->inserted_count++ % queue->job_count];
    workers_await(queue->workers, &job->task);
    const struct chunk_head *head = &job->head;
    queue->dropped_count += job->dropped_count;
    if (head->row_count == 0)
        return true;
    size_t position = queue->positions[job->kind]++;
    queue->checksum += chunk_head_checksum(job->kind, position, head);
    return store_run(queue->store,
                     "INSERT INTO chunks (snapshot_id, kind, position, first_id, last_id,"
                     " row_count, first_address, raw_size, checksum, data)"
                     " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                     VALUES(sql_integer(queue->snapshot_id), sql_integer(job->kind),
                            sql_integer((int64_t)position), sql_integer(head->first_id),
                            sql_integer(head->last_id), sql_integer(head->row_count),
                            sql_integer((int64_t)head->first_address), sql_integer(head->raw_size),
                            sql_integer((int64_t)head->checksum),
                            sql_blob(job->compressed, job->size)),
                     error);
}

bool chunk_queue_add(struct chunk_queue *queue, enum chunk_kind kind, const struct chunk_head *head,
                     struct error *error)
{
    if (queue->added_count - queue->inserted_count == queue->job_count &&
        !insert_oldest(queue, error))
        return false;
    if (queue->added_count == CHUNKS_BEFORE_THREADS)
        start_threads(queue);
    struct job *job = &queue->jobs[queue->added_count++ % queue->job_count];
    union chunk_rows *spare = job->rows;
    job->kind = kind;
    job->head = *head;
    job->owners = &queue->filling[CHUNK_OBJECTS]->objects[(head->first_id - 1) % OBJECTS_PER_CHUNK];
    job->rows = queue->filling[kind];
    queue->filling[kind] = spare;
    workers_post(queue->workers, &job->task);
    return true;
}

void chunk_queue_set_finder(struct chunk_queue *queue, const struct id_finder *finder)
{
    for (size_t i = 0; i < queue->job_count; i++)
        workers_await(queue->workers, &queue->jobs[i].task);
    queue->finder = finder;
}

uint64_t chunk_queue_dropped_count(const struct chunk_queue *queue)
{
    return queue->dropped_count;
}

bool chunk_queue_finish(struct chunk_queue *queue, uint32_t *checksum, struct error *error)
{
    while (queue->inserted_count < queue->added_count)
        if (!insert_oldest(queue, error))
            return false;
    *checksum = queue->checksum;
    return true;
}
