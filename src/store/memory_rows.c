/* A `struct process_memory` as rows of `memory_rows`, and back. */
#include "store/checksum.h"
#include "store/internal.h"

/* Stored in files, and named by the views of schema/2/memory.sql. */
enum memory_list { PARTS, HANDLES, FILES, IMAGES, SIZES, OWNERS };

struct memory_row {
    int64_t list, item, figure, second_figure;
    const char *path; /* of an image */
};

static uint32_t row_checksum(const struct memory_row *row)
{
    return CHECKSUM_OF(checksum_text(0, row->path), row->list, row->item, row->figure,
                       row->second_figure);
}

struct row_writing {
    struct store *store;
    int64_t snapshot_id;
    int64_t checksum; /* UNMEASURED until there is a row */
};

static bool insert(struct row_writing *writing, struct memory_row row, struct error *error)
{
    writing->checksum =
        row_checksum(&row) + (writing->checksum == UNMEASURED ? 0 : (uint32_t)writing->checksum);
    return store_run(writing->store,
                     "INSERT INTO memory_rows (snapshot_id, list, item, figure, second_figure)"
                     " VALUES (?, ?, ?, ?, ?)",
                     VALUES(sql_integer(writing->snapshot_id), sql_integer(row.list),
                            sql_integer(row.item), sql_integer(row.figure),
                            sql_figure(row.second_figure)),
                     error);
}

static bool insert_measured(struct row_writing *writing, enum memory_list list,
                            const int64_t *figures, int count, struct error *error)
{
    for (int i = 0; i < count; i++)
        if (figures[i] != UNMEASURED &&
            !insert(writing, (struct memory_row){list, i, figures[i], UNMEASURED, NULL}, error))
            return false;
    return true;
}

static bool insert_image(struct row_writing *writing, const struct mapped_image *image,
                         struct error *error)
{
    struct memory_row row = {IMAGES, 0, image->resident_bytes, UNMEASURED, image->path};
    return store_run(writing->store, "INSERT OR IGNORE INTO image_paths (path) VALUES (?)",
                     VALUES(sql_text(image->path)), error) &&
           store_number(writing->store, "SELECT path_id FROM image_paths WHERE path = ?",
                        VALUES(sql_text(image->path)), &row.item, error) &&
           insert(writing, row, error);
}

bool memory_rows_insert(struct store *store, int64_t snapshot_id,
                        const struct process_memory *memory, int64_t *checksum, struct error *error)
{
    struct row_writing writing = {store, snapshot_id, UNMEASURED};
    bool ok = insert_measured(&writing, PARTS, memory->parts, MEMORY_PART_COUNT, error) &&
              insert_measured(&writing, HANDLES, memory->handles, GC_HANDLE_KIND_COUNT, error) &&
              insert_measured(&writing, FILES, memory->open_files, OPEN_FILE_KIND_COUNT, error);
    for (size_t i = 0; ok && i < memory->image_count; i++)
        ok = insert_image(&writing, &memory->images[i], error);
    for (size_t i = 0; ok && i < memory->size_count; i++) {
        const struct malloc_size *size = &memory->sizes[i];
        ok = insert(&writing,
                    (struct memory_row){SIZES, size->size, size->count, size->unowned_count, NULL},
                    error);
    }
    for (size_t i = 0; ok && i < memory->owner_count; i++) {
        const struct native_owner *owner = &memory->owners[i];
        ok = insert(&writing,
                    (struct memory_row){OWNERS, owner->class_id, owner->count, owner->bytes, NULL},
                    error);
    }
    *checksum = writing.checksum;
    return ok;
}

struct row_reading {
    struct store *store;
    int64_t snapshot_id;
    struct process_memory *memory;
    uint32_t checksum;
};

static bool set_figure(int64_t *figures, int count, const struct memory_row *row)
{
    if (row->item < 0 || row->item >= count)
        return false;
    figures[row->item] = row->figure;
    return true;
}

static bool take_row(struct process_memory *memory, const struct memory_row *row,
                     struct error *error)
{
    switch (row->list) {
    case PARTS:
        return set_figure(memory->parts, MEMORY_PART_COUNT, row);
    case HANDLES:
        return set_figure(memory->handles, GC_HANDLE_KIND_COUNT, row);
    case FILES:
        return set_figure(memory->open_files, OPEN_FILE_KIND_COUNT, row);
    case IMAGES:
        return process_memory_add_image(memory, row->path, row->figure, error);
    case SIZES:
        return process_memory_add_size(
            memory, (struct malloc_size){row->item, row->figure, row->second_figure}, error);
    case OWNERS:
        return row->item <= MAX_CLASS_ID &&
               process_memory_add_owner(
                   memory,
                   (struct native_owner){(uint32_t)row->item, row->figure, row->second_figure},
                   error);
    default:
        return false;
    }
}

static bool fail_for_damage(const struct row_reading *reading, struct error *error)
{
    return snapshot_damaged(reading->store, reading->snapshot_id, "memory figures", error);
}

static bool read_row(void *context, sqlite3_stmt *source, struct error *error)
{
    enum { LIST, ITEM, FIGURE, SECOND_FIGURE, PATH };
    struct row_reading *reading = context;
    bool has_figures = row_has_figures(source, PATH);
    const struct memory_row row = {row_figure(source, LIST), row_figure(source, ITEM),
                                   row_figure(source, FIGURE), row_figure(source, SECOND_FIGURE),
                                   row_text(source, PATH)};
    reading->checksum += row_checksum(&row);
    return (has_figures && take_row(reading->memory, &row, error)) ||
           fail_for_damage(reading, error);
}

bool memory_rows_read(struct store *store, const struct snapshot_row *row,
                      struct process_memory *memory, struct error *error)
{
    struct row_reading reading = {store, row->snapshot.snapshot_id, memory, 0};
    *memory = process_memory_blank();
    memory->figures = row->figures;
    if (row->memory_checksum == UNMEASURED)
        return true;
    bool ok = store_each(store,
                         "SELECT list, item, figure, second_figure, path FROM main.memory_rows"
                         " LEFT JOIN main.image_paths ON list = ?2 AND path_id = item"
                         " WHERE snapshot_id = ?1",
                         VALUES(sql_integer(reading.snapshot_id), sql_integer(IMAGES)), read_row,
                         &reading, error) &&
              ((reading.checksum == row->memory_checksum && process_memory_settle(memory, error)) ||
               fail_for_damage(&reading, error));
    if (!ok)
        process_memory_clear(memory);
    return ok;
}

bool snapshot_memory(struct store *store, int64_t snapshot_id, struct process_memory *memory,
                     struct error *error)
{
    struct snapshot_row row;
    *memory = process_memory_blank();
    return snapshot_row_get(store, snapshot_id, &row, error) &&
           memory_rows_read(store, &row, memory, error);
}

bool snapshot_memory_unless_dropped(struct store *store, int64_t snapshot_id,
                                    struct process_memory *memory, struct error *error)
{
    int64_t count;
    return snapshot_memory(store, snapshot_id, memory, error) ||
           (store_number(store, "SELECT count(*) FROM main.snapshot_rows WHERE snapshot_id = ?1",
                         VALUES(sql_integer(snapshot_id)), &count, error) &&
            count == 0);
}
