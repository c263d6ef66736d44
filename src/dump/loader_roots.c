#include "dump/loader_roots.h"

#include <string.h>

#include "clr/types.h"

/* 0 unless the class is collectible. */
static uintptr_t loader_of(struct loader_roots *roots, uintptr_t class)
{
    const struct method_table *record = class ? dump_types_prove(roots->types, class) : NULL;
    return record && clr_class_is_collectible(roots->finder.clr, record)
               ? clr_loader_object(&roots->finder, class)
               : 0;
}

static void note_module(void *context, const struct module *module)
{
    ((struct loader_roots *)context)->has_collectible_module |= module->is_collectible;
}

void loader_roots_link_classes(struct loader_roots *roots)
{
    const struct class_table *classes = roots->walk->classes;
    source_visit_modules(dump_types_source(roots->types), note_module, roots);
    for (uint32_t number = 1, limit = class_table_limit(classes); number < limit; number++) {
        uintptr_t loader = loader_of(roots, classes->keys[number]);
        if (loader)
            walk_add_link(roots->walk, SLOT_LOADER, number, loader);
    }
}

/* Collectible code is always compiled at run time. The runtime keeps such code in a file in memory,
 * unless it is allowed pages that are both writable and executable. */
static bool may_be_compiled_code(const struct dump_process *process, uintptr_t address)
{
    const struct dump_mapping *mapping = dump_mapping_at(process, address);
    return mapping &&
           (mapping->path ? !mapping->is_writable && strstr(mapping->path, "doublemapper")
                          : mapping->is_executable);
}

static bool add_return_address(void *context, uintptr_t slot, uintptr_t word)
{
    (void)slot;
    struct loader_roots *roots = context;
    const struct dump_runtime *runtime = roots->code.runtime;
    uintptr_t method = may_be_compiled_code(runtime->process, word)
                           ? code_ranges_method_around(&roots->code, word)
                           : 0;
    uintptr_t loader = method ? loader_of(roots, clr_method_class(runtime->clr, method)) : 0;
    if (loader)
        walk_add_root(roots->walk, ROOT_STACK | WIRE_ROOT_IS_CONSERVATIVE, loader,
                      "a running method");
    return walk_tick(roots->walk);
}

void loader_roots_add_stack(struct loader_roots *roots, const struct thread_stack *stack)
{
    struct thread_reader any_address = {.clr = roots->finder.clr,
                                        .bounds = {UINT16_MAX, UINTPTR_MAX - UINT16_MAX}};
    if (roots->has_collectible_module)
        thread_words_visit(&any_address, stack->start, stack->end, add_return_address, roots);
}
