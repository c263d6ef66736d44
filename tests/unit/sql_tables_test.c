#include <stdio.h>
#include <string.h>

#include "base/array.h"
#include "sql/class_groups.h"
#include "sql/sql.h"
#include "store_fixture.h"

enum { HEAP_SIZE = 21000 };

static void insert_row(sqlite3_stmt *insert, const int64_t *values, int count)
{
    for (int i = 0; i < count; i++)
        sqlite3_bind_int64(insert, i + 1, values[i]);
    REQUIRE(sqlite3_step(insert) == SQLITE_DONE);
    sqlite3_reset(insert);
}

/* The same heap in plain tables, where SQLite itself finds the rows. */
static void add_plain_rows(struct store *plain, int64_t id, const struct fixture_heap *heap)
{
    sqlite3_stmt *object, *ref;
    MUST(store_prepare(plain, "INSERT INTO objects VALUES (?1, ?2, ?3, ?4, 'Class' || ?4, ?5)",
                       &object, &fixture_error));
    MUST(store_prepare(plain, "INSERT INTO refs VALUES (?, ?, ?)", &ref, &fixture_error));
    for (size_t i = 0; i < heap->object_count; i++) {
        const struct object *o = &heap->objects[i];
        int64_t values[] = {id, (int64_t)i + 1, (int64_t)o->address, o->class_id, (int64_t)o->size};
        insert_row(object, values, COUNT_OF(values));
    }
    for (size_t i = 0; i < heap->ref_count; i++)
        insert_row(ref, (int64_t[]){id, heap->refs[i].from_id, heap->refs[i].to_id}, 3);
    sqlite3_finalize(object);
    sqlite3_finalize(ref);
}

static struct store *make_both(const char *name, struct store **plain)
{
    int64_t recording_id;
    struct store *store = fixture_record(scratch_path(name), &recording_id);
    MUST(store_open("plain", STORE_TEMPORARY, plain, &fixture_error));
    MUST(store_execute(*plain,
                       "BEGIN; CREATE TABLE objects (snapshot_id INT, object_id INT, address INT,"
                       " class_id INT, class TEXT, size INT);"
                       "CREATE TABLE refs (snapshot_id INT, from_id INT, to_id INT)",
                       &fixture_error));
    for (size_t size = HEAP_SIZE; size > 100; size /= 20) {
        struct fixture_heap heap = fixture_heap_make(size, size);
        struct snapshot snapshot;
        MUST(fixture_heap_write(store, recording_id, &heap, &snapshot, &fixture_error));
        add_plain_rows(*plain, snapshot.snapshot_id, &heap);
        fixture_heap_free(&heap);
        fixture_census(store, recording_id, false, NULL, 0);
    }
    MUST(store_execute(*plain,
                       "CREATE INDEX o ON objects (object_id); CREATE INDEX a ON objects (address);"
                       "CREATE INDEX f ON refs (from_id); CREATE INDEX t ON refs (to_id);"
                       "CREATE VIEW strings AS SELECT *, 'text ' || object_id AS value"
                       " FROM objects WHERE class_id = 1; ANALYZE; COMMIT",
                       &fixture_error));
    fixture_close(store);
    store = fixture_read(scratch_path(name));
    MUST(sql_register(store, &fixture_error));
    return store;
}

#define OBJECTS "SELECT count(*), sum(object_id), sum(size), max(address), min(class) FROM objects "
#define REFS "SELECT count(*), sum(from_id), sum(to_id) FROM refs "

