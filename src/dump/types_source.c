#include "dump/types_source.h"

#include "clr/class_records.h"
#include "clr/types.h"
#include "dump/runtime.h"

static struct private_source *own(struct type_source *source)
{
    return (struct private_source *)source;
}

static const struct clr *clr_of(struct type_source *source)
{
    return own(source)->classes.clr;
}

struct dump_modules *private_source_modules(struct private_source *source)
{
    if (!source->has_sought_modules)
        dump_modules_open(&source->modules, source->runtime);
    source->has_sought_modules = true;
    return &source->modules;
}

static struct dump_modules *modules_of(struct type_source *source)
{
    return private_source_modules(own(source));
}

/* NULL for all classes where they cannot be named. */
static struct proved_class *prove(struct type_source *source, uintptr_t class)
{
    if (!class || class & TYPE_DESC_TAG || !modules_of(source)->is_open)
        return NULL;
    struct proved_class *proved = proved_classes_get(&own(source)->classes, class);
    own(source)->has_met_damage |= !proved;
    return proved;
}

/* Those of an array of a type parameter have no size. */
static bool has_elements(const struct proved_class *class)
{
    return class->table->flags & HAS_ELEMENTS;
}

static bool fail(struct type_source *source)
{
    own(source)->has_met_damage = true;
    return false;
}

static const struct method_table *table(struct type_source *source, uintptr_t class)
{
    static const struct method_table none;
    const struct proved_class *proved = proved_classes_get(&own(source)->classes, class);
    return proved ? proved->table : &none;
}

/* A wrong token would give another class's name. So the module must list the class under it, or
 * one with as many type arguments. */
static bool is_defined_so(struct type_source *source, uintptr_t class,
                          const struct class_info *info)
{
    const struct clr *clr = clr_of(source);
    struct dump_modules *modules = modules_of(source);
    uintptr_t definition =
        row_table_get(clr, info->module + modules->reader.definitions_offset, info->token);
    uintptr_t parameters[MAX_TYPE_ARGUMENTS];
    uint32_t count = 0;
    if (!dump_modules_get(modules, info->module))
        return false;
    return definition == class ||
           (definition &&
            clr_class_read_arguments(clr, definition, parameters, MAX_TYPE_ARGUMENTS, &count) &&
            count && count == info->argument_count);
}

static bool read_class(struct type_source *source, uintptr_t class, struct class_info *info)
{
    const struct clr *clr = clr_of(source);
    struct proved_class *proved = prove(source, class);
    uintptr_t element;
    if (!proved || proved->is_continuation ||
        (has_elements(proved) && clr_class_read_array(clr, class, &element)))
        return false;
    if (!clr_class_read_arguments(clr, class, info->arguments, MAX_TYPE_ARGUMENTS,
                                  &info->argument_count))
        return fail(source);
    if (!proved->has_sought_definition &&
        clr_class_read_definition(clr, class, &info->module, &info->token) &&
        is_defined_so(source, class, info)) {
        proved->module = info->module;
        proved->token = info->token;
    }
    proved->has_sought_definition = true;
    info->module = proved->module;
    info->token = proved->token;
    info->parent = proved->table->parent;
    return info->module || fail(source);
}

static uint32_t read_array(struct type_source *source, uintptr_t class, uintptr_t *element)
{
    const struct proved_class *proved = prove(source, class);
    return proved && has_elements(proved) ? clr_class_read_array(clr_of(source), class, element)
                                          : 0;
}

static uint8_t read_composite(struct type_source *source, uintptr_t type, uintptr_t *target)
{
    return clr_type_read_composite(clr_of(source), type, target);
}

static bool read_fields(struct type_source *source, uintptr_t class, struct field_place *places,
                        uint32_t capacity, uint32_t *count)
{
    const struct clr *clr = clr_of(source);
    const struct proved_class *proved = prove(source, class);
    struct class_fields fields;
    if (!proved || proved->is_continuation || has_elements(proved))
        return false;
    if (!clr_class_find_fields(clr, class, &fields))
        return fail(source);
    if (fields.instance_count >= capacity)
        return false;
    uint32_t start = clr_class_is_struct(clr, class) ? 0 : sizeof(uintptr_t);
    for (; *count < fields.instance_count; ++*count) {
        struct field_record field;
        uint32_t token = clr_class_read_field(clr, &fields, *count, &field);
        if (!token || field.is_static || field.offset >= proved->table->base_size)
            return fail(source);
        places[*count] = (struct field_place){token, start + field.offset};
    }
    return true;
}

static uint32_t struct_size(struct type_source *source, uintptr_t class)
{
    return prove(source, class) ? clr_struct_size(clr_of(source), class) : 0;
}

static uintptr_t find_landmarks(struct type_source *source, struct clr_landmarks *landmarks)
{
    const struct dump_modules *modules = modules_of(source);
    if (modules->is_open)
        *landmarks = modules->reader.landmarks;
    return modules->reader.value_type_class;
}

static const struct module *module(struct type_source *source, uintptr_t id)
{
    return dump_modules_get(modules_of(source), id);
}

static const struct metadata *metadata(struct type_source *source, uintptr_t id, uint32_t token)
{
    return dump_modules_metadata(modules_of(source), id, token);
}

static void visit_modules(struct type_source *source, module_visitor *visit, void *context)
{
    dump_modules_visit(modules_of(source), visit, context);
}

static uint64_t unload_count(struct type_source *source)
{
    (void)source;
    return 0;
}

static const struct type_queries queries = {
    .table = table,
    .read_class = read_class,
    .read_array = read_array,
    .read_composite = read_composite,
    .read_fields = read_fields,
    .struct_size = struct_size,
    .find_landmarks = find_landmarks,
    .module = module,
    .metadata = metadata,
    .visit_modules = visit_modules,
    .unload_count = unload_count,
};

void private_source_open(struct private_source *source, const struct dump_runtime *runtime)
{
    *source =
        (struct private_source){.source = {.layout = runtime->clr->layout, .queries = &queries},
                                .runtime = runtime,
                                .classes = {.clr = runtime->clr}};
}

void private_source_close(struct private_source *source)
{
    dump_modules_close(&source->modules);
    proved_classes_free(&source->classes);
}
