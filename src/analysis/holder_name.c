#include "analysis/holder_name.h"

#include <stdio.h>
#include <string.h>

struct label holder_name_text(const struct holder_name *name)
{
    const char *class = name->class.text, *member = name->member.text;
    struct label label = name->member;
    if (name->form == NAME_FIELD || name->form == NAME_TARGET)
        snprintf(label.text, sizeof label.text, "%.700s%s%.300s", class,
                 name->form == NAME_FIELD ? "." : " -> ", member);
    else if (name->form == NAME_ROOT && *class)
        snprintf(label.text, sizeof label.text, "%.300s to %.700s", member, class);
    else if (name->form == NAME_INSTANCES)
        snprintf(label.text, sizeof label.text, "instances of %.1000s", class);
    return label;
}

struct label holder_name_field(const struct holder_name *name)
{
    struct label label = name->form == NAME_FIELD ? holder_name_text(name) : (struct label){""};
    static const char kind[] = "static ";
    const char *start = name->form == NAME_STATIC ? strstr(name->member.text, kind) : NULL;
    if (start)
        snprintf(label.text, sizeof label.text, "%s", start + strlen(kind));
    return label;
}

int root_method_size(const struct root *root)
{
    if (root->kind != ROOT_STACK || !root->name ||
        strncmp(root->name, "thread ", strlen("thread ")) == 0)
        return 0;
    const char *thread = strstr(root->name, " on thread ");
    return (int)(thread ? (size_t)(thread - root->name) : strlen(root->name));
}
