#include "analysis/collection_parts.h"

#include <string.h>
#include <strings.h>

#include "analysis/class_kinds.h"
#include "base/array.h"

const char *collection_role_of(const char *field)
{
    static const char *const roles[] = {"key", "value", "item"};
    const char *name = field ? field : "";
    if (strncmp(name, "[", 1) == 0)
        name += strcspn(name, ".");
    name += strspn(name, "._");
    name += strncmp(name, "m_", 2) == 0 ? 2 : 0;
    for (size_t i = 0; i < COUNT_OF(roles); i++) {
        size_t size = strcspn(name, ".");
        /* Hashtable calls it "val". */
        if ((size == 3 || size == strlen(roles[i])) && strncasecmp(name, roles[i], size) == 0)
            return roles[i];
    }
    return NULL;
}

static bool is_type_argument(const char *class, const char *generic)
{
    const char *found = generic;
    while (*found && (found = strstr(found + 1, class)))
        if (strchr("< ", found[-1]) && strspn(found + strlen(class), ",>"))
            return true;
    return false;
}

/* A node, table or segment, as opposed to a collection that someone would declare. A .gcdump
 * gives a nested class neither its outer class nor a namespace. */
static bool is_part(const char *class)
{
    size_t size = strcspn(class, "<");
    const char *arguments_end = strrchr(class, '>');
    return (arguments_end && arguments_end[1] == '+') || memchr(class, '+', size) ||
           !memchr(class, '.', size) || memmem(class, size, "Node", strlen("Node")) ||
           memmem(class, size, "Segment", strlen("Segment"));
}

bool collection_has_part(const char *collection, const char *holder, const char *field,
                         const char *class)
{
    if (class_is_array(collection) || collection_role_of(field) ||
        is_type_argument(class, collection))
        return false;
    if (class_is_array(class))
        return !class_is_array(holder);
    /* One collection may wrap another, but none keeps its items in its own fields. */
    return is_part(class) || (!class_is_array(holder) && ((field && *field) || !is_part(holder)));
}

bool delegate_has_list(const char *delegate, const char *field, const char *class)
{
    if (field && *field)
        return class_is_array(class) &&
               (strcmp(field, "_invocationList") == 0 || strcmp(field, "_helperObject") == 0 ||
                strcmp(field, "delegates") == 0);
    return strcmp(class, "System.Object[]") == 0 &&
           (strstr(delegate, "EventHandler") || strstr(delegate, "System.Action") == delegate ||
            strstr(delegate, "System.Func<") == delegate);
}
