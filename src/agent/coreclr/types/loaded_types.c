#include "agent/coreclr/types/loaded_types.h"

#include "clr/types.h"

struct listing {
    struct type_source *source;
    const struct clr *clr;
    struct type_tables tables;
    loaded_type_visitor *visit;
    void *context;
    const struct module *module;
    bool is_whole;
};

/* --- Finding the tables --- */

static void try_instances(void *context, const struct module *module)
{
    struct listing *trial = context;
    trial->is_whole =
        trial->is_whole &&
        type_tables_visit_instances(trial->clr, module->id + trial->tables.instances, NULL, NULL);
}

static bool fits_every_module(void *context, size_t offset)
{
    struct listing trial = *(const struct listing *)context;
    trial.tables.instances = offset;
    source_visit_modules(trial.source, try_instances, &trial);
    return trial.is_whole;
}

static void calibrate(struct loaded_types *types, struct listing *listing)
{
    struct clr_landmarks *marks = &types->landmarks;
    types->value_type_class = source_find_landmarks(listing->source, marks);
    if (!marks->core_library)
        return;
    types->tables = type_tables_find(listing->clr, marks, fits_every_module, listing);
    types->is_calibrated = true;
}

/* --- Reading them --- */

static void report(void *context, uintptr_t class)
{
    const struct listing *listing = context;
    listing->visit(listing->context, listing->module, class);
}

static void list_module(void *context, const struct module *module)
{
    struct listing *listing = context;
    const struct type_tables *tables = &listing->tables;
    listing->module = module;
    listing->is_whole &=
        tables->definitions && type_tables_visit_definitions(
                                   listing->clr, module->id + tables->definitions, report, listing);
    listing->is_whole &=
        tables->instances &&
        type_tables_visit_instances(listing->clr, module->id + tables->instances, report, listing);
}

bool loaded_types_visit(struct loaded_types *types, struct type_source *source,
                        const struct clr *clr, loaded_type_visitor *visit, void *context)
{
    struct listing listing = {
        .source = source, .clr = clr, .visit = visit, .context = context, .is_whole = true};
    if (!types->is_calibrated)
        calibrate(types, &listing);
    listing.tables = types->tables;
    source_visit_modules(source, list_module, &listing);
    return listing.is_whole && types->tables.fields;
}

bool class_is_value_type(struct type_source *source, const struct loaded_types *types,
                         uintptr_t class)
{
    if (!class || (class & TYPE_DESC_TAG) || !types->value_type_class)
        return false;
    /* An enum is one step further from System.ValueType. */
    uintptr_t parent = class_table_of(source, class)->parent;
    return parent && (parent == types->value_type_class ||
                      class_table_of(source, parent)->parent == types->value_type_class);
}
