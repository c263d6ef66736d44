/* Frames and their lines, where a real program cannot be made to show the case on demand. */
#include "base/array.h"
#include "clr/il.h"
#include "profile_fixture.h"
#include "store/profile_lines.h"
#include "suite.h"

static void operands_are_not_taken_for_instructions(void)
{
    static const uint8_t bytes[] = {
        0x20, 0x28, 0x28, 0x28, 0x28,          /* ldc.i4 */
        0x45, 2,    0,    0,    0,             /* switch, */
        0x73, 0,    0,    0,    0x73, 0, 0, 0, /* and its two targets */
        0xfe, 0x0e, 0x2c, 0x01,                /* stloc 300 */
        0x08,                                  /* ldloc.2 */
        0x73, 1,    0,    0,    0x0a,          /* newobj */
        0x45, 0xff, 0xff, 0xff, 0xff,          /* a switch that is cut off */
    };
    static const struct il_instruction expected[] = {
        {5, IL_OTHER, 0},       {13, IL_OTHER, 0},     {4, IL_STORES_LOCAL, 300},
        {1, IL_LOADS_LOCAL, 2}, {5, IL_CONSTRUCTS, 0}, {0, IL_OTHER, 0},
    };
    uint32_t at = 0;
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        struct il_instruction found = il_instruction_at((struct il_code){bytes, sizeof bytes}, at);
        CU_ASSERT_EQUAL(found.size, expected[i].size);
        CU_ASSERT_EQUAL(found.effect, expected[i].effect);
        CU_ASSERT_EQUAL(found.local, expected[i].local);
        at += expected[i].size;
    }
}

static bool take_frame_for_line(void *context, const struct awaited_line *awaited,
                                struct sample_frame *found, struct error *error)
{
    (void)context, (void)error;
    *found = (struct sample_frame){.file = "Shop.cs", .line = (int64_t)awaited->frame};
    return true;
}

static void add_awaiting(struct player *player, uint64_t frame)
{
    const struct sample_frame awaiting = {.method_id = 1, .address = QUERY_NULL, .awaited = frame};
    const struct allocation_sample sample = {
        .class_id = QUERY_NULL, .count = 1, .bytes = 8, .frames = &awaiting, .frame_count = 1};
    MUST(samples_add(player->store, player->recording_id, &sample, &fixture_error));
}

static void a_late_line_never_reaches_a_stack_that_took_over_the_id(void)
{
    struct player player = player_begin(scratch_path("late"));
    MUST(awaited_lines_begin(player.store, &fixture_error));
    add_awaiting(&player, 41);
    add_awaiting(&player, 43);
    MUST(store_execute(player.store, "DELETE FROM stacks WHERE stack_id = 2", &fixture_error));
    add_awaiting(&player, 0);
    MUST(awaited_lines_settle(player.store, take_frame_for_line, NULL, &fixture_error));
    ASSERT_ROWS(player.store, "SELECT stack_id, coalesce(line, 'none') FROM frames",
                "1|41;2|none;");
    ASSERT_ROWS(player.store, "SELECT count(*) FROM awaited_lines", "0;");
    player_end(&player);
}

CU_TestInfo lines_tests[] = {
    {"operands are not taken for instructions", operands_are_not_taken_for_instructions},
    {"a late line never reaches a stack that took over the id",
     a_late_line_never_reaches_a_stack_that_took_over_the_id},
    CU_TEST_INFO_NULL,
};
