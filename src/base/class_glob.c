#include "base/class_glob.h"

#include <string.h>

#include "base/pattern.h"

bool class_glob_matches(const struct class_glob *glob, const char *class_name)
{
    if (!glob)
        return true;
    return glob->names.count ? map_find(&glob->names, class_name, strlen(class_name)) != NULL
                             : pattern_matches(glob->typed, class_name);
}

void class_glob_free(struct class_glob *glob)
{
    map_free(&glob->names);
}
