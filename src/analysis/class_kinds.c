#include "analysis/class_kinds.h"

#include <string.h>

#include "base/array.h"

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

bool class_is_array(const char *class)
{
    return *class && class[strlen(class) - 1] == ']';
}

bool name_is_framework(const char *name)
{
    static const char *const starts[] = {"System.",  "Microsoft.",  "Mono.",    "Internal.",
                                         "mscorlib", "netstandard", "Interop+", "Interop."};
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (starts_with(name, starts[i]))
            return true;
    return false;
}

static bool is_of_core_library(const struct class_name *class)
{
    if (class->module)
        return starts_with(class->module, "System.Private.CoreLib") ||
               starts_with(class->module, "mscorlib");
    const char *rest = starts_with(class->name, "System.") ? class->name + strlen("System.") : NULL;
    return rest && rest[strcspn(rest, ".<")] != '.';
}

/* The compiler's names start with "<", which no other can. Type arguments do not count. */
static bool is_generated(const char *name)
{
    int depth = 0;
    for (const char *at = name; *at; at++) {
        if (*at == '<' && depth == 0 && (at == name || at[-1] == '+' || at[-1] == '.'))
            return true;
        depth += (*at == '<') - (*at == '>');
    }
    return false;
}

/* A suspended async method lives in a box of the core library's, which is named after it. A .gcdump
 * leaves out the box's outer class, and puts that one's type argument before the method. */
static bool is_box_of_user_method(const char *name)
{
    static const char box[] = "StateMachineBox<";
    const char *found = strstr(name, box), *method = found ? strstr(found, "+<") : NULL;
    if (!method || !starts_with(name, "AsyncStateMachineBox<"))
        return found && !name_is_framework(found + strlen(box)) &&
               starts_with(name, "System.Runtime.CompilerServices.");
    for (int depth = 0; method > found + strlen(box) && (depth || method[-1] != ' '); method--)
        depth += (method[-1] == '>') - (method[-1] == '<');
    return !name_is_framework(method);
}

/* A .gcdump gives a nested class, such as a dictionary's Node<K, V>, no namespace. */
static bool is_of_system_collections(const struct class_name *class)
{
    const char *name = class->name;
    bool is_nested = *name != '<' && name[strcspn(name, ".<")] != '.';
    return starts_with(name, "System.Collections.") ||
           (is_nested && class->module && starts_with(class->module, "System.Collections"));
}

bool class_is_delegate(const struct class_layout *layout)
{
    /* Since .NET 11. A program's class may well have one of the two names. */
    if (layout && layout->field_count >= 2 &&
        strcmp(layout->fields[0].name, "_helperObject") == 0 &&
        strcmp(layout->fields[1].name, "_target") == 0)
        return true;
    for (size_t i = 0; layout && i < layout->field_count; i++)
        if (strcmp(layout->fields[i].name, "_invocationList") == 0 ||
            strcmp(layout->fields[i].name, "original_method_info") == 0)
            return true;
    return false;
}

/* Libraries have collections of their own, and call them so: "SynchronizedList<T>". */
static bool is_named_as_collection(const char *name)
{
    static const char *const ends[] = {"Array", "Bag",   "Collection", "Dictionary",
                                       "List",  "Queue", "Set",        "Stack"};
    size_t size = strcspn(name, "<");
    for (size_t i = 0; name[size] && i < COUNT_OF(ends); i++)
        if (size >= strlen(ends[i]) && starts_with(name + size - strlen(ends[i]), ends[i]))
            return true;
    return false;
}

static bool share_first_word(const char *module, const char *program)
{
    size_t size = strcspn(program, ".");
    return strcspn(module, ".") == size && strncmp(module, program, size) == 0;
}

enum class_kind code_kind_of(const char *method, const char *module, const char *program)
{
    if (name_is_framework(module ? module : method))
        return CLASS_FRAMEWORK;
    return !program || !module || share_first_word(module, program) ? CLASS_OWN : CLASS_THIRD_PARTY;
}

enum class_kind class_kind_of(const struct class_name *class, const struct class_layout *layout,
                              const char *program)
{
    const char *name = class->name;
    if (class_is_array(name) || is_of_system_collections(class))
        return CLASS_CONTAINER;
    if (is_box_of_user_method(name))
        return CLASS_GENERATED;
    if (is_of_core_library(class) || starts_with(name, "System.Threading.") ||
        class_is_delegate(layout))
        return CLASS_PLUMBING;
    enum class_kind kind = code_kind_of(name, class->module, program);
    if (is_generated(name))
        return kind == CLASS_FRAMEWORK ? CLASS_PLUMBING : CLASS_GENERATED;
    return kind != CLASS_OWN && is_named_as_collection(name) ? CLASS_CONTAINER : kind;
}
