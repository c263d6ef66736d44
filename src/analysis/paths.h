/* Why some objects are alive: their paths, merged by shape. */
#ifndef HEAPDB_ANALYSIS_PATHS_H
#define HEAPDB_ANALYSIS_PATHS_H

#include "analysis/birthplaces.h"
#include "analysis/path.h"
#include "base/class_glob.h"

struct path_group {
    struct path path;          /* of the member that lies deepest */
    uint64_t count, bytes;     /* of the members themselves; 0 in a further path */
    struct sample_set samples; /* among them */
};

struct path_groups {
    struct path_group *groups;
    size_t count, capacity;
    size_t left_out;                         /* groups beyond `top` */
    uint64_t left_out_count, left_out_bytes; /* of their members */
    struct birthplaces birthplaces;          /* empty for further paths */
    uint64_t *shown_roots; /* likewise; by root index, a bit if it starts a target's path */
};

/* Sets a bit, in a new array from `bits_new`, for each object whose class matches. */
bool paths_select_class(const struct heap *heap, const struct class_glob *glob, uint64_t *targets,
                        uint64_t *count, struct error *error);

/* Puts each target in one group: those with a root first, then by bytes. Needs HEAP_OBJECTS. */
bool paths_find(const struct heap *heap, const uint64_t *targets, size_t top,
                struct path_groups *groups, struct error *error);
/* The same without counting the items of collections. It goes on past `top` until the paths have
 * `spare_hops` objects on them. */
bool paths_trace(const struct heap *heap, const uint64_t *targets, size_t top, size_t spare_hops,
                 struct path_groups *groups, struct error *error);
/* The shortest path to any target from each root that reaches one, yet starts none of the paths
 * that were `found` for these targets: by kind of root, then the shortest first. */
bool paths_find_further(const struct heap *heap, const uint64_t *targets,
                        const struct path_groups *found, size_t top, struct path_groups *groups,
                        struct error *error);
void path_groups_free(struct path_groups *groups);

/* Gets the groups of all classes of one name, and may change them. Sets `*is_enough` to stop. */
typedef bool class_paths_visitor(void *context, const char *class, struct path_groups *groups,
                                 bool *is_enough, struct error *error);

/* What `paths_trace` gives for each class, the one with the most bytes first, from one pass over
 * the heap. It leaves classes out where very long or very many paths would take minutes. */
bool paths_trace_each_class(const struct heap *heap, size_t top, size_t spare_hops,
                            class_paths_visitor *visit, void *context, size_t *class_count,
                            struct error *error);

#endif
