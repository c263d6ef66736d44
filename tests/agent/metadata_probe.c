/* In a test build of the agent, compares our reader with the runtime's API as a session ends: on
 * every type, type reference, field and method of every module with an image. It writes a line for
 * each module and each difference to the file METADATA_PROBE_LOG. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "agent/coreclr/host/modules.h"

/* Some are defined in the module that uses them, and some in another. */
static const char *const attributes[] = {
    "System.Runtime.CompilerServices.InlineArrayAttribute",
    "System.Runtime.CompilerServices.CompilerGeneratedAttribute",
    "System.Runtime.CompilerServices.NullableAttribute",
    "System.FlagsAttribute",
};

struct answer {
    bool exists, is_named;
    struct metadata_item item;
    char name[4096];
    uint64_t fields;     /* a hash of their tokens */
    unsigned attributes; /* a bit for each */
};

static void add_field(void *context, uint32_t field)
{
    struct answer *answer = context;
    answer->fields = answer->fields * 1000003 + field;
}

static void ask(const struct metadata *metadata, uint32_t token, struct answer *answer)
{
    struct text name = text_begin(answer->name, sizeof answer->name);
    answer->fields = answer->attributes = 0;
    answer->is_named = metadata_read(metadata, token, &answer->item, &name);
    answer->exists = metadata_read(metadata, token, &answer->item, NULL);
    if (!answer->exists || TOKEN_KIND(token) != TOKEN_TYPE_DEFINITION)
        return;
    metadata_visit_fields(metadata, token, add_field, answer);
    for (size_t i = 0; i < sizeof attributes / sizeof *attributes; i++)
        answer->attributes |= (unsigned)metadata_has_attribute(metadata, token, attributes[i]) << i;
}

static bool agree(const struct answer *one, const struct answer *other)
{
    const struct signature *type = &one->item.type, *other_type = &other->item.type;
    size_t size = (size_t)(type->end - type->at);
    return one->exists == other->exists && one->is_named == other->is_named &&
           strcmp(one->name, other->name) == 0 && one->item.flags == other->item.flags &&
           one->item.owner == other->item.owner && one->fields == other->fields &&
           one->attributes == other->attributes &&
           size == (size_t)(other_type->end - other_type->at) &&
           (!size || memcmp(type->at, other_type->at, size) == 0);
}

static void compare(FILE *log, const struct module_entry *entry, const struct metadata *api)
{
    const struct module *module = &entry->module;
    static const uint32_t kinds[] = {TOKEN_TYPE_DEFINITION, TOKEN_TYPE_REFERENCE, TOKEN_FIELD,
                                     TOKEN_METHOD};
    unsigned counts[4] = {0}, with_attributes = 0, not_utf8 = 0;
    for (size_t i = 0; i < 4; i++) {
        for (uint32_t token = kinds[i] | 1;; token++, counts[i]++) {
            struct answer ours, theirs;
            ask(&entry->image_metadata.metadata, token, &ours);
            ask(api, token, &theirs);
            if (!ours.exists && !theirs.exists)
                break;
            if (!agree(&ours, &theirs))
                fprintf(log, "differs\t%s\t%x\t%s\t%s\n", module->name, token, ours.name,
                        theirs.name);
            with_attributes += theirs.attributes != 0;
            not_utf8 += !theirs.is_named || strstr(theirs.name, "\xef\xbf\xbd");
        }
    }
    fprintf(log, "compared\t%s\t%u\t%u\t%u\t%u\t%u\t%u\n", module->name, counts[0], counts[1],
            counts[2], counts[3], with_attributes, not_utf8);
}

/* The linker sends the agent's calls here. */
void probe_and_close(struct modules *modules) __asm__("__wrap_modules_close");
void really_close(struct modules *modules) __asm__("__real_modules_close");

void probe_and_close(struct modules *modules)
{
    const char *path = getenv("METADATA_PROBE_LOG");
    FILE *log = path ? fopen(path, "ae") : NULL;
    for (size_t i = 0; log && i < modules->count; i++) {
        const struct module_entry *entry = &modules->entries[i];
        const struct module *module = &entry->module;
        struct runtime_metadata api;
        if (!modules->ids[i] || module->is_dynamic)
            continue;
        if (modules_metadata(modules, module->id, 0) == &entry->image_metadata.metadata &&
            runtime_metadata_open(&api, modules->info, module->id)) {
            compare(log, entry, &api.metadata);
            runtime_metadata_close(&api);
        } else {
            fprintf(log, "unread\t%s\n", module->name);
        }
    }
    if (log) {
        if (modules->count)
            fputs("end\n", log);
        fclose(log);
    }
    really_close(modules);
}
