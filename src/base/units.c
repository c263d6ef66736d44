#include "base/units.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/array.h"

#define SECOND INT64_C(1000000000)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)

struct unit {
    const char *name;
    int64_t factor;
};

/* As in GNU's tools: k and KiB are 1024 bytes, and kB is 1000. */
static const struct unit size_units[] = {
    {"", 1},
    {"b", 1},
    {"k", INT64_C(1) << 10},
    {"ki", INT64_C(1) << 10},
    {"kib", INT64_C(1) << 10},
    {"kb", 1000},
    {"m", INT64_C(1) << 20},
    {"mi", INT64_C(1) << 20},
    {"mib", INT64_C(1) << 20},
    {"mb", 1000000},
    {"g", INT64_C(1) << 30},
    {"gi", INT64_C(1) << 30},
    {"gib", INT64_C(1) << 30},
    {"gb", 1000000000},
    {"t", INT64_C(1) << 40},
    {"ti", INT64_C(1) << 40},
    {"tib", INT64_C(1) << 40},
    {"tb", INT64_C(1000000000000)},
    {NULL, 0},
};

static const struct unit time_units[] = {
    {"ns", 1},           {"us", 1000},        {"ms", 1000000}, {"s", SECOND},   {"sec", SECOND},
    {"second", SECOND},  {"seconds", SECOND}, {"m", MINUTE},   {"min", MINUTE}, {"minute", MINUTE},
    {"minutes", MINUTE}, {"h", HOUR},         {"hour", HOUR},  {"hours", HOUR}, {"d", DAY},
    {"day", DAY},        {"days", DAY},       {NULL, 0},
};

/* whole + fraction / denominator, kept in integers so that 0.1s is exact. */
struct decimal {
    int64_t whole, fraction, denominator;
};

static bool read_decimal(const char **cursor, struct decimal *number)
{
    const char *at = *cursor;
    *number = (struct decimal){.denominator = 1};
    for (; isdigit((uint8_t)*at); at++) {
        if (__builtin_mul_overflow(number->whole, 10, &number->whole) ||
            __builtin_add_overflow(number->whole, *at - '0', &number->whole))
            return false;
    }
    if (*at == '.' && isdigit((uint8_t)at[1])) {
        for (at++; isdigit((uint8_t)*at); at++) {
            if (number->denominator < SECOND) {
                number->fraction = number->fraction * 10 + (*at - '0');
                number->denominator *= 10;
            }
        }
    }
    bool found = at != *cursor;
    *cursor = at;
    return found;
}

static bool add_scaled(int64_t *total, struct decimal number, int64_t factor)
{
    int64_t part = factor / number.denominator * number.fraction +
                   factor % number.denominator * number.fraction / number.denominator;
    int64_t whole;
    return !__builtin_mul_overflow(number.whole, factor, &whole) &&
           !__builtin_add_overflow(*total, whole, total) &&
           !__builtin_add_overflow(*total, part, total);
}

/* Adds a number and its unit to the total. */
static bool read_quantity(const char **cursor, const struct unit *units, int64_t *total)
{
    struct decimal number;
    if (!read_decimal(cursor, &number))
        return false;
    const char *name = *cursor + strspn(*cursor, " ");
    size_t size = 0;
    while (isalpha((uint8_t)name[size]))
        size++;
    *cursor = name + size + strspn(name + size, " ");
    for (; units->name; units++) {
        if (strlen(units->name) == size && strncasecmp(units->name, name, size) == 0)
            return add_scaled(total, number, units->factor);
    }
    return false;
}

bool units_parse_size(const char *text, int64_t *bytes, struct error *error)
{
    const char *at = text;
    *bytes = 0;
    if (!read_quantity(&at, size_units, bytes) || *at)
        return error_usage(error, "'%s' is not a size; write it like 500MB, 1.5g or 64KiB", text);
    return true;
}

/* Seconds, mm:ss, hh:mm:ss or dd:hh:mm:ss. */
static bool read_clock(const char *at, int64_t *ns)
{
    static const int64_t factors[] = {SECOND, MINUTE, HOUR, DAY};
    size_t colons = 0;
    for (const char *c = at; *c; c++)
        colons += *c == ':';
    if (colons >= COUNT_OF(factors))
        return false;
    for (size_t field = colons + 1; field-- > 0; at++) {
        struct decimal number;
        if (!read_decimal(&at, &number) || *at != (field > 0 ? ':' : '\0'))
            return false;
        if (field > 0 && number.denominator > 1)
            return false;
        if (field < colons && number.whole >= factors[field + 1] / factors[field])
            return false;
        if (!add_scaled(ns, number, factors[field]))
            return false;
    }
    return true;
}

