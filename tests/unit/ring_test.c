#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "profile_fixture.h"
#include "store/ring.h"

enum { LIMIT = 600 << 10 };

static bool trim(struct player *player, int64_t limit)
{
    bool fits;
    MUST(ring_trim(player->store, player->recording_id, limit, &fits, &fixture_error));
    return fits;
}

static int64_t file_size(const char *path)
{
    struct stat status;
    REQUIRE(stat(path, &status) == 0);
    return status.st_size;
}

/* With an image that no other snapshot has. */
static void add_memory(struct snapshot_writer *writer, int64_t time_ns)
{
    struct process_memory memory = process_memory_blank();
    char path[32];
    snprintf(path, sizeof path, "/plugins/%lld.dll", (long long)time_ns);
    memory.parts[MEMORY_OTHER] = time_ns;
    MUST(process_memory_add_image(&memory, path, 4096, &fixture_error));
    MUST(snapshot_writer_add_memory(writer, &memory, &fixture_error));
    process_memory_clear(&memory);
}

static void add_snapshot(struct player *player, const char *trigger, int64_t time_ns,
                         uint32_t objects)
{
    struct snapshot_writer *writer;
    MUST(snapshot_writer_begin(player->store, player->recording_id, &writer, &fixture_error));
    struct object object = {.address = 0x1000, .class_id = 1};
    uint64_t seed = (uint64_t)time_ns;
    for (uint32_t i = 0; i < objects; i++) {
        object.address += object.size;
        object.size = 24 + seeded_random(&seed) % 4096 * 8;
        MUST(snapshot_writer_add_object(writer, &object, &fixture_error));
    }
    add_memory(writer, time_ns);
    struct snapshot snapshot = snapshot_blank();
    snapshot.time_ns = time_ns;
    snapshot.is_full = true;
    snprintf(snapshot.trigger, sizeof snapshot.trigger, "%s", trigger);
    const struct class_stat stats[] = {{1, time_ns, 24 * time_ns, UNMEASURED, UNMEASURED},
                                       {2, 7, 70, UNMEASURED, UNMEASURED}};
    MUST(snapshot_writer_commit(writer, &snapshot, stats, 2, &fixture_error));
}

/* Method N lives from time 10 N, at the address of all the others, and allocates N bytes. */
static void churn_one_method(struct player *player, uint64_t number)
{
    play_method(player, number, 7, 0, METHOD_IS_DYNAMIC);
    PLAY(player, WIRE_CODE, number * 10, number, 0, 0x1000, 0x40, CODE_JIT, 0);
    PLAY(player, WIRE_UNLOAD, number * 10 + 8, 7);
    PLAY(player, WIRE_ALLOCATIONS, number * 10 + 4, 1, 1, number, 2, frame_of_address(0x1010),
         frame_of_address(0x9010));
}

static void an_endless_recording_stays_small_and_keeps_the_names_it_needs(void)
{
    char path[512];
    snprintf(path, sizeof path, "%s", scratch_path("endless.heapdb"));
    struct player player = player_begin(path);
    MUST(recording_add_checkpoint(player.store, 1, "RuntimeInit", -5, &fixture_error));
    play_method(&player, 1, 1, 0, 0);
    PLAY(&player, WIRE_CODE, 11, 1, 0, 0x9000, 0x40, CODE_JIT, 1);
    play_method(&player, 2, 2, 0, METHOD_IS_DYNAMIC);
    PLAY(&player, WIRE_CODE, 11, 2, 0, 0x8000, 0x40, CODE_JIT, 1);
    PLAY(&player, WIRE_UNLOAD, 12, 2);
    for (uint64_t number = 3; number <= 8000; number++) {
        churn_one_method(&player, number);
        if (number % 200 == 0) {
            play_flush(&player);
            add_snapshot(&player, number == 400 ? "memory" : "interval", (int64_t)number * 10,
                         3000);
            CU_ASSERT(trim(&player, LIMIT));
            CU_ASSERT(file_size(path) <= LIMIT);
        }
    }
    struct store *store = player.store;
    ASSERT_ROWS(store,
                "SELECT min(bytes) > 4000, count(*) > 300, max(bytes) FROM allocation_samples",
                "1|1|8000;");
    ASSERT_ROWS(store, "SELECT count(*) FROM allocations WHERE method IS NOT 'M' || bytes", "0;");
    ASSERT_ROWS(store,
                "SELECT count + (SELECT sum(count) FROM allocation_samples) FROM profile_losses",
                "7998;");
    ASSERT_ROWS(store,
                "SELECT method_at(1, 0x9000, 50), method_at(1, 0x8000, 11),"
                " method_at(1, 0x1000, 54), method_at(1, 0x1000, 79994)",
                "M1|M2|-|M7999;");
    ASSERT_ROWS(store,
                "SELECT trigger, time_ns FROM snapshots WHERE time_ns NOT BETWEEN 40000 AND 79999",
                "memory|4000;interval|80000;");
    ASSERT_ROWS(store,
                "SELECT (SELECT count(*) FROM image_paths) - count(*),"
                " (SELECT count(*) FROM memory) - count(*) FROM snapshots",
                "0|0;");
    ASSERT_ROWS(store,
                "SELECT count(*) FROM class_stats JOIN snapshots USING (snapshot_id)"
                " WHERE live_count <> iif(class_id = 1, time_ns, 7)",
                "0;");
    ASSERT_ROWS(store, "SELECT name FROM checkpoints", "RuntimeInit;");
    player_end(&player);
    CU_ASSERT(file_size(path) <= LIMIT);
}

static void snapshots_at_a_memory_threshold_go_last(void)
{
    struct player player = player_begin(scratch_path("memory.heapdb"));
    add_snapshot(&player, "memory", 1, 100000);
    add_snapshot(&player, "interval", 2, 100000);
    add_snapshot(&player, "memory", 3, 100000);
    add_snapshot(&player, "interval", 4, 100000);
    static const char *const left[] = {"1;3;4;", "1;3;", "3;", ""};
    for (size_t i = 0; i < 4; i++) {
        int64_t size =
            strtoll(fixture_rows(player.store, "SELECT page_count * page_size"
                                               " FROM pragma_page_count, pragma_page_size"),
                    NULL, 10);
        CU_ASSERT(trim(&player, size - (32 << 10)));
        ASSERT_ROWS(player.store, "SELECT time_ns FROM snapshots ORDER BY 1", left[i]);
    }
    CU_ASSERT_FALSE(trim(&player, 4096));
    player_end(&player);
}

CU_TestInfo ring_tests[] = {
    {"an endless recording stays small and keeps the names it needs",
     an_endless_recording_stays_small_and_keeps_the_names_it_needs},
    {"snapshots at a memory threshold go last", snapshots_at_a_memory_threshold_go_last},
    CU_TEST_INFO_NULL,
};
