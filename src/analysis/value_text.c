#include "analysis/value_text.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/text.h"

#define TICKS_PER_SECOND INT64_C(10000000)
#define TICKS_PER_DAY (86400 * TICKS_PER_SECOND)
/* Days from the year 1 to 1970, and to 10000. */
enum { UNIX_DAY = 719162, DAY_LIMIT = 3652059 };

__attribute__((format(printf, 2, 3))) static void add(struct value_text *text, const char *format,
                                                      ...)
{
    size_t size = strlen(text->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text->text + size, sizeof text->text - size, format, arguments);
    va_end(arguments);
}

struct value_text value_field_name(const struct field_value *value)
{
    const char *name = value->field->name;
    struct value_text text;
    if (value->is_in_array)
        snprintf(text.text, sizeof text.text, "[%u]%s%s", value->index, *name ? "." : "", name);
    else
        snprintf(text.text, sizeof text.text, "%s", *name ? name : "<value>");
    return text;
}

const char *value_type_name(const struct value_field *field)
{
    static const char *const names[VALUE_TYPE_LIMIT] = {
        [VALUE_BOOL] = "bool",          [VALUE_CHAR] = "char",
        [VALUE_INT8] = "sbyte",         [VALUE_UINT8] = "byte",
        [VALUE_INT16] = "short",        [VALUE_UINT16] = "ushort",
        [VALUE_INT32] = "int",          [VALUE_UINT32] = "uint",
        [VALUE_INT64] = "long",         [VALUE_UINT64] = "ulong",
        [VALUE_FLOAT] = "float",        [VALUE_DOUBLE] = "double",
        [VALUE_POINTER] = "pointer",    [VALUE_NATIVE_INT] = "nint",
        [VALUE_NATIVE_UINT] = "nuint",  [VALUE_FUNCTION_POINTER] = "pointer",
        [VALUE_DECIMAL] = "decimal",    [VALUE_GUID] = "Guid",
        [VALUE_DATE_TIME] = "DateTime", [VALUE_DATE_TIME_OFFSET] = "DateTimeOffset",
        [VALUE_TIME_SPAN] = "TimeSpan", [VALUE_DATE_ONLY] = "DateOnly",
        [VALUE_TIME_ONLY] = "TimeOnly",
    };
    return field->type == VALUE_ENUM ? field->enum_name : names[field->type];
}

/* --- Primitives and enums --- */

double value_real(const struct field_value *value)
{
    float single;
    double real;
    memcpy(&single, &value->bits, sizeof single);
    memcpy(&real, &value->bits, sizeof real);
    return value->field->primitive == VALUE_FLOAT ? single : real;
}

/* With the fewest digits that give the same number back. */
static void add_real(struct value_text *text, double real, bool is_single)
{
    if (!isfinite(real)) {
        add(text, "%s", isnan(real) ? "NaN" : real > 0 ? "Infinity" : "-Infinity");
        return;
    }
    for (int digits = is_single ? 6 : 15; digits <= 17; digits++) {
        snprintf(text->text, sizeof text->text, "%.*g", digits, real);
        if ((is_single ? strtof(text->text, NULL) : strtod(text->text, NULL)) == real)
            return;
    }
}

static void add_integer(struct value_text *text, const struct field_value *value)
{
    if (value_type_is_signed(value->field->primitive))
        add(text, "%" PRId64, (int64_t)value->bits);
    else
        add(text, "%" PRIu64, value->bits);
}

static void add_character(struct value_text *text, uint64_t code)
{
    char bytes[5] = {0};
    if (code > UINT16_MAX || code >> 11 == 0xd800 >> 11 || !code ||
        text_is_hidden((uint32_t)code)) {
        add(text, "'\\u%04" PRIx64 "'", code);
        return;
    }
    text_encode(bytes, (uint32_t)code);
    add(text, "'%s'", bytes);
}

