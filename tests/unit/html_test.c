#include <string.h>

#include "formats/stack_sources.h"
#include "report/page/html_data.h"
#include "store_fixture.h"

enum { MANY_CLASSES = 2500, BUSY_CLASSES = 1500, CENSUSES = 8, LONG_SERIES = 100000 };

static size_t page_size(const struct html_input *input, const char *must_have)
{
    char *page;
    size_t size;
    FILE *out = open_memstream(&page, &size);
    REQUIRE(out);
    MUST(html_write(input, out, &fixture_error));
    fclose(out);
    CU_ASSERT(strstr(page, must_have) != NULL);
    free(page);
    return size;
}

/* Each "<" takes six bytes in the page. */
static void add_long_classes(struct store *store, struct class_stat *stats)
{
    for (int i = 0; i < MANY_CLASSES; i++) {
        char name[400] = {0};
        memset(name, '<', sizeof name - 1);
        name[snprintf(name, sizeof name, "Long%d", i)] = '<';
        stats[i] = (struct class_stat){.live_count = 1, .live_bytes = 24 + i};
        MUST(class_intern(store, &(struct class_name){.name = name}, &stats[i].class_id,
                          &fixture_error));
    }
}

static void a_page_stays_under_five_megabytes_and_keeps_the_largest_class(void)
{
    int64_t recording_id;
    struct store *store = fixture_record(scratch_path("html"), &recording_id);
    static struct class_stat stats[MANY_CLASSES];
    static struct snapshot snapshots[CENSUSES];
    static struct leak_input items[LONG_SERIES];
    static int64_t times[LONG_SERIES];
    MUST(store_begin(store, &fixture_error));
    add_long_classes(store, stats);
    for (int i = 0; i < CENSUSES; i++) {
        for (int busy = 0; busy < BUSY_CLASSES; busy++)
            stats[busy].live_bytes = stats[busy].live_count = stats[busy].freed_count =
                stats[busy].freed_bytes = INT64_C(1000000000000) + i + 1000 * busy;
        snapshots[i] =
            fixture_census(store, recording_id, true, stats, i ? BUSY_CLASSES : MANY_CLASSES);
        memset(snapshots[i].label, '<', sizeof snapshots[i].label - 1);
        memset(snapshots[i].note, '<', sizeof snapshots[i].note - 1);
    }
    MUST(store_commit(store, &fixture_error));
    for (size_t i = 0; i < LONG_SERIES; i++) {
        items[i] = (struct leak_input){store, &snapshots[i ? 1 + i % (CENSUSES - 1) : 0], 0};
        times[i] = (int64_t)i * 1000000000;
    }
    size_t size =
        page_size(&(struct html_input){.items = items, .unix_ns = times, .count = LONG_SERIES},
                  "\"Long1499\\u003c");
    CU_ASSERT(size > SHARE_OF_CLASS_NAMES &&
              size < PAGE_LIMIT - 2 * SHARE_OF_A_TREE - 5 * SHARE_OF_A_RANKING - SHARE_OF_ASYNC);
    fixture_close(store);
}

static void thinning_keeps_the_ends_and_the_labelled(void)
{
    enum { COUNT = 1000, KEPT = 10, LABELLED = 333 };
    struct snapshot plain = snapshot_blank(), labelled = {.label = "warm"};
    struct leak_input items[COUNT];
    size_t indexes[COUNT];
    for (size_t i = 0; i < COUNT; i++) {
        items[i].snapshot = i == LABELLED ? &labelled : &plain;
        indexes[i] = i;
    }
    REQUIRE(html_thin(&(struct html_input){.items = items, .count = COUNT}, indexes, COUNT, KEPT) ==
            KEPT);
    bool has_labelled = false;
    for (size_t i = 1; i < KEPT; i++) {
        CU_ASSERT(indexes[i] > indexes[i - 1] && indexes[i] - indexes[i - 1] < COUNT / 4);
        has_labelled |= indexes[i] == LABELLED;
    }
    CU_ASSERT(indexes[0] == 0 && indexes[KEPT - 1] == COUNT - 1 && has_labelled);
}

static void a_pruned_tree_still_weighs_the_whole_heap(void)
{
    int64_t recording_id;
    struct snapshot snapshot;
    struct store *store = fixture_record(scratch_path("tree"), &recording_id);
    struct fixture_heap heap = fixture_heap_make(3, 5000);
    MUST(fixture_heap_write(store, recording_id, &heap, &snapshot, &fixture_error));
    int64_t expected = 0;
    for (size_t i = 0; i < heap.object_count; i++)
        expected += (int64_t)heap.objects[i].size;
    for (uint64_t min_bytes = 0; min_bytes <= 10000; min_bytes += 10000) {
        struct stack_tree tree = {0};
        MUST(retained_stacks(store, &snapshot, min_bytes, &tree, &fixture_error));
        int64_t total = 0;
        for (size_t i = 0; i < tree.frame_count; i++)
            total += tree.frames[i].bytes;
        CU_ASSERT(total == expected && tree.lacks_counts == (min_bytes > 0));
        stack_tree_free(&tree);
    }
    fixture_heap_free(&heap);
    fixture_close(store);
}

static void what_is_taken_back_leaves_no_shared_value(void)
{
    struct json json;
    MUST(json_begin(&json, &fixture_error));
    json_shared_text(&json, "\"a\":[", "kept");
    struct json_mark mark = json_mark(&json);
    json_shared_text(&json, ",", "dropped");
    json_shared_text(&json, ",", "again");
    CU_ASSERT(!json_keep_within(&json, mark, mark.size));
    json_shared_text(&json, ",", "again");
    json_shared_text(&json, ",", "kept");
    json_put(&json, "]");
    char text[100] = "";
    FILE *out = fmemopen(text, sizeof text, "w");
    REQUIRE(out);
    MUST(json_finish(&json, out, &fixture_error));
    fclose(out);
    CU_ASSERT_STRING_EQUAL(text, "{\"a\":[1,2,1],\n\"shared\":[null,\"kept\",\"again\"]}");
    CU_ASSERT(json.size == strlen(text) - strlen("{,\n\"shared\":[null]}"));
    json_free(&json);
}

CU_TestInfo html_tests[] = {
    {"what is taken back leaves no shared value", what_is_taken_back_leaves_no_shared_value},
    {"a page stays under five megabytes, and keeps the largest class",
     a_page_stays_under_five_megabytes_and_keeps_the_largest_class},
    {"thinning keeps the ends and the labelled", thinning_keeps_the_ends_and_the_labelled},
    {"a pruned tree still weighs the whole heap", a_pruned_tree_still_weighs_the_whole_heap},
    CU_TEST_INFO_NULL,
};
