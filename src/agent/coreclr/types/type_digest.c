#include "agent/coreclr/types/type_digest.h"

#include "agent/coreclr/types/type_names.h"
#include "clr/signature.h"

static void add_class(struct digest *digest, struct type_source *source, uintptr_t class,
                      const struct class_info *info)
{
    char memory[MAX_NAME_UNITS];
    struct text name = text_begin(memory, sizeof memory);
    const struct module *module = source_module(source, info->module);
    type_add_definition_name(source, info->module, info->token, &name);
    digest_add_text(digest, name.chars);
    digest_add_text(digest, module ? module->name : "");
    /* What tells copies of a module apart. */
    digest_add_number(digest, !module || module->is_collectible ? info->module : module->copy);
    /* What stands in for a name, or a list of arguments, that could not be read whole. */
    digest_add_number(digest, text_is_full(&name) || name.chars[0] == '.' ? info->token : 0);
    digest_add_number(digest, info->argument_count == MAX_TYPE_ARGUMENTS ? class : 0);
    for (uint32_t i = 0; i < info->argument_count; i++)
        digest_mention(digest, info->arguments[i]);
}

void type_describe_for_digest(struct digest *digest, void *context, uintptr_t part)
{
    struct type_source *source = context;
    struct class_info info;
    uintptr_t inner = 0;
    uint32_t rank = part ? class_read_array(source, part, &inner) : 0;
    if (rank) {
        digest_add_text(digest, array_has_bounds(source, part) ? "[*]" : "[]");
        digest_add_number(digest, rank);
        digest_mention(digest, inner);
    } else if (part && class_info_read(source, part, &info)) {
        add_class(digest, source, part, &info);
    } else if (type_read_composite(source, part, &inner) == ELEMENT_POINTER) {
        digest_add_text(digest, "*");
        digest_mention(digest, inner);
    } else {
        digest_add_number(digest, part);
    }
}
