/* Where a snapshot's sampled objects were allocated. */
#ifndef HEAPDB_ANALYSIS_BIRTHPLACES_H
#define HEAPDB_ANALYSIS_BIRTHPLACES_H

#include "analysis/heap.h"

enum { BIRTHPLACE_MAX_SITES = 3 };

/* The frame that an allocation is charged to. */
struct birthplace_site {
    char *method; /* NULL if no frame is known */
    char *file;   /* or NULL */
    int64_t line;
    bool is_users;  /* else only the framework was on the stack */
    double share;   /* of the bytes that the samples stand for, from 0 to 1 */
    size_t samples; /* that the share rests on */
};

/* Of one set of objects. It owns its text. */
struct birthplace {
    bool is_sampled; /* allocations were followed, so having no sample means something */
    size_t samples;
    int64_t bytes; /* that they stand for */
    struct birthplace_site
        sites[BIRTHPLACE_MAX_SITES]; /* the most telling first; small ones are left out */
    size_t site_count;
};

struct birthplace_sample {
    uint32_t object_id;
    uint32_t site;
    uint32_t next; /* in its set */
    int64_t time_ns, bytes;
};

/* The samples of one snapshot that a root reaches. Samples and sites are numbered from 1. */
struct birthplaces {
    bool is_sampled;
    struct birthplace_sample *samples;
    uint32_t count;
    size_t capacity;
    struct map site_keys;
    struct birthplace_site *sites;
    size_t site_capacity;
};

/* Some of the samples, linked through their `next`; so each is in one set at a time. Zeroed, it is
 * empty. */
struct sample_set {
    uint32_t first, last;
};

/* Free `birthplaces` also after a failure. */
bool birthplaces_load(const struct heap *heap, struct birthplaces *birthplaces,
                      struct error *error);
void birthplaces_free(struct birthplaces *birthplaces);

void sample_set_add(struct birthplaces *birthplaces, struct sample_set *set, uint32_t sample);
void sample_set_join(struct birthplaces *birthplaces, struct sample_set *set,
                     struct sample_set other);

/* Free `birthplace` also after a failure. */
bool birthplace_of(struct birthplaces *birthplaces, struct sample_set set,
                   struct birthplace *birthplace, struct error *error);
/* Takes a zeroed one. */
void birthplace_free(struct birthplace *birthplace);

#endif
