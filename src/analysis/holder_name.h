/* What a holder is called. It keeps its parts, as people get a plainer form than CSV and JSON. */
#ifndef HEAPDB_ANALYSIS_HOLDER_NAME_H
#define HEAPDB_ANALYSIS_HOLDER_NAME_H

#include "analysis/heap.h"

enum holder_form {
    NAME_NONE,
    NAME_FIELD,     /* `member` is a field of `class` */
    NAME_STATIC,    /* `member` is as `root_label` gives it */
    NAME_ROOT,      /* likewise; `class` is what a handle points at, or empty */
    NAME_TARGET,    /* a field of `class` whose name is not known points at the class `member` */
    NAME_INSTANCES, /* the objects of `class` themselves */
};

struct holder_name {
    enum holder_form form;
    struct label class, member;
};

/* "Shop.History.Orders", "static Shop.Cache.Entries", "stack Shop.Program.Main". */
struct label holder_name_text(const struct holder_name *name);
/* "Shop.History.Orders", "Shop.Cache.Entries"; empty where no field is known. */
struct label holder_name_field(const struct holder_name *name);

/* How much of a stack root's name is its method, as in "METHOD on thread 12"; 0 if none is. */
int root_method_size(const struct root *root);

#endif