/* A number without a name of its own is spelled by the names of its bits, if each has one. */
static void add_enum(struct value_text *text, const struct field_value *value)
{
    const struct value_field *field = value->field;
    uint64_t bits = 0;
    memcpy(&bits, &value->bits, value_type_size(field->primitive));
    uint64_t unnamed = bits;
    for (uint32_t i = 0; i < field->member_count; i++) {
        const struct enum_member *member = &field->members[i];
        if (member->bits == bits) {
            snprintf(text->text, sizeof text->text, "%s", member->name);
            return;
        }
        if (__builtin_popcountll(member->bits) == 1 && member->bits & unnamed) {
            add(text, "%s%s", unnamed == bits ? "" : " | ", member->name);
            unnamed &= ~member->bits;
        }
    }
    bool is_spelled = bits && !unnamed && strlen(text->text) < sizeof text->text - 32;
    if (!is_spelled)
        text->text[0] = 0;
    add(text, "%s", is_spelled ? " (" : "");
    add_integer(text, value);
    add(text, "%s", is_spelled ? ")" : "");
}

/* --- Compounds --- */

/* The struct as it lay in memory. */
union compound {
    uint8_t bytes[16];
    uint16_t shorts[8];
    uint32_t ints[4];
    uint64_t longs[2];
};

/* The runtime may put the two parts of a DateTimeOffset in either order; here the date is first. */
static union compound assemble(const struct field_value *value)
{
    const struct value_field *field = value->field, *parts = field - field->part_count;
    union compound compound = {0};
    for (uint32_t i = 0; i < field->part_count; i++) {
        uint32_t offset = parts[i].offset - field->offset;
        uint32_t size = value_type_size(parts[i].primitive);
        if (size && field->type == VALUE_DATE_TIME_OFFSET)
            compound.longs[size < sizeof(uint64_t)] = value->parts[i];
        else if (offset <= sizeof compound - size)
            memcpy(compound.bytes + offset, &value->parts[i], size);
    }
    return compound;
}

/* Flags with the sign and the scale, then the high 32 and the low 64 bits of an integer. */
static void add_decimal(struct value_text *text, union compound decimal)
{
    enum { MAX_SCALE = 28 };
    unsigned scale = decimal.bytes[2];
    if (scale > MAX_SCALE)
        return;
    __extension__ unsigned __int128 number = decimal.ints[1];
    number = number << 64 | decimal.longs[1];
    char digits[40], *at = digits + sizeof digits;
    *--at = 0;
    for (unsigned count = 0; number || count <= scale; count++, number /= 10) {
        if (count == scale && count)
            *--at = '.';
        *--at = (char)('0' + (int)(number % 10));
    }
    add(text, "%s%s", decimal.ints[0] >> 31 ? "-" : "", at);
}

static void add_guid(struct value_text *text, union compound guid)
{
    add(text, "%08x-%04x-%04x", guid.ints[0], guid.shorts[2], guid.shorts[3]);
    for (size_t i = 8; i < sizeof guid; i++)
        add(text, "%s%02x", i == 8 || i == 10 ? "-" : "", guid.bytes[i]);
}

static void add_time_of_day(struct value_text *text, uint64_t ticks)
{
    uint64_t seconds = ticks / TICKS_PER_SECOND, fraction = ticks % TICKS_PER_SECOND;
    add(text, "%02d:%02d:%02d", (int)(seconds / 3600), (int)(seconds / 60 % 60),
        (int)(seconds % 60));
    int digits = 7;
    for (; fraction && fraction % 10 == 0; fraction /= 10)
        digits--;
    if (fraction)
        add(text, ".%0*d", digits, (int)fraction);
}

static bool add_date(struct value_text *text, uint64_t day)
{
    struct tm date;
    if (day >= DAY_LIMIT || !gmtime_r(&(time_t){((time_t)day - UNIX_DAY) * 86400}, &date))
        return false;
    add(text, "%04d-%02d-%02d", date.tm_year + 1900, date.tm_mon + 1, date.tm_mday);
    return true;
}

