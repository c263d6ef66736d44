#include "agent/coreclr/host/runtime_library.h"

#include <dlfcn.h>
#include <link.h>

#include "agent/coreclr/host/own_memory.h"
#include "agent/system.h"

USE_FIRST_VERSION(dladdr);
USE_FIRST_VERSION(dlclose);
USE_FIRST_VERSION(dlopen);
USE_FIRST_VERSION(dlsym);

void *runtime_library_symbol(const struct com_object *info, const char *name)
{
    Dl_info runtime;
    void *library =
        dladdr(info->methods, &runtime) ? dlopen(runtime.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    /* In a single-file app the runtime is part of the program, which cannot be opened by name. */
    if (!library)
        library = dlopen(NULL, RTLD_LAZY);
    if (!library)
        return NULL;
    void *symbol = dlsym(library, name);
    dlclose(library);
    return symbol;
}

void runtime_library_open_layout(struct clr_layout *layout, const struct com_object *info,
                                 unsigned major_version)
{
    struct own_memory memory;
    own_memory_open(&memory, layout);
    clr_layout_open(layout, &memory.clr, major_version,
                    (uintptr_t)runtime_library_symbol(info, "DotNetRuntimeContractDescriptor"));
    own_memory_close(&memory);
}

struct data_search {
    uintptr_t runtime_address;
    uintptr_t start; /* of the runtime's variables that have no initial value */
    size_t size;
};

static int find_data(struct dl_phdr_info *module, size_t size, void *context)
{
    (void)size;
    struct data_search *search = context;
    const ElfW(Phdr) *first = module->dlpi_phdr, *end = first + module->dlpi_phnum;
    bool is_runtime = false;
    for (const ElfW(Phdr) *segment = first; segment < end; segment++)
        is_runtime |=
            segment->p_type == PT_LOAD &&
            search->runtime_address - module->dlpi_addr - segment->p_vaddr < segment->p_memsz;
    for (const ElfW(Phdr) *segment = first; is_runtime && segment < end; segment++) {
        if (segment->p_type == PT_LOAD && segment->p_memsz - segment->p_filesz > search->size) {
            search->start = module->dlpi_addr + segment->p_vaddr + segment->p_filesz;
            search->size = segment->p_memsz - segment->p_filesz;
        }
    }
    return is_runtime;
}

void runtime_library_add_gc(struct clr_layout *layout, const struct com_object *info)
{
    struct data_search search = {.runtime_address = (uintptr_t)info->methods};
    struct own_memory memory;
    dl_iterate_phdr(find_data, &search);
    own_memory_open(&memory, layout);
    clr_layout_add_gc(layout, &memory.clr, search.start, search.size);
    own_memory_close(&memory);
}
