#include "agent/mono/special_statics.h"

#include <mono/metadata/appdomain.h>
#include <string.h>

#include "agent/mono/exports.h"
#include "agent/mono/ranges.h"
#include "agent/peek.h"

/* The hash table of Mono's own glib. */
struct table {
    unsigned (*hash)(const void *key);
    const void *equal;
    const struct node *const *buckets;
    uint32_t bucket_count;
    uint32_t node_count;
};

struct node {
    MonoClassField *field;
    uintptr_t slot; /* from the low end: chunk (6 bits), offset (25), is per context (1) */
    const struct node *next;
};

enum { MAX_NODES = 1 << 20 };

static size_t table_index; /* the word of a domain that points to its table; 0 until it is known */

static bool peek_table(struct peeker *peeker, uintptr_t address, struct table *table)
{
    return address && peek(peeker, address, table, sizeof *table) &&
           table->hash == monoeg_g_direct_hash && table->bucket_count &&
           table->bucket_count < MAX_NODES && table->node_count < MAX_NODES;
}

static uint32_t bucket_of(const struct table *table, const MonoClassField *field)
{
    return table->hash(field) % table->bucket_count;
}

static bool table_holds(struct peeker *peeker, const struct table *table,
                        const MonoClassField *field)
{
    struct node node;
    if (!peek(peeker, (uintptr_t)&table->buckets[bucket_of(table, field)], &node.next,
              sizeof(void *)))
        return false;
    for (uint32_t seen = 0; seen < table->node_count && node.next; seen++) {
        if (!peek(peeker, (uintptr_t)node.next, &node, sizeof node))
            return false;
        if (node.field == field)
            return node.slot <= UINT32_MAX;
    }
    return false;
}

static bool find_table_index(struct peeker *peeker)
{
    MonoClassField *field =
        mono_class_get_field_from_name(mono_get_thread_class(), "current_thread");
    struct range domain;
    if (!field || !ranges_find(mono_get_root_domain(), &domain))
        return false;
    for (size_t i = 1; !table_index && i < domain.size / sizeof *domain.start; i++) {
        struct table table;
        if (peek_table(peeker, domain.start[i], &table) && table_holds(peeker, &table, field))
            table_index = i;
    }
    return table_index != 0;
}

/* The table may be growing meanwhile. Its nodes stay, and what else a stale bucket may point to is
 * told from them by its hash. */
static bool visit_table(struct peeker *peeker, const struct table *table, special_visitor visit,
                        void *context)
{
    uint32_t seen = 0;
    for (uint32_t bucket = 0; bucket < table->bucket_count; bucket++) {
        struct node node;
        if (!peek(peeker, (uintptr_t)&table->buckets[bucket], &node.next, sizeof(void *)))
            return false;
        while (node.next) {
            if (++seen > MAX_NODES || !peek(peeker, (uintptr_t)node.next, &node, sizeof node) ||
                !node.field || node.slot > UINT32_MAX || bucket_of(table, node.field) != bucket)
                return false;
            struct special_static found = {
                .field = node.field,
                .is_per_context = node.slot >> 31,
                .chunk = node.slot & 0x3f,
                .offset = (node.slot >> 6) & 0x1ffffff,
            };
            visit(&found, context);
        }
    }
    return seen >= table->node_count;
}

static bool visit_domains(struct peeker *peeker, special_visitor visit, void *context)
{
    if (!table_index && !find_table_index(peeker))
        return false;
    bool is_complete = true;
    struct range range;
    for (size_t cursor = 0; ranges_next(&cursor, &range);) {
        if (!range.name || strcmp(range.name, "Domain Structure") != 0 || !range.start[table_index])
            continue;
        struct table table;
        if (!peek_table(peeker, range.start[table_index], &table) ||
            !visit_table(peeker, &table, visit, context))
            is_complete = false;
    }
    return is_complete;
}

bool special_statics_each(special_visitor visit, void *context)
{
    struct peeker peeker;
    if (!peeker_open(&peeker))
        return false;
    bool is_complete = visit_domains(&peeker, visit, context);
    peeker_close(&peeker);
    return is_complete;
}