static bool add_date_and_time(struct value_text *text, uint64_t ticks)
{
    if (!add_date(text, ticks / TICKS_PER_DAY))
        return false;
    add(text, " ");
    add_time_of_day(text, ticks % TICKS_PER_DAY);
    return true;
}

/* The top two bits of a DateTime say whether it is in UTC. That of a DateTimeOffset always is. */
static void add_moment(struct value_text *text, union compound moment, bool has_offset)
{
    enum { KIND_SHIFT = 62, KIND_UTC = 1, MOST_MINUTES = 14 * 60 };
    uint64_t ticks = moment.longs[0] & ((UINT64_C(1) << KIND_SHIFT) - 1);
    int64_t minutes = (int64_t)moment.longs[1];
    if (minutes < -MOST_MINUTES || minutes > MOST_MINUTES ||
        !add_date_and_time(text, ticks + (uint64_t)(minutes * 60 * TICKS_PER_SECOND)))
        return;
    if (has_offset)
        add(text, "%c%02d:%02d", minutes < 0 ? '-' : '+', abs((int)minutes) / 60,
            abs((int)minutes) % 60);
    else if (moment.longs[0] >> KIND_SHIFT == KIND_UTC)
        add(text, "Z");
}

static void add_time_span(struct value_text *text, uint64_t bits)
{
    bool is_negative = bits >> 63;
    uint64_t ticks = is_negative ? 0 - bits : bits;
    add(text, "%s", is_negative ? "-" : "");
    if (ticks >= TICKS_PER_DAY)
        add(text, "%d.", (int)(ticks / TICKS_PER_DAY));
    add_time_of_day(text, ticks % TICKS_PER_DAY);
}

static void add_compound(struct value_text *text, const struct field_value *value)
{
    enum value_type type = value->field->type;
    union compound compound = assemble(value);
    if (type == VALUE_DECIMAL)
        add_decimal(text, compound);
    else if (type == VALUE_GUID)
        add_guid(text, compound);
    else if (type == VALUE_TIME_SPAN)
        add_time_span(text, compound.longs[0]);
    else if (type == VALUE_DATE_ONLY)
        add_date(text, compound.ints[0]);
    else if (type != VALUE_TIME_ONLY)
        add_moment(text, compound, type == VALUE_DATE_TIME_OFFSET);
    else if (compound.longs[0] < TICKS_PER_DAY)
        add_time_of_day(text, compound.longs[0]);
}

struct value_text value_text(const struct field_value *value)
{
    enum value_type type = value->field->type;
    struct value_text text;
    text.text[0] = 0;
    if (value_type_is_compound(type))
        add_compound(&text, value);
    else if (type == VALUE_ENUM)
        add_enum(&text, value);
    else if (type == VALUE_BOOL)
        add(&text, "%s", value->bits ? "true" : "false");
    else if (type == VALUE_CHAR)
        add_character(&text, value->bits);
    else if (type == VALUE_FLOAT || type == VALUE_DOUBLE)
        add_real(&text, value_real(value), type == VALUE_FLOAT);
    else if (type == VALUE_POINTER || type == VALUE_FUNCTION_POINTER)
        add(&text, "0x%" PRIx64, value->bits);
    else if (type != VALUE_UNKNOWN)
        add_integer(&text, value);
    return text;
}

bool value_text_of_box(struct object_reader *reader, uint32_t id, const char *class,
                       struct value_text *text, struct error *error)
{
    struct value_cursor cursor;
    struct field_value value;
    bool is_plain_core_class = strncmp(class, "System.", strlen("System.")) == 0 &&
                               !strpbrk(class + strlen("System."), ".<+");
    bool ok = value_cursor_start(&cursor, reader, id, id, error);
    text->text[0] = 0;
    while (ok && (ok = value_cursor_next(&cursor, reader, &value, error)) && value.object_id &&
           !value.is_in_array) {
        const char *name = value.field->name;
        if (!*name || strcmp(name, "value__") == 0 ||
            (is_plain_core_class && strcmp(name, "m_value") == 0))
            *text = value_text(&value);
    }
    return ok;
}
