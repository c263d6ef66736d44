#include "agent/coreclr/host/thread_storage.h"

#include "agent/coreclr/host/class_check.h"
#include "agent/coreclr/host/object_layout.h"

enum { ARRAY_ELEMENTS_OFFSET = 16 };

/* --- Since .NET 9, a thread has an array with one array of references for each class --- */

static void select_by_class(struct thread_storage *storage, uintptr_t thread)
{
    struct {
        uint32_t count, collectible_count;
        uintptr_t array, collectible_array, thread, unfinished_on_10, unfinished_on_11;
    } data;
    if (!peek(storage->peeker, peek_word(storage->peeker, thread + storage->thread_offset), &data,
              sizeof data) ||
        data.thread != thread)
        return;
    storage->table = data.array + ARRAY_ELEMENTS_OFFSET;
    storage->count = data.count;
    storage->unfinished =
        storage->major_version < 11 ? data.unfinished_on_10 : data.unfinished_on_11;
}

/* The storage of a class whose constructor has not finished waits in a list. */
static uintptr_t find_unfinished(const struct thread_storage *storage, uint32_t index)
{
    enum { MAX_UNFINISHED = 4096 };
    struct {
        uintptr_t next;
        uint32_t index;
        uintptr_t handle;
    } entry = {.next = storage->unfinished};
    for (int hops = 0; entry.next && hops < MAX_UNFINISHED &&
                       peek(storage->peeker, entry.next, &entry, sizeof entry);
         hops++)
        if (entry.index == index)
            return peek_word(storage->peeker, entry.handle);
    return 0;
}

static uintptr_t find_by_class(const struct thread_storage *storage, uint32_t index)
{
    enum { FIRST_INDEX = 2 };
    uintptr_t array = index >= FIRST_INDEX && index < storage->count
                          ? peek_at(storage->peeker, storage->table, index - FIRST_INDEX)
                          : 0;
    return array ? array : find_unfinished(storage, index);
}

/* --- Up to .NET 8, a thread has a table of modules, with handles to such arrays --- */

static void select_by_module(struct thread_storage *storage, uintptr_t thread)
{
    enum { MAX_TABLE_COUNT = 1 << 20 };
    struct {
        uintptr_t table, count;
    } data;
    if (!peek(storage->peeker, thread + storage->thread_offset, &data, sizeof data) ||
        data.count > MAX_TABLE_COUNT)
        return;
    storage->table = data.table;
    storage->count = data.count;
}

static uintptr_t find_by_module(const struct thread_storage *storage, struct thread_storage_key key)
{
    enum { TABLE_ROW = 2 };
    struct peeker *peeker = storage->peeker;
    struct {
        uintptr_t table, count, block_handle;
    } module;
    if (key.index >= storage->count ||
        !peek(peeker, peek_at(peeker, storage->table, key.index), &module, sizeof module) ||
        (key.row != NO_STORAGE_ROW && key.row >= module.count))
        return 0;
    uintptr_t handle =
        key.row == NO_STORAGE_ROW
            ? module.block_handle
            : peek_word(peeker, peek_at(peeker, module.table, (uintptr_t)key.row * TABLE_ROW));
    return peek_word(peeker, handle);
}

/* --- In every version --- */

void thread_storage_select(struct thread_storage *storage, uintptr_t thread)
{
    storage->table = storage->count = storage->unfinished = 0;
    if (storage->major_version >= FIRST_VERSION_WITH_CLASS_STORAGE)
        select_by_class(storage, thread);
    else
        select_by_module(storage, thread);
}

static uintptr_t find_array(const struct thread_storage *storage, struct thread_storage_key key)
{
    if (!key.is_given)
        return 0;
    return storage->major_version >= FIRST_VERSION_WITH_CLASS_STORAGE
               ? find_by_class(storage, key.index)
               : find_by_module(storage, key);
}

bool thread_storage_has_array(const struct thread_storage *storage, struct thread_storage_key key)
{
    struct method_table table;
    uintptr_t class = peek_word(storage->peeker, find_array(storage, key));
    return peek(storage->peeker, class, &table, sizeof table) && (table.flags & HAS_REFERENCES) &&
           class_element_size(&table) == sizeof(uintptr_t) &&
           class_shared_part(storage->peeker, class);
}

uintptr_t thread_storage_slot(const struct thread_storage *storage, struct thread_storage_key key,
                              uint32_t field_offset)
{
    uintptr_t array = find_array(storage, key);
    /* Since .NET 9, a field's offset includes the start of the array. */
    size_t start =
        storage->major_version >= FIRST_VERSION_WITH_CLASS_STORAGE ? 0 : ARRAY_ELEMENTS_OFFSET;
    return array ? array + start + field_offset : 0;
}

bool thread_storage_calibrate(struct thread_storage *storage, uintptr_t thread,
                              bool (*fits)(const void *context), const void *context)
{
    enum { SEARCHED_THREAD_BYTES = 4096, BATCH = 32 };
    uintptr_t words[BATCH];
    for (size_t start = 0; start < SEARCHED_THREAD_BYTES &&
                           peek(storage->peeker, thread + start, words, sizeof words);
         start += sizeof words) {
        for (size_t i = 0; i < BATCH; i++) {
            if (!may_be_address(words[i]))
                continue;
            storage->thread_offset = start + i * sizeof *words;
            thread_storage_select(storage, thread);
            if (fits(context))
                return true;
        }
    }
    storage->thread_offset = 0;
    return false;
}
