/* The code map: which method an address meant at a time. Keys, owners and method numbers are those
 * of wire/profile.h; times count from the recording's start. */
#ifndef HEAPDB_STORE_PROFILE_CODE_H
#define HEAPDB_STORE_PROFILE_CODE_H

#include "store/profile_query.h"
#include "wire/profile.h"

struct code_match {
    int64_t method_id;         /* QUERY_NULL when it cannot be known */
    int64_t from_ns, until_ns; /* when the same answer holds; the end is not included */
};

bool code_map_find(struct store *store, int64_t recording_id, int64_t address, int64_t time_ns,
                   struct code_match *match, struct error *error);

/* Writes one recording's map. A store has one at a time. */
struct code_map {
    struct store *store;
    int64_t recording_id;
    int64_t followed_ns;  /* since when no event is missing; QUERY_NULL if there is no such time */
    int64_t longest_dead; /* the size of the largest range that has ended */
};

struct code_method {
    int64_t number, key, owner;
    unsigned flags;
    int64_t token;
    struct sql_value name, signature, module; /* blobs of UTF-8, which may be empty */
};

struct code_range {
    int64_t time_ns, method_number, owner, start, size;
    enum code_kind kind;
    bool is_listed; /* found by a rundown, and not seen loading */
};

bool code_map_begin(struct code_map *map, struct store *store, int64_t recording_id,
                    struct error *error);
bool code_map_add_method(struct code_map *map, const struct code_method *method,
                         struct error *error);
/* Also names the frames that were stored before their code was listed. */
bool code_map_add_range(struct code_map *map, const struct code_range *range, struct error *error);
bool code_map_set_il_map(struct code_map *map, int64_t start, const char *json,
                         struct error *error);
bool code_map_unload(struct code_map *map, int64_t key_or_owner, int64_t time_ns,
                     struct error *error);
/* Unloads may go unseen from this time on, so code that can be unloaded stops having a name. */
bool code_map_lose_track(struct code_map *map, int64_t time_ns, struct error *error);

/* `*method_id` is QUERY_NULL for a number that was never given. */
bool code_map_method_id(struct code_map *map, int64_t number, int64_t *method_id,
                        struct error *error);
/* Forgets the numbers of the methods that were unloaded before this time. */
bool code_map_forget(struct code_map *map, int64_t time_ns, struct error *error);

#endif
