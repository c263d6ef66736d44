/* Frames and their lines, where a real program cannot be made to show the case on demand. */
#include <string.h>

#include "base/array.h"
#include "clr/il.h"
#include "profile_fixture.h"
#include "record/lines/line_choice.h"
#include "record/lines/native_flow.h"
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
        struct il_instruction found =
            il_instruction_at((struct il_code){.bytes = bytes, .size = sizeof bytes}, at);
        CU_ASSERT_EQUAL(found.size, expected[i].size);
        CU_ASSERT_EQUAL(found.effect, expected[i].effect);
        CU_ASSERT_EQUAL(found.local, expected[i].local);
        at += expected[i].size;
    }
}

/* Three statements of one call each. The second one's rare part is unmapped, and comes last. */
static const uint8_t reordered_il[] = {0x28, 1, 0, 0, 6, 0x28, 2, 0, 0, 6, 0x28, 3, 0, 0, 6, 0x2a};
static const uint8_t reordered_code[] = {
    0xe8, 0,    0,    0,    0,                /*  0: call */
    0x62, 0xf3, 0x7d, 0x48, 0x25, 0xc0, 0xff, /*  5: vpternlogd zmm0, zmm0, zmm0, 0xff */
    0x74, 6,                                  /* 12: je 20 */
    0xe8, 0,    0,    0,    0,                /* 14: call */
    0xc3,                                     /* 19: ret */
    0xe8, 0,    0,    0,    0,                /* 20: call */
    0xeb, 0xf3,                               /* 25: jmp 14 */
};
enum { BRANCH_AT = 12, RARE_CALL_AT = 20, LAST_JUMP_AT = 25 };

/* The line of the rare call, which the map gives `il_offset`, after two bytes were changed. */
static uint32_t rare_line(int32_t il_offset, size_t changed_at, const char *change)
{
    static struct native_code code = {
        .entries = {{0, 0}, {5, 5}, {14, 10}, {19, IL_EPILOGUE}},
        .size = sizeof reordered_code,
        .entry_count = 4,
    };
    memcpy(code.bytes, reordered_code, sizeof reordered_code);
    if (change)
        memcpy(code.bytes + changed_at, change, 2);
    struct neighbours neighbours;
    bool is_found = native_flow_find(&code, RARE_CALL_AT, &neighbours);
    struct sequence_point points[] = {{0, {1, 41}}, {5, {1, 42}}, {10, {1, 43}}};
    const struct il_place place = {il_offset, (const uint32_t[]){0, 5, 10}, 3,
                                   is_found ? &neighbours : NULL};
    return line_choose((struct il_code){.bytes = reordered_il, .size = sizeof reordered_il},
                       &(struct sequence_points){.items = points, .count = COUNT_OF(points)},
                       &place)
        .line;
}

static void unmapped_code_gets_the_line_that_jumps_to_it(void)
{
    CU_ASSERT_EQUAL(rare_line(IL_UNMAPPED, 0, NULL), 42);
}

static void code_that_strayed_behind_another_entry_never_gets_its_line(void)
{
    CU_ASSERT_EQUAL(rare_line(10, 0, NULL), 0);
    CU_ASSERT_EQUAL(rare_line(10, BRANCH_AT, "\xff\xe0"), 0);    /* entered by jmp rax */
    CU_ASSERT_EQUAL(rare_line(10, LAST_JUMP_AT, "\xff\xe0"), 0); /* left by it */
}

static void code_behind_a_throw_never_gets_its_line(void)
{
    /* newobj, throw; call, ret */
    static const uint8_t il[] = {0x73, 1, 0, 0, 6, 0x7a, 0x28, 2, 0, 0, 6, 0x2a};
    struct sequence_point points[] = {{0, {1, 41}}, {6, {1, 42}}};
    const struct neighbours neighbours = {.before = {{0}, 1}, .may_return = true};
    const struct il_place place = {IL_UNMAPPED, (const uint32_t[]){0}, 1, &neighbours};
    const struct sequence_points all = {.items = points, .count = COUNT_OF(points)};
    CU_ASSERT_EQUAL(
        line_choose((struct il_code){.bytes = il, .size = sizeof il}, &all, &place).line, 0);
}

static void a_case_without_an_entry_may_share_the_code_of_another(void)
{
    static const uint8_t il[] = {
        0x02, 0x45, 2, 0, 0, 0,    0, 0, 0, 0, 7, 0, 0, 0, /*  0: switch to 14 or 21 */
        0x28, 1,    0, 0, 6, 0x2b, 5,                      /* 14: call, and on to 26 */
        0x28, 2,    0, 0, 6,                               /* 21: call */
        0x2a,                                              /* 26: ret */
    };
    struct sequence_point points[] = {{0, {1, 41}}, {14, {1, 42}}, {21, {1, 43}}, {26, {1, 44}}};
    struct neighbours neighbours = {.before = {{14}, 1}, .after = {{26}, 1}};
    const struct il_place place = {IL_UNMAPPED, (const uint32_t[]){0, 14, 26}, 3, &neighbours};
    const struct sequence_points all = {.items = points, .count = COUNT_OF(points)};
    const struct il_code code = {.bytes = il, .size = sizeof il};
    CU_ASSERT_EQUAL(line_choose(code, &all, &place).line, 42);
    neighbours.may_have_jump_table = true;
    CU_ASSERT_EQUAL(line_choose(code, &all, &place).line, 0);
}

static void code_that_cannot_be_followed_gets_no_line(void)
{
    CU_ASSERT_EQUAL(rare_line(IL_UNMAPPED, BRANCH_AT, "\xff\xe0"), 0);    /* entered by jmp rax */
    CU_ASSERT_EQUAL(rare_line(IL_UNMAPPED, LAST_JUMP_AT, "\xff\xe0"), 0); /* left by it */
    CU_ASSERT_EQUAL(rare_line(IL_UNMAPPED, LAST_JUMP_AT, "\xcc\xcc"), 0); /* never left */
    CU_ASSERT_EQUAL(rare_line(IL_UNMAPPED, LAST_JUMP_AT, "\xeb\xf4"), 0); /* into an operand */
    CU_ASSERT_EQUAL(rare_line(IL_UNMAPPED, LAST_JUMP_AT, "\xeb\xe3"), 0); /* a loop the IL lacks */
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
    {"unmapped code gets the line that jumps to it", unmapped_code_gets_the_line_that_jumps_to_it},
    {"code that strayed behind another entry never gets its line",
     code_that_strayed_behind_another_entry_never_gets_its_line},
    {"code behind a throw never gets its line", code_behind_a_throw_never_gets_its_line},
    {"a case without an entry may share the code of another",
     a_case_without_an_entry_may_share_the_code_of_another},
    {"code that cannot be followed gets no line", code_that_cannot_be_followed_gets_no_line},
    {"a late line never reaches a stack that took over the id",
     a_late_line_never_reaches_a_stack_that_took_over_the_id},
    CU_TEST_INFO_NULL,
};
