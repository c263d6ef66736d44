#include "clr/type_tables.h"

#include "clr/field_record.h"
#include "clr/object.h"
#include "clr/row_table.h"
#include "clr/types.h"

enum {
    SEARCHED_MODULE_BYTES = 2048,
    SEARCHED_ENTRIES = 4000,
    MAX_CHAIN = 4096,
    MAX_WORDS = 1 << 24, /* in one block, or buckets in one table; no address is as low */
};

/* The instances are a hash table of chains. On .NET 6 the table has the number of its buckets.
 * Later the buckets follow their own number, the next buckets while the table grows, and since
 * .NET 9 the odd word that ends a chain. */
struct buckets {
    uintptr_t length, next, first;
};

struct entry {
    uintptr_t class; /* with a flag in its lowest bit */
    uintptr_t next;
};

static bool is_entry(uintptr_t link)
{
    return link && !(link & 1);
}

static bool read_entry(const struct clr *clr, uintptr_t address, struct entry *entry)
{
    if (!CLR_MEMBERS(clr, address, entry, CLR_INSTANCE_CLASS, CLR_INSTANCE_NEXT))
        return false;
    entry->class &= ~(uintptr_t)1;
    return true;
}

static uintptr_t word_index(uintptr_t address, uintptr_t index)
{
    return address + index * sizeof(uintptr_t);
}

static bool read_buckets(const struct clr *clr, uintptr_t address, struct buckets *buckets)
{
    enum { LENGTH, NEXT, FIRST };
    uintptr_t words[FIRST + 1];
    if (!clr_read(clr, address, words, sizeof words))
        return false;
    *buckets = (struct buckets){.length = words[LENGTH],
                                .next = words[NEXT],
                                .first = word_index(address, FIRST + (words[FIRST] & 1))};
    return buckets->length && buckets->length < MAX_WORDS;
}

static bool read_first_buckets(const struct clr *clr, uintptr_t table, struct buckets *buckets)
{
    struct {
        uintptr_t buckets, plain_length;
    } found;
    if (!CLR_MEMBERS(clr, table, &found, CLR_INSTANCES_BUCKETS, CLR_INSTANCES_PLAIN_LENGTH))
        return false;
    if (read_buckets(clr, found.buckets, buckets))
        return true;
    *buckets = (struct buckets){.length = found.plain_length, .first = found.buckets};
    return buckets->length < MAX_WORDS;
}

/* --- Reading the tables --- */

struct listing {
    const struct clr *clr;
    class_visitor *visit;
    void *context;
    uintptr_t flag_mask; /* of the module's definitions */
};

/* False for a word that is no class, which shows that the table is not what we took it for. */
static bool report(const struct listing *listing, uintptr_t class)
{
    if (!class || class & TYPE_DESC_TAG)
        return true;
    if (!clr_class_shared_part(listing->clr, class))
        return false;
    if (listing->visit)
        listing->visit(listing->context, class);
    return true;
}

/* Gives each word of an array to `take`, and stops at the first failure. */
static bool read_words(const struct listing *listing, uintptr_t address, uintptr_t count,
                       bool (*take)(const struct listing *listing, uintptr_t word))
{
    enum { BATCH = 256 };
    for (uintptr_t done = 0, words[BATCH]; done < count; done += BATCH) {
        size_t size = count - done < BATCH ? count - done : BATCH;
        if (!clr_read(listing->clr, word_index(address, done), words, size * sizeof *words))
            return false;
        for (size_t i = 0; i < size; i++)
            if (!take(listing, words[i]))
                return false;
    }
    return true;
}

static bool take_definition(const struct listing *listing, uintptr_t word)
{
    return report(listing, word & ~listing->flag_mask);
}

bool type_tables_visit_definitions(const struct clr *clr, uintptr_t table, class_visitor *visit,
                                   void *context)
{
    struct listing listing = {.clr = clr, .visit = visit, .context = context};
    struct row_block block = {.next = table};
    for (int blocks = 0; block.next; blocks++) {
        if (blocks == MAX_ROW_BLOCKS || !row_block_read(clr, block.next, &block) ||
            block.count >= MAX_WORDS)
            return false;
        if (blocks == 0)
            listing.flag_mask = block.flag_mask;
        if (!read_words(&listing, block.values, block.count, take_definition))
            return false;
    }
    return true;
}

