#include "clr/thread_statics.h"

#include "clr/object.h"
#include "clr/types.h"

enum { ARRAY_ELEMENTS_OFFSET = 16 };

static bool is_by_class(const struct thread_storage *storage)
{
    return clr_is(storage->clr->layout, CLR_STATICS_ARE_BY_CLASS);
}

/* --- Since .NET 9, a thread has an array with one array of references for each class --- */

static void select_by_class(struct thread_storage *storage, uintptr_t thread)
{
    const struct clr *clr = storage->clr;
    struct {
        uintptr_t count, array, thread, unfinished;
    } data;
    if (!CLR_MEMBERS(clr, clr_word(clr, thread + storage->thread_offset), &data, CLR_STORAGE_COUNT,
                     CLR_STORAGE_ARRAY, CLR_STORAGE_THREAD, CLR_STORAGE_UNFINISHED) ||
        data.thread != thread)
        return;
    storage->table = data.array + ARRAY_ELEMENTS_OFFSET;
    storage->count = data.count;
    storage->unfinished = data.unfinished;
}

/* The storage of a class whose constructor has not finished waits in a list. */
static uintptr_t find_unfinished(const struct thread_storage *storage, uint32_t index)
{
    enum { MAX_UNFINISHED = 4096 };
    struct {
        uintptr_t next, index, handle;
    } entry = {.next = storage->unfinished};
    for (int hops = 0; entry.next && hops < MAX_UNFINISHED &&
                       CLR_MEMBERS(storage->clr, entry.next, &entry, CLR_UNFINISHED_NEXT,
                                   CLR_UNFINISHED_INDEX, CLR_UNFINISHED_HANDLE);
         hops++)
        if (entry.index == index)
            return clr_word(storage->clr, entry.handle);
    return 0;
}

static uintptr_t find_by_class(const struct thread_storage *storage, uint32_t index)
{
    uintptr_t first = clr_value(storage->clr, CLR_STORAGE_FIRST_INDEX);
    uintptr_t array = index >= first && index < storage->count
                          ? clr_element(storage->clr, storage->table, index - first)
                          : 0;
    return array ? array : find_unfinished(storage, index);
}

/* --- Up to .NET 8, a thread has a table of modules, with handles to such arrays --- */

struct table {
    uintptr_t entries, count;
};

/* A thread's table of modules, and such a module's table of classes, start alike. */
static struct table read_table(const struct clr *clr, uintptr_t address)
{
    enum { MAX_TABLE_COUNT = 1 << 20 };
    struct table table;
    bool is_read =
        CLR_MEMBERS(clr, address, &table, CLR_THREAD_MODULE_TABLE, CLR_THREAD_MODULE_TABLE_COUNT);
    return is_read && table.count <= MAX_TABLE_COUNT ? table : (struct table){0};
}

static void select_by_module(struct thread_storage *storage, uintptr_t thread)
{
    struct table table = read_table(storage->clr, thread + storage->thread_offset);
    storage->table = table.entries;
    storage->count = table.count;
}

static uintptr_t find_by_module(const struct thread_storage *storage, struct thread_storage_key key)
{
    const struct clr *clr = storage->clr;
    uintptr_t module = key.index < storage->count ? clr_element(clr, storage->table, key.index) : 0;
    if (key.row == NO_STORAGE_ROW)
        return clr_word(clr, clr_member(clr, module, CLR_THREAD_MODULE_BLOCK));
    struct table classes = read_table(clr, module);
    uintptr_t entry = key.row < classes.count ? clr_element(clr, classes.entries,
                                                            (uintptr_t)key.row * STORAGE_ROW_WORDS)
                                              : 0;
    return clr_word(clr, clr_word(clr, entry));
}

/* --- In every version --- */

void thread_storage_select(struct thread_storage *storage, uintptr_t thread)
{
    storage->table = storage->count = storage->unfinished = 0;
    (is_by_class(storage) ? select_by_class : select_by_module)(storage, thread);
}

static uintptr_t find_array(const struct thread_storage *storage, struct thread_storage_key key)
{
    if (!key.is_given)
        return 0;
    return is_by_class(storage) ? find_by_class(storage, key.index) : find_by_module(storage, key);
}

bool thread_storage_has_array(const struct thread_storage *storage, struct thread_storage_key key)
{
    struct method_table table;
    uintptr_t class = clr_word(storage->clr, find_array(storage, key));
    return clr_read(storage->clr, class, &table, sizeof table) && (table.flags & HAS_REFERENCES) &&
           class_element_size(&table) == sizeof(uintptr_t) &&
           clr_class_shared_part(storage->clr, class);
}

uintptr_t thread_storage_slot(const struct thread_storage *storage, struct thread_storage_key key,
                              uint32_t field_offset)
{
    uintptr_t array = find_array(storage, key);
    /* Since .NET 9, a field's offset includes the start of the array. */
    size_t start = is_by_class(storage) ? 0 : ARRAY_ELEMENTS_OFFSET;
    return array ? array + start + field_offset : 0;
}

bool thread_storage_calibrate(struct thread_storage *storage, uintptr_t thread,
                              bool (*fits)(const void *context), const void *context)
{
    enum { SEARCHED_THREAD_BYTES = 4096, BATCH = 32 };
    uintptr_t words[BATCH];
    struct clr_offsets offsets =
        clr_candidates(storage->clr, CLR_THREAD_STORAGE, SEARCHED_THREAD_BYTES);
    for (size_t start = offsets.first; start < offsets.end; start += sizeof words) {
        size_t left = (offsets.end - start + sizeof *words - 1) / sizeof *words;
        size_t count = left < BATCH ? left : BATCH;
        if (!clr_read(storage->clr, thread + start, words, count * sizeof *words))
            break;
        for (size_t i = 0; i < count; i++) {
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
