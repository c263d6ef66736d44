#include <fnmatch.h>
#include <string.h>

#include "base/array.h"
#include "base/pattern.h"
#include "base/text.h"
#include "suite.h"

enum { MOST_PIECES = 24, CAPACITY = MOST_PIECES * 8 };

static size_t random_text(uint64_t *seed, const char *const *pieces, size_t piece_count,
                          size_t most_pieces, char *text)
{
    char *end = text;
    *end = '\0';
    for (size_t count = seeded_random(seed) % (most_pieces + 1); count > 0; count--)
        end = stpcpy(end, pieces[seeded_random(seed) % piece_count]);
    return (size_t)(end - text);
}

static bool is_plain_text(const char *text, size_t size)
{
    for (size_t at = 0; at < size;) {
        struct character character = text_decode(text + at, size - at);
        if (!character.is_valid || text_is_hidden(character.code))
            return false;
        at += character.size;
    }
    return true;
}

static bool escapes_to(const char *text, const char *expected)
{
    char escaped[CAPACITY];
    text_escape(text, strlen(text), escaped);
    return strcmp(escaped, expected) == 0;
}

static void what_a_terminal_would_obey_is_spelled_out(void)
{
    const char override[] = {(char)0xe2, (char)0x80, (char)0xae, 0};
    CU_ASSERT(escapes_to("a\033[2J\n\x7f", "a\\x1b[2J\\n\\x7f"));
    CU_ASSERT(escapes_to("\xc2\x9b", "\\u009b"));
    CU_ASSERT(escapes_to(override, "\\u202e"));
    CU_ASSERT(escapes_to("\xc0\xaf\xed\xa0\x80\xe6\xbc", "\\xc0\\xaf\\xed\\xa0\\x80\\xe6\\xbc"));
    CU_ASSERT(escapes_to("Größe<漢字, 😀>", "Größe<漢字, 😀>"));
}

static void width_counts_terminal_cells(void)
{
    CU_ASSERT_EQUAL(text_width("漢字a", strlen("漢字a")), 5);
    CU_ASSERT_EQUAL(text_width("e\xcc\x81", 3), 1);
}

static bool shortens_to(const char *name, size_t width, const char *expected)
{
    char text[CAPACITY];
    snprintf(text, sizeof text, "%s", name);
    text[text_shorten(text, strlen(text), width, false)] = '\0';
    return strcmp(text, expected) == 0;
}

static void a_name_loses_the_frameworks_namespaces_first(void)
{
    const char *name = "System.Collections.Generic.Dictionary<System.String, Shop.System.Order>";
    CU_ASSERT(shortens_to(name, strlen(name), name));
    CU_ASSERT(shortens_to(name, 40, "Dictionary<String, Shop.System.Order>"));
    CU_ASSERT(shortens_to(name, 18, "Dicti...tem.Order>"));
}

static void any_text_becomes_plain_and_fits(void)
{
    static const char *const pieces[] = {"a",  "漢",   "\xcc\x81", "😀",       "\033",
                                         "\n", "\xff", "\xe6",     "System.", "<"};
    uint64_t seed = 1;
    for (int round = 0; round < 5000; round++) {
        char text[CAPACITY], escaped[TEXT_ESCAPE_GROWTH * CAPACITY + 1];
        size_t size = random_text(&seed, pieces, COUNT_OF(pieces), MOST_PIECES, text);
        size_t escaped_size = text_escape(text, size, escaped), width = seeded_random(&seed) % 40;
        size_t short_size = text_shorten(escaped, escaped_size, width, round % 2);
        REQUIRE(escaped_size <= TEXT_ESCAPE_GROWTH * size && short_size <= escaped_size);
        REQUIRE(is_plain_text(escaped, short_size) && text_width(escaped, short_size) <= width);
    }
}

static void patterns_agree_with_fnmatch(void)
{
    static const char *const pieces[] = {"a", "b", ".", "*", "?"};
    uint64_t seed = 2;
    for (int round = 0; round < 20000; round++) {
        char pattern[CAPACITY], text[CAPACITY];
        random_text(&seed, pieces, COUNT_OF(pieces), 6, pattern);
        random_text(&seed, pieces, 3, 6, text);
        REQUIRE(pattern_matches(pattern, text) == (fnmatch(pattern, text, 0) == 0));
    }
}

static void patterns_take_brackets_plainly_and_characters_whole(void)
{
    CU_ASSERT(pattern_matches("*Int32[,]", "System.Int32[,]"));
    CU_ASSERT(!pattern_matches("[ab]", "a"));
    CU_ASSERT(pattern_matches("a?c", "a漢c"));
}

CU_TestInfo text_tests[] = {
    {"what a terminal would obey is spelled out", what_a_terminal_would_obey_is_spelled_out},
    {"width counts terminal cells", width_counts_terminal_cells},
    {"a name loses the framework's namespaces first", a_name_loses_the_frameworks_namespaces_first},
    {"any text becomes plain and fits", any_text_becomes_plain_and_fits},
    {"patterns agree with fnmatch", patterns_agree_with_fnmatch},
    {"patterns take brackets plainly and characters whole",
     patterns_take_brackets_plainly_and_characters_whole},
    CU_TEST_INFO_NULL,
};