static bool take_chain(const struct listing *listing, uintptr_t first)
{
    struct entry entry = {.next = first};
    for (int hops = 0; is_entry(entry.next); hops++)
        if (hops == MAX_CHAIN || !read_entry(listing->clr, entry.next, &entry) ||
            !report(listing, entry.class))
            return false;
    return true;
}

bool type_tables_visit_instances(const struct clr *clr, uintptr_t table, class_visitor *visit,
                                 void *context)
{
    const struct listing listing = {.clr = clr, .visit = visit, .context = context};
    uintptr_t address = clr_word(clr, table);
    struct buckets buckets;
    if (!address)
        return true;
    if (!read_first_buckets(clr, address, &buckets))
        return false;
    while (read_words(&listing, buckets.first, buckets.length, take_chain)) {
        /* Each table is larger than the one before, so this ends. */
        uintptr_t length = buckets.length;
        if (!buckets.next)
            return true;
        if (!read_buckets(clr, buckets.next, &buckets) || buckets.length <= length)
            break;
    }
    return false;
}

/* --- Finding them --- */

static bool holds_definitions(const struct clr *clr, const struct clr_landmarks *landmarks,
                              uintptr_t table)
{
    return landmarks->object_class && landmarks->string_class &&
           row_table_get(clr, table, landmarks->object_token) == landmarks->object_class &&
           row_table_get(clr, table, landmarks->string_token) == landmarks->string_class;
}

/* The tables of methods and the like have the same form, but their records no class first. */
static bool holds_fields(const struct clr *clr, const struct clr_landmarks *landmarks,
                         uintptr_t table)
{
    struct field_record field;
    return field_record_find(clr, table, landmarks->empty_string_token, &field) &&
           field.class == landmarks->string_class && field.is_static;
}

static bool is_array(const struct clr *clr, uintptr_t class, uintptr_t object_class)
{
    struct method_table array;
    return clr_read(clr, class, &array, sizeof array) && class_element_size(&array) &&
           array.base_size == MIN_OBJECT_SIZE &&
           clr_member(clr, array.parent, CLR_CLASS_PARENT) == object_class;
}

static bool holds_instances(const struct clr *clr, const struct clr_landmarks *landmarks,
                            uintptr_t table)
{
    uintptr_t address = clr_word(clr, table);
    struct buckets buckets;
    if (clr_member(clr, address, CLR_INSTANCES_MODULE) != landmarks->core_library ||
        !read_first_buckets(clr, address, &buckets))
        return false;
    int budget = SEARCHED_ENTRIES;
    for (uintptr_t i = 0; i < buckets.length && budget-- > 0; i++) {
        struct entry entry = {.next = clr_element(clr, buckets.first, i)};
        while (is_entry(entry.next) && budget-- > 0 && read_entry(clr, entry.next, &entry))
            if (is_array(clr, entry.class, landmarks->object_class))
                return true;
    }
    return false;
}

static size_t find_first(const struct clr *clr, const struct clr_landmarks *landmarks,
                         enum clr_item item,
                         bool (*holds)(const struct clr *, const struct clr_landmarks *, uintptr_t))
{
    struct clr_offsets offsets = clr_candidates(clr, item, SEARCHED_MODULE_BYTES);
    for (size_t offset = offsets.first; offset < offsets.end; offset += sizeof(uintptr_t))
        if (holds(clr, landmarks, landmarks->core_library + offset))
            return offset;
    return 0;
}

size_t type_tables_find_definitions(const struct clr *clr, const struct clr_landmarks *landmarks)
{
    return find_first(clr, landmarks, CLR_MODULE_DEFINITIONS, holds_definitions);
}

struct type_tables type_tables_find(const struct clr *clr, const struct clr_landmarks *landmarks,
                                    instances_trial *fits_every_module, void *context)
{
    struct type_tables tables = {.definitions = type_tables_find_definitions(clr, landmarks),
                                 .fields =
                                     find_first(clr, landmarks, CLR_MODULE_FIELDS, holds_fields)};
    /* A lock in the module can hold a stale copy of the table's address, as on .NET 6. In other
     * modules that word is something else. It comes first, and may fit while few modules are
     * loaded: so keep the last. */
    struct clr_offsets offsets = clr_candidates(clr, CLR_MODULE_INSTANCES, SEARCHED_MODULE_BYTES);
    for (size_t offset = offsets.first; offset < offsets.end; offset += sizeof(uintptr_t))
        if (holds_instances(clr, landmarks, landmarks->core_library + offset) &&
            fits_every_module(context, offset))
            tables.instances = offset;
    return tables;
}
