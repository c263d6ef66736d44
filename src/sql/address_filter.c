#include "sql/address_filter.h"

#include <string.h>

#include "base/units.h"

enum {
    EQUAL = SQLITE_INDEX_CONSTRAINT_EQ,
    UNEQUAL = SQLITE_INDEX_CONSTRAINT_NE,
    LESS = SQLITE_INDEX_CONSTRAINT_LT,
    AT_MOST = SQLITE_INDEX_CONSTRAINT_LE,
    GREATER = SQLITE_INDEX_CONSTRAINT_GT,
    AT_LEAST = SQLITE_INDEX_CONSTRAINT_GE,
    IS = SQLITE_INDEX_CONSTRAINT_IS,
    IS_NOT = SQLITE_INDEX_CONSTRAINT_ISNOT,
};

bool address_filter_plan(sqlite3_index_info *info, int column, int argument_count)
{
    static const char known[] = {EQUAL, UNEQUAL, LESS, AT_MOST, GREATER, AT_LEAST, IS, IS_NOT};
    char comparisons[MAX_ADDRESS_TESTS + 1] = "";
    int count = 0;
    for (int i = 0; i < info->nConstraint && count < MAX_ADDRESS_TESTS; i++) {
        const struct sqlite3_index_constraint *constraint = &info->aConstraint[i];
        if (!constraint->usable || constraint->iColumn != column ||
            !memchr(known, constraint->op, sizeof known))
            continue;
        comparisons[count++] = (char)constraint->op;
        info->aConstraintUsage[i].argvIndex = argument_count + count;
        info->aConstraintUsage[i].omit = true;
    }
    info->idxStr = sqlite3_mprintf("%s", comparisons);
    info->needToFreeIdxStr = true;
    return info->idxStr != NULL;
}

static bool read_hex_text(sqlite3_value *value, int64_t *number)
{
    const char *text = (const char *)sqlite3_value_text(value);
    uint64_t address;
    if (!text || strlen(text) != (size_t)sqlite3_value_bytes(value) ||
        sqlite3_strnicmp(text, "0x", 2) != 0 ||
        !units_parse_address(text, &address, &(struct error){0}))
        return false;
    *number = (int64_t)address;
    return true;
}

/* But for hex text, this must agree with how SQLite compares an INTEGER column. */
static void read_operand(struct address_filter *filter, struct address_test *test,
                         sqlite3_value *operand)
{
    int type = sqlite3_value_numeric_type(operand);
    test->is_null = type == SQLITE_NULL;
    if (type == SQLITE_INTEGER) {
        test->number = sqlite3_value_int64(operand);
    } else if (type == SQLITE_FLOAT) {
        double real = sqlite3_value_double(operand);
        test->number = sqlite3_value_int64(operand);
        test->excess =
            real >= 0x1p63 || real > (double)test->number ? -1 : real < (double)test->number;
    } else if (type == SQLITE_TEXT && read_hex_text(operand, &test->number)) {
        filter->has_hex_text = true;
    } else { /* other text, and blobs, sort after every number */
        test->number = INT64_MAX;
        test->excess = -1;
    }
}

void address_filter_read(struct address_filter *filter, const char *comparisons,
                         sqlite3_value **operands)
{
    filter->count = comparisons ? strlen(comparisons) : 0;
    filter->low = INT64_MIN;
    filter->high = INT64_MAX;
    filter->has_hex_text = false;
    for (size_t i = 0; i < filter->count; i++) {
        struct address_test *test = &filter->tests[i];
        unsigned char is = (unsigned char)comparisons[i];
        *test = (struct address_test){.comparison = is};
        read_operand(filter, test, operands[i]);
        if ((is == EQUAL || is == GREATER || is == AT_LEAST) && test->number > filter->low)
            filter->low = test->number;
        if ((is == EQUAL || is == LESS || is == AT_MOST) && test->number < filter->high)
            filter->high = test->number;
    }
}

static bool passes(const struct address_test *test, int64_t address)
{
    if (test->is_null || address == 0)
        return test->comparison == (test->is_null && address == 0 ? IS : IS_NOT);
    int order = address < test->number ? -1 : address > test->number ? 1 : test->excess;
    switch (test->comparison) {
    case LESS:
        return order < 0;
    case AT_MOST:
        return order <= 0;
    case GREATER:
        return order > 0;
    case AT_LEAST:
        return order >= 0;
    case EQUAL:
    case IS:
        return order == 0;
    default:
        return order != 0;
    }
}

bool address_filter_passes(const struct address_filter *filter, int64_t address)
{
    for (size_t i = 0; i < filter->count; i++)
        if (!passes(&filter->tests[i], address))
            return false;
    return true;
}
