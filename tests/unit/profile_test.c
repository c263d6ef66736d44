#include <stdio.h>
#include <string.h>

#include "profile_fixture.h"
#include "store/profile_code.h"
#include "wire/varint.h"

enum { LOADED, LISTED };

static void an_address_means_the_method_of_its_time(void)
{
    struct player player = player_begin(scratch_path("reuse.heapdb"));
    play_method(&player, 1, 7, 0, METHOD_IS_DYNAMIC);
    PLAY(&player, WIRE_CODE, 100, 1, 0, 0x1000, 0x40, CODE_JIT, LOADED);
    PLAY(&player, WIRE_IL_MAP, 0x1000, 0, zigzag_encode(-2), 4, zigzag_encode(0));
    PLAY(&player, WIRE_UNLOAD, 200, 7);
    play_method(&player, 2, 7, 0, METHOD_IS_DYNAMIC);
    PLAY(&player, WIRE_CODE, 300, 2, 0, 0x1000, 0x20, CODE_JIT, LOADED);
    PLAY(&player, WIRE_CODE, 301, 2, 0, 0x1000, 0x20, CODE_JIT, LOADED);
    PLAY(&player, WIRE_CODE_LEFT, 400);
    play_flush(&player);
    ASSERT_ROWS(player.store,
                "SELECT method_at(1, 0x1010, column1) FROM (VALUES (99), (100), (199), (200),"
                " (300), (399), (400), (NULL))",
                "-;M1;M1;-;M2;M2;-;-;");
    ASSERT_ROWS(player.store,
                "SELECT method_at(1, '0x103f', 150), method_at(1, 0x1040, 150),"
                " method_at(1, 0x1030, 350), method_at(1, -1, 150), method_at(2, 0x1010, 150)",
                "M1|-|-|-|-;");
    ASSERT_ROWS(player.store, "SELECT loaded_ns, unloaded_ns, il_map FROM code_ranges",
                "100|200|[[0,-2],[4,0]];300|-|-;");
    player_end(&player);
}

struct life {
    int64_t start, size, from_ns, until_ns;
};

static int64_t naive_find(const struct life *lives, size_t count, int64_t address, int64_t time_ns)
{
    for (size_t i = 0; i < count; i++)
        if (address >= lives[i].start && address < lives[i].start + lives[i].size &&
            time_ns >= lives[i].from_ns && time_ns < lives[i].until_ns)
            return (int64_t)i + 1;
    return QUERY_NULL;
}

static void random_lifetimes_resolve_as_a_plain_search_does(void)
{
    enum { COUNT = 1500, SPACE = 4000, FIRST = 0x10000 };
    static struct life lives[COUNT];
    struct player player = player_begin(scratch_path("random.heapdb"));
    uint64_t seed = 5;
    int64_t now = 100;
    for (size_t i = 0; i < COUNT; i++) {
        struct life life = {.start = FIRST + (int64_t)(seeded_random(&seed) % (SPACE / 16)) * 16,
                            .size = 1 + (int64_t)(seeded_random(&seed) % 200),
                            .until_ns = INT64_MAX};
        for (size_t old = 0; old < i; old++) {
            bool overlaps = lives[old].start < life.start + life.size &&
                            life.start < lives[old].start + lives[old].size;
            if (lives[old].until_ns == INT64_MAX && (overlaps || seeded_random(&seed) % 40 == 0)) {
                lives[old].until_ns = ++now;
                PLAY(&player, WIRE_UNLOAD, (uint64_t)now, old + 1);
            }
        }
        life.from_ns = ++now;
        lives[i] = life;
        play_method(&player, i + 1, i + 1, 0, METHOD_IS_DYNAMIC);
        PLAY(&player, WIRE_CODE, (uint64_t)now, i + 1, 0, (uint64_t)life.start, (uint64_t)life.size,
             CODE_JIT, LOADED);
    }
    play_flush(&player);
    int named = 0;
    for (int i = 0; i < 5000; i++) {
        int64_t address = FIRST - 8 + (int64_t)(seeded_random(&seed) % (SPACE + 300));
        int64_t time_ns = (int64_t)(seeded_random(&seed) % (uint64_t)(now + 10));
        struct code_match match;
        MUST(code_map_find(player.store, 1, address, time_ns, &match, &fixture_error));
        REQUIRE(match.method_id == naive_find(lives, COUNT, address, time_ns));
        named += match.method_id != QUERY_NULL;
    }
    CU_ASSERT(named > 500 && named < 4500);
    player_end(&player);
}