static const char *const queries[] = {
    OBJECTS,
    OBJECTS "WHERE snapshot_id = 3",
    OBJECTS "WHERE snapshot_id IN (2, 3, 99, NULL, -1, 9223372036854775807)",
    OBJECTS "WHERE snapshot_id = '1' AND object_id = 16385.0",
    OBJECTS "WHERE object_id IN (0, 1, 1.5, 1050, 21000, 21001, 4294967297, 'x', NULL)",
    OBJECTS "WHERE object_id > 16000 AND object_id < 16400.5",
    OBJECTS "WHERE object_id <= -3",
    OBJECTS "WHERE class = 'Class7'",
    OBJECTS "WHERE class = 'class7' COLLATE NOCASE",
    OBJECTS "WHERE class IN ('Class1', 'Nothing', NULL, 7) AND snapshot_id = 1",
    OBJECTS "WHERE class_id IN (-1, 0, 12, 13, 4294967297)",
    OBJECTS "WHERE address = 0xffff800000000000",
    OBJECTS "WHERE address IN (0, 1, -1, 0x7f0000001000, 0x7f0000001001)",
    OBJECTS "WHERE address BETWEEN 0x7f0000002000 AND 0x7f0000202000",
    OBJECTS "WHERE address BETWEEN 0xffff800000000010 AND 0xffff800000010000",
    OBJECTS "WHERE address < 0x7f0000009000",
    OBJECTS "WHERE address > 0x7f0000009000",
    OBJECTS "WHERE address BETWEEN 5 AND -5",
    OBJECTS "WHERE object_id = 5 OR class_id = 3 OR address = 0x7f0000001000",
    "SELECT count(*) FROM objects a JOIN objects b USING (snapshot_id, address)",
    REFS,
    REFS "WHERE from_id = 20000",
    REFS "WHERE from_id IN (0, 16384, 16385, 19999, 20001, 21000, 21001)",
    REFS "WHERE from_id BETWEEN 100 AND 20000 AND snapshot_id = 1",
    REFS "WHERE to_id IN (-1, 0, 1, 77, 21000, 21001, 4294967297)",
    REFS "WHERE to_id = 9 OR from_id = 20000",
    "SELECT count(*), sum(a.size), sum(b.size) FROM refs r"
    " JOIN objects a ON a.snapshot_id = r.snapshot_id AND a.object_id = r.from_id"
    " JOIN objects b ON b.snapshot_id = r.snapshot_id AND b.object_id = r.to_id"
    " WHERE b.class = 'Class4'",
    "WITH RECURSIVE up(id) AS (VALUES (7) UNION SELECT from_id FROM refs JOIN up ON to_id = id)"
    " SELECT count(*), sum(id) FROM up",
    "WITH RECURSIVE down(id) AS (VALUES (20000) UNION"
    " SELECT to_id FROM refs, down WHERE from_id = id AND snapshot_id = 1)"
    " SELECT count(*), sum(id) FROM down",
    "SELECT count(*), max(value) FROM strings",
    "SELECT count(*), min(value) FROM objects JOIN strings USING (snapshot_id, object_id)",
    "SELECT count(*), min(value) FROM strings WHERE object_id BETWEEN 300 AND 9000",
};

static void queries_give_what_plain_tables_give(void)
{
    struct store *plain, *store = make_both("tables", &plain);
    /* The second time, the indexes come from the cache. */
    for (int round = 0; round < 2; round++) {
        for (size_t i = 0; i < COUNT_OF(queries); i++) {
            char expected[256];
            snprintf(expected, sizeof expected, "%s", fixture_rows(plain, queries[i]));
            CU_ASSERT(strncmp(expected, "error", 5) != 0);
            ASSERT_ROWS(store, queries[i], expected);
        }
        MUST(sql_register(store, &fixture_error));
    }
    fixture_close(store);
    fixture_close(plain);
}

/* Values of every type, for a column whose value in some row is %s. */
static const char *const operands[] = {
    "%s",
    "%s + 0.5",
    "%s * 1.0",
    "%s || ''",
    "' ' || %s",
    "printf('0x%%xg', %s)",
    "printf('0x%%x', %s) || char(0)",
    "%s - 0.5",
    "upper(%s)",
    "%s || char(0) || 'x'",
    "CAST(%s AS BLOB)",
    "%s + (1 << 32)",
    "-(%s)",
    "0",
    "NULL",
    "1e19",
    "-1e19",
};

/* ? is the column, @ the operand, and # a condition that holds for the row it was taken from. */
static const char *const conditions[] = {
    "? = @",
    "? = @ AND #",
    "? = @ OR rowid < 0",
    "? = @ OR #",
    "? IS @",
    "? IS NOT @",
    "? != @",
    "? < @",
    "? <= @ AND #",
    "? > @",
    "? >= @",
    "? BETWEEN @ AND @",
    "? IN (@, 2, '2', 2.0)",
    "? IN (SELECT @)",
    "? = @ COLLATE NOCASE",
    "(?, 1) > (@, 0)",
};

static void append_filled(sqlite3_str *sql, const char *condition, const char *column,
                          const char *operand, const char *truth)
{
    for (const char *at = condition; *at; at++) {
        const char *part = *at == '?' ? column : *at == '@' ? operand : *at == '#' ? truth : NULL;
        sqlite3_str_appendall(sql, part ? part : (char[]){*at, '\0'});
    }
}

/* Of the table and of its plain copy; false when they differ. */
static bool answers_agree(struct store *store, const char *table, const char *id,
                          const char *condition)
{
    char sql[1024], expected[256];
    const char *query = "SELECT count(*), sum(snapshot_id * 1000 + %s) FROM %s%s WHERE %s";
    sqlite3_snprintf(sizeof sql, sql, query, id, "plain_", table, condition);
    snprintf(expected, sizeof expected, "%s", fixture_rows(store, sql));
    REQUIRE(strncmp(expected, "error", 5) != 0);
    sqlite3_snprintf(sizeof sql, sql, query, id, "", table, condition);
    return fixture_rows_are(store, sql, expected);
}

