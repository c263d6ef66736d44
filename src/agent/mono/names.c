#include "agent/mono/names.h"

#include <mono/metadata/appdomain.h>
#include <stdlib.h>
#include <string.h>

#include "agent/digest.h"
#include "agent/mono/exports.h"

enum { MAX_DEPTH = 64 };

/* Mono's MonoGenericInst, to which a MonoGenericContext starts with a pointer. */
struct type_arguments {
    int32_t id;
    uint32_t count : 22;
    MonoType *types[];
};

struct spelling {
    struct text *text;
    unsigned depth;
    uint64_t variant;
    bool is_cut; /* something was left out */
};

static void spell_type(struct spelling *spelling, MonoType *type);

static bool has_file(MonoImage *image)
{
    const char *path = mono_image_get_filename(image);
    return !mono_image_is_dynamic(image) && path && strchr(path, '/');
}

static void spell_arguments(struct spelling *spelling, const struct type_arguments *arguments,
                            unsigned first, unsigned end)
{
    for (unsigned i = first; i < end; i++) {
        text_add(spelling->text, i == first ? "<" : ", ");
        spell_type(spelling, arguments->types[i]);
    }
    text_add(spelling->text, first < end ? ">" : "");
}

/* A nested class has the type arguments of its enclosing classes before its own, and each is shown
 * with the class that declares it. Returns how many were shown. */
static unsigned spell_nesting(struct spelling *spelling, MonoClass *klass,
                              const struct type_arguments *arguments)
{
    struct text *text = spelling->text;
    MonoClass *outer = mono_class_get_nesting_type(klass);
    unsigned shown = 0;
    spelling->is_cut |= outer && spelling->depth >= MAX_DEPTH;
    if (outer && spelling->depth < MAX_DEPTH) {
        spelling->depth++;
        shown = spell_nesting(spelling, outer, arguments);
        spelling->depth--;
        text_add(text, "+");
    } else if (*mono_class_get_namespace(klass)) {
        text_add(text, mono_class_get_namespace(klass));
        text_add(text, ".");
    }

    const char *name = mono_class_get_name(klass), *tick = strrchr(name, '`');
    size_t start = text->size;
    text_add(text, name);
    unsigned arity = 0;
    for (const char *digit = tick ? tick + 1 : ""; *digit >= '0' && *digit <= '9'; digit++)
        arity = arity * 10 + (unsigned)(*digit - '0');
    if (!arity || !arguments || arity > arguments->count - shown)
        return shown;
    if (start + (size_t)(tick - name) < text->size)
        text_cut(text, start + (size_t)(tick - name));
    spell_arguments(spelling, arguments, shown, shown + arity);
    return shown + arity;
}

static const struct type_arguments *arguments_of(MonoClass *klass)
{
    const struct type_arguments *const *context = (const void *)mono_class_get_context(klass);
    return context ? *context : NULL;
}

static void spell_class(struct spelling *spelling, MonoClass *klass)
{
    const struct type_arguments *arguments = arguments_of(klass);
    unsigned shown = spell_nesting(spelling, klass, arguments);
    if (arguments)
        spell_arguments(spelling, arguments, shown, arguments->count);
    if (!has_file(mono_class_get_image(klass)))
        spelling->variant = spelling->variant * 31 + (uintptr_t)mono_class_get_image(klass);
}

static void spell_array(struct spelling *spelling, MonoType *type)
{
    MonoClass *array = mono_class_from_mono_type(type);
    spell_type(spelling, mono_class_get_type(mono_class_get_element_class(array)));
    int rank = mono_class_get_rank(array);
    text_add(spelling->text, rank == 1 && mono_type_get_type(type) == MONO_TYPE_ARRAY ? "[*" : "[");
    for (int i = 1; i < rank; i++)
        text_add(spelling->text, ",");
    text_add(spelling->text, "]");
}

static void spell_type(struct spelling *spelling, MonoType *type)
{
    /* A full buffer also ends the work on a type whose name grows exponentially. */
    if (spelling->depth >= MAX_DEPTH || text_is_full(spelling->text)) {
        spelling->is_cut = true;
        text_add(spelling->text, "...");
        return;
    }
    spelling->depth++;
    int kind = mono_type_get_type(type);
    if (kind == MONO_TYPE_SZARRAY || kind == MONO_TYPE_ARRAY) {
        spell_array(spelling, type);
    } else if (kind == MONO_TYPE_PTR) {
        spell_type(spelling, mono_type_get_ptr_type(type));
        text_add(spelling->text, "*");
    } else if (kind == MONO_TYPE_VAR || kind == MONO_TYPE_MVAR) {
        text_add(spelling->text, mono_class_get_name(mono_class_from_mono_type(type)));
    } else {
        spell_class(spelling, mono_class_from_mono_type(type));
    }
    text_add(spelling->text, mono_type_is_byref(type) ? "&" : "");
    spelling->depth--;
}

static void mention_type(struct digest *digest, MonoType *type)
{
    digest_mention(digest, (uintptr_t)mono_class_from_mono_type(type));
}

static void describe_for_digest(struct digest *digest, void *context, uintptr_t part)
{
    MonoClass *klass = (MonoClass *)part;
    MonoType *type = mono_class_get_type(klass);
    int kind = mono_type_get_type(type);
    (void)context;
    digest_add_number(digest, (uint64_t)kind);
    if (kind == MONO_TYPE_SZARRAY || kind == MONO_TYPE_ARRAY) {
        digest_add_number(digest, (uint64_t)mono_class_get_rank(klass));
        digest_mention(digest, (uintptr_t)mono_class_get_element_class(klass));
    } else if (kind == MONO_TYPE_PTR) {
        mention_type(digest, mono_type_get_ptr_type(type));
    } else {
        const struct type_arguments *arguments = arguments_of(klass);
        digest_add_text(digest, mono_class_get_namespace(klass));
        digest_add_text(digest, mono_class_get_name(klass));
        if (mono_class_get_nesting_type(klass))
            digest_mention(digest, (uintptr_t)mono_class_get_nesting_type(klass));
        for (unsigned i = 0; arguments && i < arguments->count; i++)
            mention_type(digest, arguments->types[i]);
    }
}

uint64_t names_add_type(struct text *text, MonoType *type)
{
    struct spelling spelling = {.text = text};
    spell_type(&spelling, type);
    if (spelling.is_cut || text_is_full(text))
        digest_end_name(text, (uintptr_t)mono_class_from_mono_type(type), describe_for_digest,
                        NULL);
    return spelling.variant;
}

void names_add_class(struct text *text, MonoClass *klass)
{
    names_add_type(text, mono_class_get_type(klass));
}

void names_add_module(struct text *text, MonoImage *image)
{
    const char *name = has_file(image) ? strrchr(mono_image_get_filename(image), '/') + 1
                                       : mono_image_get_name(image);
    text_add(text, name ? name : "");
}

void names_describe(MonoVTable *vtable, struct class_description *description)
{
    MonoClass *klass = mono_vtable_class(vtable);
    MonoDomain *domain = mono_vtable_domain(vtable);
    uint64_t copy = names_add_type(&description->name, mono_class_get_type(klass));
    names_add_module(&description->module, mono_class_get_image(klass));
    bool is_root = domain == mono_get_root_domain();
    const char *domain_name = is_root ? "Default" : mono_domain_get_friendly_name(domain);
    text_add(&description->load_context, domain_name ? domain_name : "");
    description->variant = (copy + (uint64_t)mono_domain_get_id(domain)) & INT64_MAX;
    description->owner = is_root ? 0 : (uintptr_t)domain;
}