static void a_late_list_names_earlier_samples_and_no_later_ones(void)
{
    struct player player = player_begin(scratch_path("late.heapdb"));
    PLAY(&player, WIRE_ALLOCATIONS, 50, 1, 1, 24, 1, frame_of_address(0x1010));
    play_flush(&player);
    ASSERT_ROWS(player.store, "SELECT method, count FROM allocations", "-|1;");
    play_method(&player, 1, 7, 9, METHOD_IS_COLLECTIBLE);
    PLAY(&player, WIRE_CODE, 100, 1, 0, 0x1000, 0x40, CODE_JIT, LISTED);
    PLAY(&player, WIRE_UNLOAD, 101, 9);
    PLAY(&player, WIRE_ALLOCATIONS, 60, 1, 2, 48, 1, frame_of_address(0x1010));
    PLAY(&player, WIRE_ALLOCATIONS, 150, 1, 10, 240, 1, frame_of_address(0x1010));
    play_flush(&player);
    ASSERT_ROWS(player.store, "SELECT method, count FROM allocations", "-|10;M1|3;");
    /* A list that was taken before the unload, and one taken before the next load. */
    play_method(&player, 2, 7, 9, METHOD_IS_COLLECTIBLE);
    PLAY(&player, WIRE_CODE, 200, 2, 0, 0x1008, 0x40, CODE_JIT, LISTED);
    play_method(&player, 3, 8, 0, METHOD_IS_DYNAMIC);
    PLAY(&player, WIRE_CODE, 300, 3, 0, 0x2000, 0x40, CODE_JIT, LOADED);
    PLAY(&player, WIRE_CODE, 400, 2, 0, 0x2020, 0x40, CODE_JIT, LISTED);
    play_flush(&player);
    ASSERT_ROWS(player.store, "SELECT method, count FROM allocations", "-|10;M1|3;");
    ASSERT_ROWS(player.store, "SELECT loaded_ns, known_from_ns, known_until_ns FROM code_ranges",
                "-|10|101;300|300|-;");
    player_end(&player);
}

static void after_lost_events_only_lasting_code_keeps_its_name(void)
{
    struct player player = player_begin(scratch_path("lost.heapdb"));
    play_method(&player, 1, 7, 0, METHOD_IS_DYNAMIC);
    PLAY(&player, WIRE_CODE, 100, 1, 0, 0x1000, 0x40, CODE_JIT, LOADED);
    play_method(&player, 2, 8, 0, 0);
    PLAY(&player, WIRE_CODE, 100, 2, 0, 0x2000, 0x40, CODE_JIT, LOADED);
    PLAY(&player, WIRE_LOST, 200, 3, 72, 2);
    PLAY(&player, WIRE_LOST, 210, 1, 24, 0);
    play_flush(&player);
    ASSERT_ROWS(player.store,
                "SELECT method_at(1, 0x1000, 150), method_at(1, 0x1000, 250),"
                " method_at(1, 0x2000, 250)",
                "M1|-|M2;");
    ASSERT_ROWS(player.store, "SELECT cause, count, bytes, code_events FROM profile_losses",
                "overflow|4|96|2;");
    player_end(&player);
}

static void an_allocation_is_charged_past_wrappers_but_not_past_the_unknown(void)
{
    struct player player = player_begin(scratch_path("wrappers.heapdb"));
    play_method(&player, 1, 7, 0, METHOD_IS_WRAPPER);
    play_method(&player, 2, 8, 0, 0);
    uint64_t wrapper = frame_of_method(1), caller = frame_of_method(2);
    PLAY(&player, WIRE_ALLOCATIONS, 50, 1, 5000000000, 120000000000, 2, wrapper, caller);
    PLAY(&player, WIRE_ALLOCATIONS, 50, 1, 1, 24, 1, caller);
    PLAY(&player, WIRE_ALLOCATIONS, 50, 2, 7, 70, 3, wrapper, frame_of_method(0), caller);
    PLAY(&player, WIRE_ALLOCATIONS, 50, 99, 1, 10, 0);
    play_flush(&player);
    ASSERT_ROWS(player.store, "SELECT class, method, count, bytes, is_estimate FROM allocations",
                "-|-|1|10|0;Class1|M2|5000000001|120000000024|0;Class2|-|7|70|0;");
    player_end(&player);
}

static void random_bytes_are_stored_or_refused_as_malformed(void)
{
    struct player player = player_begin(scratch_path("noise.heapdb"));
    PLAY(&player, WIRE_LOST, 0, 0, 0, 0);
    play_flush(&player);
    uint64_t seed = 9;
    int refused = 0;
    for (int round = 0; round < 3000; round++) {
        uint8_t payload[40];
        size_t size = 1 + seeded_random(&seed) % sizeof payload;
        for (size_t i = 0; i < size; i++)
            payload[i] = (uint8_t)(seeded_random(&seed) % (round % 2 ? 4 : 256));
        uint32_t type = WIRE_FIRST_PROFILE_MESSAGE + (uint32_t)(seeded_random(&seed) % 10);
        MUST(profile_sink_accept(player.sink, type, payload, size, NULL, 0, &fixture_error));
        struct error error;
        if (!profile_sink_flush(player.sink, &error)) {
            REQUIRE(strstr(error.message, "malformed"));
            refused++;
        }
    }
    CU_ASSERT(refused > 300 && refused < 2700);
    player_end(&player);
}

CU_TestInfo profile_tests[] = {
    {"an address means the method of its time", an_address_means_the_method_of_its_time},
    {"random lifetimes resolve as a plain search does",
     random_lifetimes_resolve_as_a_plain_search_does},
    {"a late list names earlier samples and no later ones",
     a_late_list_names_earlier_samples_and_no_later_ones},
    {"after lost events only lasting code keeps its name",
     after_lost_events_only_lasting_code_keeps_its_name},
    {"an allocation is charged past wrappers but not past the unknown",
     an_allocation_is_charged_past_wrappers_but_not_past_the_unknown},
    {"random bytes are stored or refused as malformed",
     random_bytes_are_stored_or_refused_as_malformed},
    CU_TEST_INFO_NULL,
};