static void compare_plans(struct store *store, const char *table, const char *id,
                          const char *column)
{
    char sql[256], value[64], truth[64], operand[128];
    snprintf(sql, sizeof sql,
             "SELECT quote(%s), '%s = ' || %s FROM plain_%s WHERE %s NOT NULL LIMIT 1 OFFSET 3",
             column, id, id, table, column);
    REQUIRE(sscanf(fixture_rows(store, sql), "%63[^|]|%63[^;]", value, truth) == 2);
    for (size_t i = 0; i < COUNT_OF(operands); i++) {
        sqlite3_snprintf(sizeof operand, operand, operands[i], value);
        for (size_t j = 0; j < COUNT_OF(conditions); j++) {
            sqlite3_str *text = sqlite3_str_new(NULL);
            append_filled(text, conditions[j], column, operand, truth);
            CU_ASSERT(answers_agree(store, table, id, sqlite3_str_value(text)));
            sqlite3_free(sqlite3_str_finish(text));
        }
    }
}

static void no_answer_depends_on_the_plan(void)
{
    static const char *const tables[][6] = {
        {"objects", "object_id", "snapshot_id", "address", "class_id", "class"},
        {"refs", "from_id", "snapshot_id", "to_id"},
        {"strings", "object_id", "snapshot_id", "value"},
        {"retention", "object_id", "snapshot_id", "dominator_id"},
    };
    int64_t recording_id;
    struct store *store = fixture_record(scratch_path("plans"), &recording_id);
    for (uint64_t seed = 1; seed <= 2; seed++) {
        struct fixture_heap heap = fixture_heap_make(seed, 300);
        MUST(fixture_heap_write(store, recording_id, &heap, &(struct snapshot){0}, &fixture_error));
        fixture_heap_free(&heap);
    }
    MUST(sql_register(store, &fixture_error));
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        const char *const *names = tables[i];
        char sql[128];
        snprintf(sql, sizeof sql, "CREATE TEMP TABLE plain_%s AS SELECT * FROM %s", *names, *names);
        MUST(store_execute(store, sql, &fixture_error));
        for (size_t j = 1; j < COUNT_OF(*tables) && names[j]; j++)
            compare_plans(store, names[0], names[1], names[j]);
    }
    fixture_close(store);
}

static struct store *make_small(const char *name)
{
    int64_t id;
    uint32_t twin;
    struct snapshot_writer *writer;
    struct snapshot snapshot = snapshot_blank();
    struct store *store = fixture_record(scratch_path(name), &id);
    struct class_field fields[] = {{16, "next"}, {8, "first"}, {8, "overlaps"}},
                       pair = {8, "value"};
    struct class_layout layouts[] = {{0, 0, fields, 3}, {16, 8, NULL, 0}, {16, 16, &pair, 1}};
    MUST(class_intern(store, &(struct class_name){"Class1", "plugin", NULL, 0}, &twin,
                      &fixture_error));
    MUST(snapshot_writer_begin(store, id, &writer, &fixture_error));
    for (uint32_t i = 0; i < 4; i++) {
        struct object object = {i ? 0xfffffffffffff000 + 64 * i : 0, 48, i < 3 ? i + 1 : twin,
                                (uint8_t)i, (uint8_t)(i + 1)};
        MUST(i == 3 || class_set_layout(store, id, i + 1, &layouts[i], &fixture_error));
        MUST(snapshot_writer_add_object(writer, &object, &fixture_error));
        MUST(snapshot_writer_add_ref(writer, 1, i ? 5 : 1, &fixture_error));
        MUST(snapshot_writer_add_ref(writer, 2, i ? 1 - (int64_t)i : 2, &fixture_error));
    }
    for (int kind = 0; kind < 2 * ROOT_KIND_COUNT; kind++)
        MUST(snapshot_writer_add_root(
            writer, &(struct root){2, (enum root_kind)(kind / 2), kind < 2 ? "A.b" : NULL, false},
            &fixture_error));
    MUST(snapshot_writer_commit(writer, &snapshot, NULL, 0, &fixture_error));
    MUST(sql_register(store, &fixture_error));
    return store;
}