bool units_parse_duration(const char *text, int64_t *ns, struct error *error)
{
    *ns = 0;
    if (read_clock(text, ns))
        return true;
    *ns = 0;
    for (const char *at = text; read_quantity(&at, time_units, ns);) {
        if (!*at)
            return true;
    }
    return error_usage(error, "'%s' is not a duration; write it like 500ms, 90s, 1h30m or 00:05:00",
                       text);
}

bool units_parse_count(const char *text, int64_t *count, struct error *error)
{
    const char *at = text;
    struct decimal number;
    if (!read_decimal(&at, &number) || *at || number.denominator > 1)
        return error_usage(error, "'%s' is not a count; write a whole number, like 0 or 25", text);
    *count = number.whole;
    return true;
}

bool units_parse_address(const char *text, uint64_t *address, struct error *error)
{
    const char *digits = strncasecmp(text, "0x", 2) == 0 ? text + 2 : text;
    const char *at = digits;
    *address = 0;
    for (; isxdigit((uint8_t)*at) && *address >> 60 == 0; at++) {
        int digit = isdigit((uint8_t)*at) ? *at - '0' : tolower((uint8_t)*at) - 'a' + 10;
        *address = *address << 4 | (uint64_t)digit;
        /* WinDbg and SOS put a backtick before the low 32 bits. */
        if (at[1] == '`' && strlen(at + 2) == 8 && strspn(at + 2, "0123456789abcdefABCDEF") == 8)
            at++;
    }
    if (at == digits || *at)
        return error_usage(error, "'%s' is not an address; write it in hex, like 0x7f3a5c012340",
                           text);
    return true;
}

static uint64_t magnitude(int64_t value)
{
    return value < 0 ? 0 - (uint64_t)value : (uint64_t)value;
}

/* Two or three significant digits. */
static struct units_text rounded(double value, const char *unit)
{
    struct units_text result;
    int decimals = value > -99.95 && value < 99.95 ? 1 : 0;
    snprintf(result.text, sizeof result.text, "%.*f %s", decimals, value, unit);
    return result;
}

static struct units_text exact(int64_t value, const char *unit)
{
    struct units_text result;
    snprintf(result.text, sizeof result.text, "%" PRId64 " %s", value, unit);
    return result;
}

struct units_text units_size(int64_t bytes)
{
    static const char *const names[] = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    if (magnitude(bytes) < 1024)
        return exact(bytes, "B");
    double value = (double)bytes / 1024;
    size_t unit = 0;
    for (; (value >= 1023.5 || value <= -1023.5) && unit + 1 < COUNT_OF(names); unit++)
        value /= 1024;
    return rounded(value, names[unit]);
}

struct units_text units_duration(int64_t ns)
{
    uint64_t size = magnitude(ns);
    if (size < 1000)
        return exact(ns, ns ? "ns" : "s");
    if (size < 999500)
        return rounded((double)ns / 1e3, "us");
    if (size < 999500000)
        return rounded((double)ns / 1e6, "ms");
    if (size < 59950000000)
        return rounded((double)ns / 1e9, "s");

    struct units_text result;
    const char *sign = ns < 0 ? "-" : "";
    uint64_t seconds = (size + SECOND / 2) / SECOND;
    unsigned minutes = (unsigned)(seconds / 60), hours = minutes / 60;
    if (hours == 0)
        snprintf(result.text, sizeof result.text, "%s%um %02us", sign, minutes,
                 (unsigned)(seconds % 60));
    else if (hours < 48)
        snprintf(result.text, sizeof result.text, "%s%uh %02um", sign, hours, minutes % 60);
    else
        snprintf(result.text, sizeof result.text, "%s%ud %02uh", sign, hours / 24, hours % 24);
    return result;
}

struct units_text units_count(int64_t count)
{
    char digits[24];
    int size = snprintf(digits, sizeof digits, "%" PRIu64, magnitude(count));
    struct units_text result = {{0}};
    char *out = result.text;
    if (count < 0)
        *out++ = '-';
    for (int i = 0; i < size; i++) {
        if (i > 0 && (size - i) % 3 == 0)
            *out++ = ',';
        *out++ = digits[i];
    }
    return result;
}
