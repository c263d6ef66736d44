#include <stdio.h>
#include <string.h>

#include "base/array.h"
#include "report/path_lines.h"
#include "report/plain_names.h"
#include "toy_heap.h"

#define BOX(machine)                                                                               \
    "System.Runtime.CompilerServices.AsyncTaskMethodBuilder<System.Int32>+"                        \
    "AsyncStateMachineBox<" machine ">"

static bool reads(const char *actual, const char *expected)
{
    bool is_same = strcmp(actual, expected) == 0;
    if (!is_same)
        printf("\n'%s' should read\n'%s'\n", actual, expected);
    return is_same;
}

static void fields_read_as_in_the_source(void)
{
    static const char *const cases[][2] = {
        {"<Lines>k__BackingField", "Lines"},
        {"<Shop.ICart.Lines>k__BackingField", "Lines"},
        {"<Token>k__BackingField._source", "Token._source"},
        {"[3].value.<Name>k__BackingField", "[3].value.Name"},
        {"<logger>P", "logger"},
        {"StateMachine.<quiet>5__2", "quiet"},
        {"StateMachine.<>4__this", "this"},
        {"StateMachine.<>u__1._value._obj", "(awaited)"},
        {"<>3__limit", "limit"},
        {"<payload>__0", "payload"},
        {"<dependent>", "<dependent>"},
        {"<saved 1>", "<saved 1>"},
        {"", ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        CU_ASSERT(reads(plain_field(cases[i][0]).text, cases[i][1]));
}

static void classes_read_as_in_the_source(void)
{
    static const char *const cases[][2] = {
        {"Shop.Order", "Shop.Order"},
        {"Shop.Map<System.String, Shop.Order[]>+Entry[,]", "Shop.Map<string, Order[]>.Entry[,]"},
        {BOX("Shop.Webhooks+<Send>d__4"), "async Webhooks.Send"},
        {BOX("Shop.Webhooks+<Send>d__4<Shop.Order>"), "async Webhooks.Send"},
        {BOX("Program+<<Main>$>d__0"), "async Program.Main"},
        {BOX("Shop.Webhooks+<>c+<<Send>b__1_0>d"), "async Webhooks.Send (lambda)"},
        {BOX("Shop.Webhooks+<<Send>g__Retry|0>d"), "async Webhooks.Send.Retry"},
        {"Shop.Webhooks+<Send>d__4", "state of Webhooks.Send"},
        {"Shop.Webhooks+<Send>c__async0", "async Webhooks.Send"},
        {"Shop.Cart+<>c__DisplayClass1_0", "closure of Cart"},
        {"Shop.Cart+<Add>c__AnonStorey0", "closure of Cart.Add"},
        {"<>f__AnonymousType0<System.Int32, Shop.Order>", "anonymous<int, Order>"},
        {"AsyncStateMachineBox<System.Int32, Shop.Webhooks+<Send>d__4>", "async Webhooks.Send"},
        {"<Walk>d__19", "state of ?.Walk"},
        {"<>c__DisplayClass20_0", "closure of ?"},
        {"<unknown class>", "<unknown class>"},
        {"A<B<C<D<E<F<G>>>>>>", "A<B<C<D<E<...>>>>>"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        CU_ASSERT(reads(plain_class(cases[i][0]).text, cases[i][1]));
}

static void members_and_roots_read_as_in_the_source(void)
{
    static const char *const cases[][2] = {
        {"static Shop.Cache.<Entries>k__BackingField", "static Shop.Cache.Entries"},
        {"thread static Shop.Pool<Shop.Order>.free", "thread static Shop.Pool<Order>.free"},
        {"static Shop.Cart+<>c.<>9__1_0", "static lambdas of Cart"},
        {"static ?.<Entries>k__BackingField", "static ?.Entries"},
        {"stack Shop.Webhooks+<Send>d__4.MoveNext", "stack Shop.Webhooks.Send"},
        {"stack Shop.Cart+<>c.<Add>b__0_0", "stack Shop.Cart.Add (lambda)"},
        {"stack Shop.Cart+<>c.<Add>b__0_0 on thread 7 (.NET TP Worker) (conservative)",
         "stack Shop.Cart.Add (lambda) on thread 7 (.NET TP Worker) (conservative)"},
        {"stack thread 7 (.NET Timer) (conservative)",
         "stack thread 7 (.NET Timer) (conservative)"},
        {"stack Shop.Cart..ctor", "stack Shop.Cart..ctor"},
        {"finalizer queue", "finalizer queue"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        CU_ASSERT(reads(plain_root(cases[i][0]).text, cases[i][1]));
    CU_ASSERT(reads(plain_method("Shop.Webhooks+<Send>d__4.MoveNext").text, "Shop.Webhooks.Send"));
    CU_ASSERT(reads(plain_method("Shop.Cart+<>c.<.ctor>b__0_0").text, "Shop.Cart..ctor (lambda)"));
    CU_ASSERT(reads(plain_method("Shop.Cart..ctor").text, "Shop.Cart..ctor"));
    CU_ASSERT(
        reads(plain_member("Shop.History", "<Orders>k__BackingField").text, "Shop.History.Orders"));
    CU_ASSERT(reads(plain_member(BOX("Shop.Waits+<Pump>d__1"), "StateMachine.quiet").text,
                    "quiet in async Waits.Pump"));
}

/* A file may hold any name. Each is in a block of its own size, so that a sanitizer sees a slip. */
static void no_name_is_too_odd(void)
{
    static const char *const pieces[] = {"<", ">", "[",   "]",   "+",       ".",
                                         ",", " ", "d__", "g__", "|",       "c",
                                         "(", "A", "-",   "<>",  "static ", (BOX(""))};
    uint64_t seed = 1;
    for (int round = 0; round < 20000; round++) {
        char text[2048] = "", *end = text;
        for (uint64_t count = seeded_random(&seed) % 16; count > 0; count--)
            end = stpcpy(end, pieces[seeded_random(&seed) % COUNT_OF(pieces)]);
        char *name = strdup(text);
        REQUIRE(name);
        struct label labels[] = {plain_class(name), plain_field(name), plain_root(name),
                                 plain_item(name, name), plain_method(name)};
        for (size_t i = 0; i < COUNT_OF(labels); i++)
            REQUIRE(strlen(labels[i].text) <= 2 * strlen(name) + 32);
        free(name);
    }
}

static bool path_reads(const struct heap *heap, uint32_t id, uint32_t owner_id,
                       const char *expected)
{
    char text[1024] = "";
    struct path path;
    MUST(path_to(heap, id, FIELD_EXACT, &path, &fixture_error));
    path.owner_id = owner_id;
    FILE *out = fmemopen(text, sizeof text, "w");
    REQUIRE(out);
    path_print(out, &path, 0, false);
    fclose(out);
    path_free(&path);
    return reads(text, expected);
}

static void a_path_starts_at_its_owner_however_far_down(void)
{
    struct toy toy = toy_begin();
    uint32_t id = toy_root(&toy, ROOT_STATIC, "A.Top", toy_object(&toy, "A.Top", 8)), owner = 0;
    for (int i = 1; i <= 60; i++) {
        id = toy_child(&toy, id, NEXT, label_of("System.Net.Step%d", i).text, 8);
        owner = i == 30 ? id : owner;
    }
    id = toy_child(&toy, id, LEFT, "A.Order", 8);
    struct heap *heap = toy_open(&toy, true);
    CU_ASSERT(path_reads(heap, id, owner,
                         "System.Net.Step30   (30 steps from the root hidden; --full-paths)\n"
                         "  next: Step31\n"
                         "  (27 steps hidden; --full-paths)\n"
                         "  next: Step59\n"
                         "  next: Step60\n"
                         "  left: Order\n"));
    heap_close(heap);
    toy_end(&toy);
}

static void steps_that_repeat_are_counted_in_lines(void)
{
    struct toy toy = toy_begin();
    uint32_t id = toy_root(&toy, ROOT_STATIC, "A.Top", toy_object(&toy, "Folder", 8));
    for (int i = 0; i < 100; i++) {
        id = toy_child(&toy, id, LEFT, "System.Collections.Generic.List<Folder>", 8);
        id =
            toy_child(&toy, toy_child(&toy, id, ITEMS, "Folder[]", 80), FIRST_ELEMENT, "Folder", 8);
    }
    struct heap *heap = toy_open(&toy, true);
    CU_ASSERT(path_reads(heap, id, 0,
                         "static A.Top: Folder\n"
                         "  left: List<Folder>\n"
                         "  []: Folder (last 2 steps x 100)\n"));
    heap_close(heap);
    toy_end(&toy);
}

static void an_item_is_not_shown_without_its_collection(void)
{
    struct toy toy = toy_begin();
    uint32_t id = toy_root(&toy, ROOT_STATIC, "A.Top", toy_object(&toy, "A.Top", 8));
    for (int i = 1; i <= 5; i++)
        id = toy_child(&toy, id, NEXT, label_of("System.Net.Step%d", i).text, 8);
    id = toy_child(&toy, id, LEFT, "System.Collections.Generic.List<System.Net.Slot>", 8);
    id = toy_child(&toy, id, ITEMS, "System.Net.Slot[]", 80);
    id = toy_child(&toy, id, FIRST_ELEMENT, "System.Net.Slot", 8);
    id = toy_child(&toy, toy_child(&toy, id, NEXT, "System.Net.Box", 8), NEXT, "A.Order", 8);
    struct heap *heap = toy_open(&toy, true);
    CU_ASSERT(path_reads(heap, id, 0,
                         "static A.Top: Top\n"
                         "  next: Step1\n"
                         "  (4 steps hidden; --full-paths)\n"
                         "  left: List<Slot>\n"
                         "  [0]: Slot\n"
                         "  next: Box\n"
                         "  next: Order\n"));
    heap_close(heap);
    toy_end(&toy);
}

static void a_root_that_is_too_wide_loses_its_namespace_and_keeps_its_field(void)
{
    struct toy toy = toy_begin();
    uint32_t id = toy_object(&toy, "A.ConcurrentCacheOfEveryPendingOrderByCustomerAndRegion", 8);
    toy_root(&toy, ROOT_STATIC,
             "Company.Product.Infrastructure.Persistence.Caching.Internal.OrderCache.s_entries",
             id);
    struct heap *heap = toy_open(&toy, true);
    CU_ASSERT(path_reads(heap, id, 0,
                         "static OrderCache.s_entries: "
                         "ConcurrentCacheOfEveryPendingOrderByCustomerAndRegion\n"));
    heap_close(heap);
    toy_end(&toy);
}

CU_TestInfo plain_names_tests[] = {
    {"fields read as in the source", fields_read_as_in_the_source},
    {"classes read as in the source", classes_read_as_in_the_source},
    {"members and roots read as in the source", members_and_roots_read_as_in_the_source},
    {"no name is too odd", no_name_is_too_odd},
    {"a path starts at its owner, however far down", a_path_starts_at_its_owner_however_far_down},
    {"steps that repeat are counted in lines", steps_that_repeat_are_counted_in_lines},
    {"an item is not shown without its collection", an_item_is_not_shown_without_its_collection},
    {"a root that is too wide loses its namespace and keeps its field",
     a_root_that_is_too_wide_loses_its_namespace_and_keeps_its_field},
    CU_TEST_INFO_NULL,
};
