/* Plays an agent's part towards a profile sink. Times count from the recording's start. */
#ifndef HEAPDB_TESTS_PROFILE_FIXTURE_H
#define HEAPDB_TESTS_PROFILE_FIXTURE_H

#include "record/profile_sink.h"
#include "store_fixture.h"
#include "wire/profile.h"

struct player {
    struct store *store;
    int64_t recording_id;
    struct profile_sink *sink;
};

/* Follows code from time 10 on. */
struct player player_begin(const char *path);
void player_end(struct player *player);

void play_numbers(struct player *player, uint32_t type, const uint64_t *numbers, size_t count);
#define PLAY(player, type, ...)                                                                    \
    play_numbers(player, type, (const uint64_t[]){__VA_ARGS__},                                    \
                 sizeof((const uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t))

/* Its name is "M" and its number. */
void play_method(struct player *player, uint64_t number, uint64_t key, uint64_t owner,
                 unsigned flags);
void play_flush(struct player *player);

#endif
