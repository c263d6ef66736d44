#include "dump/methods.h"

#include "agent/coreclr/types/call_classes.h"
#include "agent/coreclr/types/type_names.h"
#include "clr/precodes.h"
#include "clr/types.h"

static struct dump_method prove(const struct clr *clr, uintptr_t method)
{
    uintptr_t class = may_be_address(method) ? clr_method_class(clr, method) : 0;
    uint32_t token = class ? clr_method_token(clr, method) : 0;
    return (struct dump_method){.class = token ? class : 0, .token = token};
}

/* False if it cannot be read. It is 0 where the runtime resumes no method of the program. */
static bool read_resume_address(struct code_ranges *ranges, uintptr_t resume_info,
                                uintptr_t *address)
{
    const struct dump_process *process = ranges->runtime->process;
    const struct clr *clr = ranges->runtime->clr;
    uintptr_t place = resume_info + clr_value(clr, CLR_RESUME_ADDRESS);
    *address = 0;
    if (!resume_info || clr_read(clr, place, address, sizeof *address))
        return true;
    uintptr_t image = process->read_image_pointer ? code_ranges_image_around(ranges, place) : 0;
    *address = image ? process->read_image_pointer(process, image, place) : 0;
    return *address != 0;
}

static struct dump_method find_resumed(struct code_ranges *ranges, uintptr_t resume_info)
{
    uintptr_t address;
    bool is_read = read_resume_address(ranges, resume_info, &address);
    uintptr_t method = address ? code_ranges_method_around(ranges, address) : 0;
    struct dump_method found = prove(ranges->runtime->clr, method);
    found.is_missing = !is_read || (address && !method);
    return found;
}

static struct dump_method find_called(struct code_ranges *ranges, uintptr_t entry_point)
{
    const struct dump_process *process = ranges->runtime->process;
    const struct clr *clr = ranges->runtime->clr;
    uintptr_t method = clr_precode_method(clr, process->machine == DUMP_ARM64, entry_point);
    if (!method)
        method = code_ranges_method_starting_at(ranges, entry_point);
    struct dump_method found = prove(clr, method);
    found.is_missing = !method && dump_gap_at(process, entry_point) != GAP_NONE;
    return found;
}

struct dump_method dump_method_find(struct code_ranges *ranges, uintptr_t key)
{
    if (key & KEY_IS_METHOD)
        return prove(ranges->runtime->clr, key ^ KEY_IS_METHOD);
    if (key & KEY_IS_RESUME_INFO)
        return find_resumed(ranges, key ^ KEY_IS_RESUME_INFO);
    return find_called(ranges, key);
}

bool dump_method_add_name(struct type_source *source, struct dump_method method, struct text *name)
{
    struct class_info info;
    if (!method.class)
        return !method.is_missing;
    if (!class_info_read(source, method.class, &info))
        return true;
    if (class_declares_method(source, method.class, method.token) &&
        !type_add_method_name(source, method.class, info.module, method.token, name))
        text_cut(name, 0);
    return source_metadata(source, info.module, method.token) != NULL;
}
