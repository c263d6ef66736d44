#include "store/classes.h"

#include "store/checksum.h"
#include "store/internal.h"

uint32_t class_name_checksum(const struct class_name *class)
{
    uint32_t checksum = checksum_text(CHECKSUM_OF(0, class->variant), class->name);
    return checksum_text(checksum_text(checksum, class->module), class->load_context);
}

static uint32_t field_checksum(const struct class_field *field)
{
    return checksum_text(field->offset, field->name ? field->name : "");
}

static uint32_t layout_head_checksum(uint32_t class_id, const struct class_layout *layout)
{
    return CHECKSUM_OF(0, class_id, layout->array_start, layout->element_size);
}

uint32_t class_layout_checksum(uint32_t class_id, const struct class_layout *layout)
{
    uint32_t checksum = layout_head_checksum(class_id, layout);
    for (size_t i = 0; i < layout->field_count; i++)
        checksum += field_checksum(&layout->fields[i]);
    return checksum;
}

static bool find_or_add(struct store *store, const struct class_name *class, int64_t *id,
                        struct error *error)
{
    struct sql_values values =
        VALUES(sql_text(class->name), sql_text(class->module), sql_text(class->load_context),
               sql_integer(class->variant), sql_integer(class_name_checksum(class)));
    if (!store_number(store,
                      "SELECT class_id FROM classes WHERE checksum = ?5 AND class = ?1"
                      " AND module IS ?2 AND load_context IS ?3 AND variant = ?4",
                      values, id, error))
        return false;
    if (*id == UNMEASURED) {
        if (!store_run(store,
                       "INSERT INTO classes (class, module, load_context, variant, checksum)"
                       " VALUES (?1, ?2, ?3, ?4, ?5)",
                       values, error))
            return false;
        *id = sqlite3_last_insert_rowid(store->db);
    }
    if (*id < 1 || *id > MAX_CLASS_ID)
        return error_set(error, "%s has reached the limit of %d classes; use a new file",
                         store->path, MAX_CLASS_ID);
    return true;
}

bool class_intern(struct store *store, const struct class_name *class, uint32_t *class_id,
                  struct error *error)
{
    if (strlen(class->name) > MAX_NAME_SIZE)
        return error_set(error, "the name of class %.60s... is over the limit of %d bytes",
                         class->name, MAX_NAME_SIZE);
    int64_t id = 0;
    if (!store_begin(store, error) ||
        !store_finish(store, find_or_add(store, class, &id, error), error))
        return false;
    *class_id = (uint32_t)id;
    return true;
}

static bool replace_layout(struct store *store, int64_t recording_id, uint32_t class_id,
                           const struct class_layout *layout, struct error *error)
{
    struct sql_value recording = sql_integer(recording_id), class = sql_integer(class_id);
    if (!store_run(store,
                   "INSERT OR REPLACE INTO class_layouts (recording_id, class_id, array_start,"
                   " element_size, checksum) VALUES (?1, ?2, ?3, ?4, 0)",
                   VALUES(recording, class, sql_integer(layout->array_start),
                          sql_integer(layout->element_size)),
                   error))
        return false;
    uint32_t checksum = layout_head_checksum(class_id, layout);
    for (size_t i = 0; i < layout->field_count; i++) {
        const struct class_field *field = &layout->fields[i];
        /* Fields of an explicit layout can share an offset; the first names it. */
        if (!store_run(store,
                       "INSERT OR IGNORE INTO class_fields (recording_id, class_id, byte_offset,"
                       " name) VALUES (?1, ?2, ?3, ?4)",
                       VALUES(recording, class, sql_integer(field->offset),
                              sql_text(field->name ? field->name : "")),
                       error))
            return false;
        if (sqlite3_changes(store->db))
            checksum += field_checksum(field);
    }
    return store_run(
        store, "UPDATE class_layouts SET checksum = ?3 WHERE recording_id = ?1 AND class_id = ?2",
        VALUES(recording, class, sql_integer(checksum)), error);
}

bool class_set_layout(struct store *store, int64_t recording_id, uint32_t class_id,
                      const struct class_layout *layout, struct error *error)
{
    return store_begin(store, error) &&
           store_finish(store, replace_layout(store, recording_id, class_id, layout, error), error);
}
