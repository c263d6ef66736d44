#include <string.h>

#include "base/array.h"
#include "base/units.h"
#include "suite.h"

#define SECOND INT64_C(1000000000)
enum { REFUSED = -1 };

struct reading {
    const char *text;
    int64_t value;
};

static void check_readings(bool (*parse)(const char *, int64_t *, struct error *),
                           const struct reading *readings, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct error error = {0};
        int64_t value;
        bool is_read = parse(readings[i].text, &value, &error);
        CU_ASSERT_EQUAL(is_read ? value : REFUSED, readings[i].value);
        CU_ASSERT(is_read || (error.exit_status == EXIT_USAGE && strstr(error.message, "like")));
    }
}

static void sizes_are_read_as_people_type_them(void)
{
    static const struct reading sizes[] = {
        {"0", 0},
        {"4096", 4096},
        {"500MB", 500000000},
        {"1.5g", 1610612736},
        {"64 KiB", 65536},
        {"512Mi", 536870912},
        {".5k", 512},
        {"2tb", 2000000000000},
        {"9223372036854775807", INT64_MAX},
        {"9223372036854775808", REFUSED},
        {"9000000t", REFUSED},
        {"", REFUSED},
        {"MB", REFUSED},
        {"-1", REFUSED},
        {"1,5g", REFUSED},
        {"1e3", REFUSED},
        {"5 MB of it", REFUSED},
    };
    check_readings(units_parse_size, sizes, COUNT_OF(sizes));
}

static void durations_are_read_as_people_type_them(void)
{
    static const struct reading durations[] = {
        {"90s", 90 * SECOND},
        {"90", 90 * SECOND},
        {"0.1s", SECOND / 10},
        {"250ms", SECOND / 4},
        {"1h30m", 5400 * SECOND},
        {"2 hours", 7200 * SECOND},
        {"00:05:00", 300 * SECOND},
        {"1:30.5", 90 * SECOND + SECOND / 2},
        {"01:00:00:01", 86401 * SECOND},
        {"00:61:00", REFUSED},
        {"1:2:3:4:5", REFUSED},
        {"1:", REFUSED},
        {"1h30", REFUSED},
        {"", REFUSED},
        {"-1s", REFUSED},
        {"5x", REFUSED},
        {"200000d", REFUSED},
    };
    check_readings(units_parse_duration, durations, COUNT_OF(durations));
}

static void counts_are_whole_numbers(void)
{
    static const struct reading counts[] = {{"0", 0},         {"5000000000", 5000000000},
                                            {"1.5", REFUSED}, {"-1", REFUSED},
                                            {"7x", REFUSED},  {"", REFUSED}};
    check_readings(units_parse_count, counts, COUNT_OF(counts));
}

static void addresses_use_all_64_bits(void)
{
    struct error error;
    uint64_t address;
    CU_ASSERT(units_parse_address("0xFFFF8000000000a8", &address, &error) &&
              address == 0xffff8000000000a8);
    CU_ASSERT(units_parse_address("00007f10", &address, &error) && address == 0x7f10);
    CU_ASSERT(!units_parse_address("0x10000000000000000", &address, &error));
    CU_ASSERT(!units_parse_address("0x", &address, &error));
    CU_ASSERT(units_parse_address("00007f2a`c005c488", &address, &error) &&
              address == 0x7f2ac005c488);
    CU_ASSERT(!units_parse_address("7f2a`c488", &address, &error));
    CU_ASSERT(!units_parse_address("`c005c488", &address, &error));
    CU_ASSERT(!units_parse_address("100007f2a`c005c488", &address, &error));
    CU_ASSERT(!units_parse_address("12g", &address, &error));
}

static void figures_are_rounded_for_people(void)
{
    CU_ASSERT_STRING_EQUAL(units_size(1023).text, "1023 B");
    CU_ASSERT_STRING_EQUAL(units_size(-1536).text, "-1.5 KiB");
    CU_ASSERT_STRING_EQUAL(units_size((1 << 20) - 1).text, "1.0 MiB");
    CU_ASSERT_STRING_EQUAL(units_size(412 << 20).text, "412 MiB");
    CU_ASSERT_STRING_EQUAL(units_size(INT64_MIN).text, "-8.0 EiB");
    CU_ASSERT_STRING_EQUAL(units_duration(3200000).text, "3.2 ms");
    CU_ASSERT_STRING_EQUAL(units_duration(SECOND - 1).text, "1.0 s");
    CU_ASSERT_STRING_EQUAL(units_duration(-65 * SECOND).text, "-1m 05s");
    CU_ASSERT_STRING_EQUAL(units_duration(7260 * SECOND).text, "2h 01m");
    CU_ASSERT_STRING_EQUAL(units_count(999).text, "999");
    CU_ASSERT_STRING_EQUAL(units_count(INT64_MIN).text, "-9,223,372,036,854,775,808");
}

CU_TestInfo units_tests[] = {
    {"sizes are read as people type them", sizes_are_read_as_people_type_them},
    {"durations are read as people type them", durations_are_read_as_people_type_them},
    {"counts are whole numbers", counts_are_whole_numbers},
    {"addresses use all 64 bits", addresses_use_all_64_bits},
    {"figures are rounded for people", figures_are_rounded_for_people},
    CU_TEST_INFO_NULL,
};
