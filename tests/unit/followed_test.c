/* The table of followed objects, while a snapshot keeps it from being swept. No runtime can be made
 * to allocate that much without a collection, so here an object is its own handle. */
#include "agent/followed.h"
#include "suite.h"

enum { KEY = 7, SAMPLE_COUNT = 80000, SAMPLE_BYTES = 100 << 10, BYTES_AT = 3 };

static size_t handle_count;
static double sent_bytes;

static uintptr_t create_handle(void *unused, uintptr_t object)
{
    (void)unused;
    handle_count++;
    return object;
}

static uintptr_t read_handle(void *unused, uintptr_t handle)
{
    (void)unused;
    return handle;
}

static void destroy_handle(void *unused, uintptr_t handle)
{
    (void)unused, (void)handle;
    handle_count--;
}

void walk_add_note(struct walk *walk, const char *note)
{
    walk->summary.note = note;
}

void walk_add_live_sample(struct walk *walk, const uint64_t *numbers, size_t count,
                          const uint8_t *stack, size_t stack_size)
{
    (void)walk, (void)count, (void)stack, (void)stack_size;
    sent_bytes += (double)numbers[BYTES_AT];
}

static void add_object(struct followed *followed, uintptr_t number)
{
    followed_add(followed, &(struct followed_sample){
                               .object = number * 1000, .size = 1000, .bytes = SAMPLE_BYTES});
}

/* The margin is over six standard deviations. */
static void assert_all_bytes_are_sent(struct walk *walk)
{
    sent_bytes = 0;
    followed_locate(walk);
    followed_send(walk);
    CU_ASSERT_DOUBLE_EQUAL(sent_bytes / SAMPLE_BYTES / SAMPLE_COUNT, 1, 0.1);
}

static void a_table_that_fills_while_it_is_held_keeps_its_sum(void)
{
    static const struct weak_handles handles = {create_handle, read_handle, destroy_handle, NULL};
    static struct walk walk = {.request = {.flags = TAKE_FULL, .sample_key = KEY}};
    struct followed *followed = followed_open(KEY, &handles);
    REQUIRE(followed != NULL);
    followed_hold(&walk);
    for (uintptr_t number = 1; number <= SAMPLE_COUNT; number++)
        add_object(followed, number);
    CU_ASSERT(handle_count > FOLLOWED_CAPACITY / 4 * 3 && handle_count < FOLLOWED_CAPACITY);
    assert_all_bytes_are_sent(&walk);

    /* The first that gets in after the release thins them. */
    for (uintptr_t number = 1; number < 4000 && handle_count > FOLLOWED_CAPACITY / 4 * 3; number++)
        add_object(followed, SAMPLE_COUNT + number);
    CU_ASSERT(handle_count <= FOLLOWED_CAPACITY / 2 + 1);
    followed_hold(&walk);
    assert_all_bytes_are_sent(&walk);

    followed_withdraw(followed);
    CU_ASSERT(followed_destroy_handles(followed, false) == 0 && handle_count == 0);
    followed_close(followed);
}

CU_TestInfo followed_tests[] = {
    {"a table that fills while it is held keeps its sum",
     a_table_that_fills_while_it_is_held_keeps_its_sum},
    CU_TEST_INFO_NULL,
};
