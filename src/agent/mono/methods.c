#include "agent/mono/methods.h"

#include <link.h>
#include <mono/metadata/appdomain.h>
#include <mono/metadata/debug-helpers.h>
#include <mono/metadata/mono-debug.h>
#include <string.h>

#include "agent/mono/exports.h"
#include "agent/mono/names.h"

enum { NAME_CAPACITY = 2048, MODULE_CAPACITY = 256, DOMAIN_SHIFT = 48, DOMAIN_MASK = 0x3fff };

/* An instance of a generic method that runs shared code is in no domain's list of code. It may go
 * with any of them, once the program has others than the root. */
enum { ANY_DOMAIN = 1 };
static atomic_bool has_had_domains;

static uintptr_t key_of(MonoMethod *method, MonoDomain *domain)
{
    return (uintptr_t)method ^ (uintptr_t)(mono_domain_get_id(domain) & DOMAIN_MASK)
                                   << DOMAIN_SHIFT;
}

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* Only the full name tells. A token of 0 does not: dynamic methods and wrappers both have it. */
static unsigned flags_of(MonoMethod *method)
{
    char *name = mono_method_full_name(method, false);
    unsigned flags = 0;
    if (starts_with(name, "(wrapper dynamic-method)"))
        flags = METHOD_IS_DYNAMIC | METHOD_IS_COLLECTIBLE;
    else if (starts_with(name, "(wrapper "))
        flags = METHOD_IS_WRAPPER;
    mono_free(name);
    return flags;
}

static void spell_signature(struct text *text, MonoMethod *method)
{
    MonoMethodSignature *signature = mono_method_signature(method);
    if (!signature)
        return;
    text_add(text, "(");
    void *iterator = NULL;
    for (MonoType *type; (type = mono_signature_get_params(signature, &iterator));) {
        text_add(text, text->size > 1 ? ", " : "");
        names_add_type(text, type);
    }
    text_add(text, ")");
}

static uintptr_t owner_of(MonoDomain *domain)
{
    return domain == mono_get_root_domain() ? 0 : (uintptr_t)domain;
}

static uint64_t number_of(struct profile *profile, MonoMethod *method, MonoDomain *domain,
                          uintptr_t owner)
{
    uint64_t number = profile_find_method(profile, key_of(method, domain));
    if (number)
        return number;
    char name_memory[NAME_CAPACITY], signature_memory[NAME_CAPACITY],
        module_memory[MODULE_CAPACITY];
    struct text name = text_begin(name_memory, sizeof name_memory);
    struct text signature = text_begin(signature_memory, sizeof signature_memory);
    struct text module = text_begin(module_memory, sizeof module_memory);
    unsigned flags = flags_of(method);
    if (!(flags & METHOD_IS_DYNAMIC)) {
        names_add_class(&name, mono_method_get_class(method));
        text_add(&name, ".");
        names_add_module(&module, mono_class_get_image(mono_method_get_class(method)));
    }
    text_add(&name, mono_method_get_name(method));
    spell_signature(&signature, method);
    struct profile_method described = {
        .key = key_of(method, domain),
        .owner = owner,
        .flags = flags | (owner_of(domain) ? METHOD_IS_COLLECTIBLE : 0),
        .token = mono_method_get_token(method),
        .name = name.chars,
        .signature = signature.chars,
        .module = module.chars,
    };
    return profile_add_method(profile, &described);
}

static int holds_address(struct dl_phdr_info *module, size_t size, void *address)
{
    (void)size;
    for (size_t i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD &&
            (uintptr_t)address - (module->dlpi_addr + segment->p_vaddr) < segment->p_memsz)
            return true;
    }
    return false;
}

struct profile_code methods_add_for_code(struct profile *profile, const struct compiled *code)
{
    return (struct profile_code){
        .method_number = number_of(profile, code->method, code->domain, owner_of(code->domain)),
        .owner = owner_of(code->domain),
        .start = code->start,
        .size = code->size,
        .kind = dl_iterate_phdr(holds_address, (void *)code->start) ? CODE_PRECOMPILED : CODE_JIT,
    };
}

void methods_add_il_map(struct profile *profile, const struct compiled *code)
{
    if (!mono_debug_enabled() || flags_of(code->method))
        return;
    MonoDebugMethodJitInfo *info = mono_debug_find_method(code->method, code->domain);
    if (!info)
        return;
    const struct line_number *lines = (const void *)info->line_numbers;
    struct il_offset offsets[PROFILE_MAX_IL_OFFSETS];
    size_t count = 0;
    for (; count < info->num_line_numbers && count < PROFILE_MAX_IL_OFFSETS; count++)
        offsets[count] =
            (struct il_offset){lines[count].native_offset, (int32_t)lines[count].il_offset};
    if ((uintptr_t)info->code_start == code->start)
        profile_add_il_map(profile, code->start, offsets, count);
    mono_debug_free_method_jit_info(info);
}

uint64_t methods_frame(struct profile *profile, MonoMethod *method, MonoDomain *domain)
{
    uint64_t number = profile_find_method(profile, key_of(method, domain));
    if (!number)
        number = profile_find_method(profile, key_of(method, mono_get_root_domain()));
    if (number)
        return frame_of_method(number);
    /* A stack can cross domains, and a method must be forgotten with the one that it runs in. */
    MonoDomain *home = ledger_find_domain(method, domain);
    if (home)
        return frame_of_method(number_of(profile, method, home, owner_of(home)));
    uintptr_t owner = has_had_domains ? ANY_DOMAIN : 0;
    return frame_of_method(number_of(profile, method, mono_get_root_domain(), owner));
}

void methods_expect_unloads(void)
{
    has_had_domains = true;
}

void methods_unload(struct profile *profile, const struct compiled *code)
{
    profile_unload_method(profile, key_of(code->method, code->domain));
}

void methods_unload_domain(struct profile *profile, MonoDomain *domain)
{
    profile_unload_owner(profile, (uintptr_t)domain);
    profile_unload_owner(profile, ANY_DOMAIN);
}
