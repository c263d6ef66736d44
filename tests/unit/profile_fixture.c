#include "profile_fixture.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/array.h"

#include "wire/varint.h"

bool method_at_register(struct store *store, struct error *error);

struct player player_begin(const char *path)
{
    struct player player;
    player.store = fixture_record(path, &player.recording_id);
    MUST(method_at_register(player.store, &fixture_error));
    MUST(profile_sink_open(player.store, player.recording_id, 0,
                           FOLLOW_ALLOC_EXACT | FOLLOW_RUNDOWN_START, &player.sink,
                           &fixture_error));
    PLAY(&player, WIRE_CODE_FOLLOWED, 10);
    return player;
}

void player_end(struct player *player)
{
    MUST(profile_sink_close(player->sink, &fixture_error));
    fixture_close(player->store);
}

void play_numbers(struct player *player, uint32_t type, const uint64_t *numbers, size_t count)
{
    static const uint32_t class_ids[] = {0, 1, 2, 3};
    uint8_t payload[64 * VARINT_MAX_SIZE], *at = payload;
    for (size_t i = 0; i < count; i++)
        at = varint_put(at, numbers[i]);
    MUST(profile_sink_accept(player->sink, type, payload, (size_t)(at - payload), class_ids,
                             COUNT_OF(class_ids), &fixture_error));
}

void play_method(struct player *player, uint64_t number, uint64_t key, uint64_t owner,
                 unsigned flags)
{
    char name[24];
    size_t size = (size_t)snprintf(name, sizeof name, "M%" PRIu64, number);
    /* ASCII letters are their own varints, and zeros are the empty signature and module. */
    uint64_t numbers[40] = {number, key, owner, flags, 0, size};
    for (size_t i = 0; i < size; i++)
        numbers[6 + i] = (uint64_t)name[i];
    play_numbers(player, WIRE_METHOD, numbers, 6 + size + 2);
}

void play_flush(struct player *player)
{
    MUST(profile_sink_flush(player->sink, &fixture_error));
}
