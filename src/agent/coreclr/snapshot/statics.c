#include "agent/coreclr/snapshot/statics.h"

#include "agent/coreclr/host/profiler.h"
#include "agent/coreclr/snapshot/statics_state.h"
#include "agent/coreclr/types/call_classes.h"
#include "agent/coreclr/types/struct_index.h"

static const char unknown_version_note[] =
    "statics were not looked for and fields have no names, as heapdb does not know this runtime's "
    "types; use a newer heapdb";

struct search {
    struct profiler *profiler;
    struct class_table *classes;
    struct struct_index *structs;
    struct call_classes *calls;
    struct statics *statics;
    struct static_search listing;
};

static uintptr_t ask_for_slot(void *context, uintptr_t class, uint32_t token)
{
    const struct search *search = context;
    uintptr_t slot = 0;
    return COM_CALL(search->profiler->info, INFO_GET_APP_DOMAIN_STATIC_ADDRESS, class, token,
                    search->statics->domain, &slot) >= 0
               ? slot
               : 0;
}

static void look_at_class(void *context, const struct module *module, uintptr_t class)
{
    struct search *search = context;
    struct_index_add(search->structs, &search->profiler->types, class, module->is_collectible);
    call_classes_meet(search->calls, &search->profiler->types, &search->statics->memory.clr,
                      &search->structs->types, class);
    search->statics->domain = module->domain;
    search->statics->has_met_collectible |= module->is_collectible;
    if (static_search_add(&search->listing, module, class))
        class_table_number(search->classes, class);
}

struct statics *statics_find(struct session *session, struct call_classes *calls)
{
    struct profiler *profiler = session->context;
    if (!session->local)
        session->local = agent_map(sizeof(struct struct_index));
    struct statics *statics = agent_map(sizeof *statics);
    if (!session->local || !statics || !own_memory_open(&statics->memory, &profiler->layout)) {
        agent_unmap(statics, sizeof *statics);
        return NULL;
    }
    if (!clr_knows(&profiler->layout, PART_TYPES)) {
        statics->list.note = unknown_version_note;
        return statics;
    }
    struct search search = {.profiler = profiler,
                            .classes = session->classes,
                            .structs = session->local,
                            .calls = calls,
                            .statics = statics};
    search.listing = (struct static_search){.source = &profiler->types,
                                            .types = &search.structs->types,
                                            .list = &statics->list,
                                            .ask_for_slot = ask_for_slot,
                                            .context = &search,
                                            .reader = {.clr = &statics->memory.clr}};
    pthread_mutex_lock(&profiler->unload_lock);
    calls->has_core = false;
    search.structs->has_all |= session->wants_values;
    struct_index_clear(search.structs, &profiler->types);
    if (!loaded_types_visit(&search.structs->types, &profiler->types, &statics->memory.clr,
                            look_at_class, &search))
        statics->list.note = STATICS_MISSING_NOTE;
    pthread_mutex_unlock(&profiler->unload_lock);
    return statics;
}

const char *statics_note(const struct statics *statics)
{
    return statics->list.note;
}

bool statics_met_collectible(const struct statics *statics)
{
    return statics->has_met_collectible;
}

void statics_free(struct statics *statics)
{
    if (statics)
        own_memory_close(&statics->memory);
    agent_unmap(statics, sizeof *statics);
}