static void columns_are_spelled_as_the_contract_says(void)
{
    struct store *store = make_small("spelling");
    ASSERT_ROWS(store, "SELECT address IS NULL, generation, space FROM objects",
                "1|0|large;0|1|pinned;0|2|frozen;0|-|-;");
    ASSERT_ROWS(store, "SELECT field FROM refs",
                "first;next;[3];-;[1].value;<dependent>;-;<loader>;");
    ASSERT_ROWS(store, "SELECT field FROM refs WHERE to_id = 1", "first;[3];[1].value;-;");
    ASSERT_ROWS(store, "SELECT object_id FROM objects WHERE class = 'Class1'", "1;4;");
    ASSERT_ROWS(store,
                "SELECT object_id, printf('%x', address) FROM objects"
                " WHERE address IN (0xfffffffffffff040, '0xFFFFFFFFFFFFF080', '0x', 0) ORDER BY 1",
                "2|fffffffffffff040;3|fffffffffffff080;");
    ASSERT_ROWS(store, "SELECT kind, name FROM roots",
                "static|A.b;thread static|-;strong|-;pinned|-;finalizer queue|-;stack|-;other|-;");
    fixture_close(store);
}

/* Several chunks, several snapshots, and two classes of one name. */
static struct store *make_mixed(const char *name)
{
    struct store *store = make_small(name);
    for (size_t size = 40000; size > 100; size /= 20) {
        struct fixture_heap heap = fixture_heap_make(size, size);
        MUST(fixture_heap_write(store, 1, &heap, &(struct snapshot){0}, &fixture_error));
        fixture_heap_free(&heap);
    }
    return store;
}

static void any_budget_gives_the_order_that_sqlite_sorts(void)
{
    struct store *store = make_mixed("budgets");
    struct snapshot_pool pool = {.store = store};
    struct lasting_names names = {0};
    sqlite3_stmt *sorted;
    MUST(store_prepare(store,
                       "SELECT class, snapshot_id, object_id, class_id, size FROM objects"
                       " ORDER BY 1, 2, 3",
                       &sorted, &fixture_error));
    const size_t budgets[] = {0, 5000, 30000, CLASS_GROUPS_BUDGET};
    for (size_t i = 0; i < COUNT_OF(budgets); i++) {
        struct class_groups *groups;
        const struct grouped_row *row;
        size_t count = 0, same_count = 0;
        MUST(class_groups_open(&pool, &names, 1, 99, budgets[i], &groups, &fixture_error));
        for (; sqlite3_step(sorted) == SQLITE_ROW; count++) {
            MUST(class_groups_next(groups, &row, &fixture_error));
            same_count += strcmp(row->class, (const char *)sqlite3_column_text(sorted, 0)) == 0 &&
                          row->snapshot_id == sqlite3_column_int64(sorted, 1) &&
                          row->object_id == sqlite3_column_int64(sorted, 2) &&
                          row->object.class_id == sqlite3_column_int64(sorted, 3) &&
                          (int64_t)row->object.size == sqlite3_column_int64(sorted, 4);
        }
        CU_ASSERT(count == 42004 && same_count == count);
        MUST(class_groups_next(groups, &row, &fixture_error));
        CU_ASSERT(row->object_id == 0);
        class_groups_close(groups);
        sqlite3_reset(sorted);
    }
    sqlite3_finalize(sorted);
    lasting_names_free(&names);
    snapshot_pool_free(&pool);
    fixture_close(store);
}

static void classes_of_one_name_make_one_group(void)
{
    struct store *store = make_small("twins");
    ASSERT_ROWS(store, "SELECT class, count(*), count(DISTINCT class_id) FROM objects GROUP BY 1",
                "Class1|2|2;Class2|1|1;Class3|1|1;");
    fixture_close(store);
}

static void a_reader_sees_snapshots_come_and_go(void)
{
    struct store *writer = make_small("live"), *reader = fixture_read(scratch_path("live"));
    const char *query = "SELECT snapshot_id, count(*) FROM objects GROUP BY 1";
    MUST(sql_register(reader, &fixture_error));
    ASSERT_ROWS(reader, query, "1|4;");
    struct fixture_heap heap = fixture_heap_make(1, 10);
    struct snapshot snapshot;
    MUST(fixture_heap_write(writer, 1, &heap, &snapshot, &fixture_error));
    ASSERT_ROWS(reader, query, "1|4;2|10;");
    MUST(snapshot_delete(writer, 1, &fixture_error));
    ASSERT_ROWS(reader, query, "2|10;");
    fixture_heap_free(&heap);
    fixture_close(reader);
    fixture_close(writer);
}

CU_TestInfo sql_tables_tests[] = {
    {"queries give what plain tables give", queries_give_what_plain_tables_give},
    {"no answer depends on the plan", no_answer_depends_on_the_plan},
    {"columns are spelled as the contract says", columns_are_spelled_as_the_contract_says},
    {"any budget gives the order that SQLite sorts", any_budget_gives_the_order_that_sqlite_sorts},
    {"classes of one name make one group", classes_of_one_name_make_one_group},
    {"a reader sees snapshots come and go", a_reader_sees_snapshots_come_and_go},
    CU_TEST_INFO_NULL,
};
