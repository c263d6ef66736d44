#include "dump/types.h"

#include <stdlib.h>

#include "dump/runtime.h"
#include "dump/statics.h"
#include "dump/types_source.h"

/* The runtime's tables are chains within chains, whose bounds would multiply in a damaged dump. So
 * they are read on a budget, which suffices for more classes than a snapshot can have. */
enum { READ_BUDGET = 1 << 24, BYTES_PER_READ = 64 };

struct metered_memory {
    struct clr clr;
    const struct clr *inner;
    int64_t reads_left;
};

struct dump_types {
    struct private_source private;
    struct metered_memory memory;
    bool is_loaded;
    char note[1024];
    /* Most of these pages are never touched. */
    struct static_list statics;
    struct struct_index structs;
};

static bool read_metered(const struct clr *clr, uintptr_t address, void *bytes, size_t size)
{
    struct metered_memory *memory = (struct metered_memory *)clr;
    memory->reads_left -= 1 + (int64_t)(size / BYTES_PER_READ);
    return memory->reads_left >= 0 && clr_read(memory->inner, address, bytes, size);
}

static const void *view_metered(const struct clr *clr, uintptr_t address, size_t size)
{
    return clr_view(((const struct metered_memory *)clr)->inner, address, size);
}

static const struct clr *begin_metering(struct dump_types *types)
{
    const struct clr *clr = types->private.runtime->clr;
    types->memory = (struct metered_memory){
        .clr = {.read = read_metered, .view = view_metered, .layout = clr->layout},
        .inner = clr,
        .reads_left = READ_BUDGET};
    return &types->memory.clr;
}

static void end_metering(struct dump_types *types)
{
    if (types->memory.reads_left < 0)
        types->statics.note = STATICS_MISSING_NOTE;
}

bool dump_types_open(const struct dump_runtime *runtime, struct dump_types **types,
                     struct error *error)
{
    *types = calloc(1, sizeof **types);
    if (!*types)
        return error_no_memory(error);
    private_source_open(&(*types)->private, runtime);
    return true;
}

void dump_types_close(struct dump_types *types)
{
    if (types)
        private_source_close(&types->private);
    free(types);
}

const struct method_table *dump_types_prove(struct dump_types *types, uintptr_t class)
{
    const struct proved_class *proved = proved_classes_get(&types->private.classes, class);
    return proved && proved->may_have_objects ? proved->table : NULL;
}

struct type_source *dump_types_source(struct dump_types *types)
{
    return &types->private.source;
}

/* --- The loaded classes --- */

struct loading {
    struct dump_types *types;
    struct static_search search;
    dump_class_visitor *visit;
    void *context;
};

static void look_at_class(void *context, const struct module *module, uintptr_t class)
{
    struct loading *loading = context;
    struct dump_types *types = loading->types;
    struct proved_class *proved = proved_classes_get(&types->private.classes, class);
    if (!proved)
        types->statics.note = STATICS_MISSING_NOTE;
    if (!proved || proved->is_listed)
        return;
    proved->is_listed = true;
    struct_index_add(&types->structs, dump_types_source(types), class, module->is_collectible);
    bool is_programs_own = static_search_add(&loading->search, module, class);
    if (loading->visit)
        loading->visit(loading->context, class, is_programs_own);
}

void dump_types_load(struct dump_types *types, bool wants_values, dump_class_visitor *visit,
                     void *context)
{
    if (types->is_loaded)
        return;
    types->is_loaded = true;
    types->structs.has_all = wants_values;
    const struct clr *clr = begin_metering(types);
    struct loading loading = {.types = types,
                              .search = {.source = dump_types_source(types),
                                         .types = &types->structs.types,
                                         .list = &types->statics,
                                         .reader = {.clr = clr}},
                              .visit = visit,
                              .context = context};
    if (!loaded_types_visit(&types->structs.types, dump_types_source(types), clr, look_at_class,
                            &loading) ||
        !types->private.modules.is_whole)
        types->statics.note = STATICS_MISSING_NOTE;
    end_metering(types);
}

const struct struct_index *dump_types_structs(const struct dump_types *types)
{
    return &types->structs;
}

void dump_types_visit_statics(struct dump_types *types, dump_static_visitor *visit, void *context)
{
    dump_statics_visit(types->private.runtime, begin_metering(types), &types->statics, visit,
                       context);
    end_metering(types);
}

/* --- A live process --- */

bool dump_types_are_lasting(struct dump_types *types)
{
    const struct dump_modules *modules = private_source_modules(&types->private);
    return modules->is_whole && !dump_modules_have_collectible(modules) && !dump_types_note(types);
}

void dump_types_refresh(struct dump_types *types)
{
    dump_modules_refresh(private_source_modules(&types->private));
}

bool dump_types_are_half_emitted(struct dump_types *types)
{
    return dump_modules_are_emitting(private_source_modules(&types->private));
}

/* --- The note --- */

static void add_clause(struct text *note, const char *clause)
{
    text_add(note, note->size ? "; " : "");
    text_add(note, clause);
}

static void add_lacking_modules(struct text *note, const struct dump_modules *modules)
{
    add_clause(note, "the metadata of ");
    text_add(note, modules->first_lacking);
    if (modules->lacking_count > 1) {
        text_add(note, " and ");
        text_add_number(note, modules->lacking_count - 1);
        text_add(note, modules->lacking_count > 2 ? " other modules" : " other module");
    }
    text_add(note, " could not be read, so classes, fields and statics from there have no names");
}

const char *dump_types_note(struct dump_types *types)
{
    const struct private_source *source = &types->private;
    if (source->has_sought_modules && !source->modules.is_open)
        return clr_knows(source->source.layout, PART_NAMES)
                   ? "classes, fields and statics have no names, as the runtime's record of its "
                     "core library is missing or damaged"
                   : "classes, fields and statics have no names, as heapdb does not know this "
                     "runtime's types; use a newer heapdb";
    struct text note = text_begin(types->note, sizeof types->note);
    if (source->modules.lacking_count)
        add_lacking_modules(&note, &source->modules);
    if (source->modules.has_met_edit)
        add_clause(&note, "the classes and statics that hot reload added have no names");
    if (source->has_met_damage || source->classes.is_full)
        add_clause(&note, "some classes or fields have no names, as the runtime's records of them "
                          "are missing or damaged");
    if (types->statics.note)
        add_clause(&note, types->statics.note);
    return note.size ? note.chars : NULL;
}
