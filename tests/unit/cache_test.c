#include <glob.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

#include "base/array.h"
#include "store/cache.h"
#include "store_fixture.h"

static const struct cache_part saved[] = {{"abc", 3}, {NULL, 0}, {"0123456789", 10}};

static void save(const struct snapshot *snapshot, const char *kind)
{
    struct store *store;
    struct error error;
    REQUIRE(store_open(scratch_path("cached.heapdb"), STORE_APPEND, &store, &error));
    cache_save(store, snapshot, kind, saved, 3);
    REQUIRE(store_close(store, &error));
}

static bool is_cached(const struct snapshot *snapshot, const char *kind)
{
    struct cache_part parts[3];
    struct cache_entry *entry = cache_open(snapshot, kind, parts, 3);
    if (!entry)
        return false;
    for (size_t i = 0; i < 3; i++)
        CU_ASSERT((uintptr_t)parts[i].data % 8 == 0 && parts[i].size == saved[i].size &&
                  (!saved[i].size || memcmp(parts[i].data, saved[i].data, saved[i].size) == 0));
    cache_close(entry);
    return true;
}

static void find_entry(const char *pattern, char path[PATH_MAX])
{
    glob_t found;
    REQUIRE(glob(scratch_path(pattern), 0, NULL, &found) == 0 && found.gl_pathc == 1);
    snprintf(path, PATH_MAX, "%s", found.gl_pathv[0]);
    globfree(&found);
}

static void an_entry_is_private_and_belongs_to_one_snapshot_and_kind(void)
{
    struct snapshot snapshot = {.uuid = {1}}, other = {.uuid = {2}};
    char path[PATH_MAX];
    struct stat status;
    CU_ASSERT(!is_cached(&snapshot, "private"));
    save(&snapshot, "private");
    CU_ASSERT(is_cached(&snapshot, "private"));
    CU_ASSERT(!is_cached(&other, "private") && !is_cached(&snapshot, "another"));
    find_entry("heapdb/*.private", path);
    CU_ASSERT(stat(path, &status) == 0 && (status.st_mode & 077) == 0);
    CU_ASSERT(stat(scratch_path("heapdb"), &status) == 0 && (status.st_mode & 077) == 0);
}

static void a_damaged_entry_is_never_handed_out(void)
{
    struct snapshot snapshot = {.uuid = {3}};
    char path[PATH_MAX];
    size_t size, accepted = 0;
    save(&snapshot, "damaged");
    find_entry("heapdb/*.damaged", path);
    char *bytes = fixture_load(path, &size);
    for (size_t at = 0; at < size; at++) {
        fixture_save(path, bytes, at);
        CU_ASSERT(!is_cached(&snapshot, "damaged"));
        bytes[at] ^= 0x40;
        fixture_save(path, bytes, size);
        accepted += is_cached(&snapshot, "damaged");
        bytes[at] ^= 0x40;
    }
    CU_ASSERT_EQUAL(accepted, 5 + 6); /* the padding after two of the parts */
    free(bytes);
}

static void the_least_recently_used_entry_makes_room(void)
{
    struct snapshot snapshot = {.uuid = {4}};
    char path[PATH_MAX];
    save(&snapshot, "recent");
    save(&snapshot, "old");
    find_entry("heapdb/*.old", path);
    REQUIRE(truncate(path, (off_t)9 << 30) == 0); /* a hole, which takes no disk */
    REQUIRE(utimes(path, (struct timeval[2]){{1, 0}, {1, 0}}) == 0);
    save(&snapshot, "new");
    CU_ASSERT(access(path, F_OK) != 0);
    CU_ASSERT(is_cached(&snapshot, "recent") && is_cached(&snapshot, "new"));
}

enum { LONG_PART = (9 << 20) + 5 };

/* Gives whether it was saved. */
static bool draft_long_parts(const struct snapshot *snapshot, const char *bytes, size_t threads)
{
    struct cache_part parts[] = {{bytes, LONG_PART}, {bytes + 1, LONG_PART - 1}}, mapped[2];
    struct workers *workers = workers_start(threads);
    struct cache_draft *draft = cache_draft_begin(snapshot, "long", parts, 2, workers);
    REQUIRE(draft);
    struct cache_entry *entry = cache_draft_end(draft, mapped);
    workers_stop(workers);
    for (size_t i = 0; entry && i < 2; i++)
        CU_ASSERT(mapped[i].size == parts[i].size &&
                  memcmp(mapped[i].data, parts[i].data, parts[i].size) == 0);
    cache_close(entry);
    entry = cache_open(snapshot, "long", mapped, 2);
    cache_close(entry);
    return entry != NULL;
}

static void a_draft_is_saved_whole_by_any_threads_or_not_at_all(void)
{
    struct snapshot snapshot = {.uuid = {5}};
    char *bytes = malloc(LONG_PART);
    REQUIRE(bytes);
    for (size_t i = 0; i < LONG_PART; i++)
        bytes[i] = (char)(i % 251);
    save(&snapshot, "first"); /* which makes the folder */
    for (snapshot.ref_count = 1; snapshot.ref_count <= 4; snapshot.ref_count += 3)
        CU_ASSERT(draft_long_parts(&snapshot, bytes, (size_t)snapshot.ref_count));

    struct rlimit usual;
    REQUIRE(getrlimit(RLIMIT_FSIZE, &usual) == 0);
    void (*handler)(int) = signal(SIGXFSZ, SIG_IGN);
    REQUIRE(setrlimit(RLIMIT_FSIZE, &(struct rlimit){LONG_PART, usual.rlim_max}) == 0);
    bool is_saved = draft_long_parts(&snapshot, bytes, 4);
    setrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, handler);
    glob_t found;
    CU_ASSERT(!is_saved && glob(scratch_path("heapdb/*.long.*"), 0, NULL, &found) == GLOB_NOMATCH);
    free(bytes);
}

static void an_unfinished_draft_is_not_in_the_way(void)
{
    struct snapshot snapshot = {.uuid = {6}};
    struct cache_part mapped[COUNT_OF(saved)];
    save(&snapshot, "first"); /* which makes the folder */
    struct cache_draft *draft = cache_draft_begin(&snapshot, "twice", saved, COUNT_OF(saved), NULL);
    REQUIRE(draft);
    CU_ASSERT(!is_cached(&snapshot, "twice"));
    save(&snapshot, "twice");
    CU_ASSERT(is_cached(&snapshot, "twice"));
    cache_close(cache_draft_end(draft, mapped));
    CU_ASSERT(is_cached(&snapshot, "twice"));
}

CU_TestInfo cache_tests[] = {
    {"an entry is private and belongs to one snapshot and kind",
     an_entry_is_private_and_belongs_to_one_snapshot_and_kind},
    {"a damaged entry is never handed out", a_damaged_entry_is_never_handed_out},
    {"the least recently used entry makes room", the_least_recently_used_entry_makes_room},
    {"an unfinished draft is not in the way", an_unfinished_draft_is_not_in_the_way},
    {"a draft is saved whole, by any threads, or not at all",
     a_draft_is_saved_whole_by_any_threads_or_not_at_all},
    CU_TEST_INFO_NULL,
};
