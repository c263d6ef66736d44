#include "formats/gcdump_names.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/array.h"

/* The first of each kind is dotnet-gcdump's; the others are from versions of PerfView. */
static const struct {
    const char *name;
    enum root_kind kind;
} groups[] = {
    {"[static vars]", ROOT_STATIC},
    {"[thread static vars]", ROOT_THREAD_STATIC},
    {"[strong Handles]", ROOT_STRONG},
    {"[StrongHandle]", ROOT_STRONG},
    {"[pinning Handles]", ROOT_PINNED},
    {"[Pinned handles]", ROOT_PINNED},
    {"[PinnedHandle]", ROOT_PINNED},
    {"[AsyncPinnedHandle]", ROOT_PINNED},
    {"[finalizer Handles]", ROOT_FINALIZER_QUEUE},
    {"[FinalizerQueue]", ROOT_FINALIZER_QUEUE},
    {"[local vars]", ROOT_STACK},
    {"[Pinned local vars]", ROOT_STACK},
    {"[Stack]", ROOT_STACK},
    {"[other roots]", ROOT_OTHER},
    {"[other Handles]", ROOT_OTHER},
};

bool gcdump_group_kind(const char *group, enum root_kind *kind)
{
    for (size_t i = 0; i < COUNT_OF(groups); i++) {
        if (strcasecmp(group, groups[i].name) == 0) {
            *kind = groups[i].kind;
            return true;
        }
    }
    return false;
}

const char *gcdump_group_name(enum root_kind kind)
{
    size_t i = 0;
    while (i + 1 < COUNT_OF(groups) && groups[i].kind != kind)
        i++;
    return groups[i].name;
}

/* A band reads " (Bytes > 10K)", " (NoPtrs,ElemSize=4)" or " (Bytes > 1K,Ptrs,ElemSize=8)". */
static const char *end_before_band(const char *name)
{
    static const char *const openings[] = {"(Bytes > ", "(Ptrs,", "(NoPtrs,"};
    const char *end = name + strlen(name), *band = strrchr(name, '(');
    if (!band || band == name || band[-1] != ' ' || end[-1] != ')')
        return end;
    for (size_t i = 0; i < COUNT_OF(openings); i++)
        if (strncmp(band, openings[i], strlen(openings[i])) == 0)
            return band - 1;
    return end;
}

char *gcdump_class_name(const char *type_name)
{
    const char *end = end_before_band(type_name);
    char *name = malloc((size_t)(end - type_name) * 2 + 1), *out = name;
    if (!name)
        return NULL;
    /* dotnet-gcdump turns all brackets into angles, and then every "<>" into "[]". */
    bool is_in_angles = false;
    for (const char *at = type_name; at < end;) {
        size_t commas = *at == '<' || *at == '[' ? strspn(at + 1, ",") : 0;
        if (commas && (at[commas + 1] == '>' || at[commas + 1] == ']')) {
            *out++ = '[';
            out = mempcpy(out, at + 1, commas);
            *out++ = ']';
            at += commas + 2;
        } else if (at[0] == '[' && at[1] == ']' && at[2] >= 'a' && at[2] <= 'z') {
            out = mempcpy(out, "<>", 2);
            at += 2;
        } else {
            is_in_angles |= *at == '<';
            *out++ = *at++;
            if (is_in_angles && at[-1] == ',' && *at != ' ')
                *out++ = ' ';
        }
    }
    *out = '\0';
    return name;
}

const char *gcdump_module_name(const char *path)
{
    const char *name = path;
    for (const char *at = path; at && *at; at++)
        if (*at == '/' || *at == '\\')
            name = at + 1;
    return name && *name ? name : NULL;
}
