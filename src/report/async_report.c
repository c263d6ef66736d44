#include "report/async_report.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/console.h"
#include "base/span.h"
#include "report/path_report.h"
#include "report/plain_names.h"

enum { STEPS_IN_A_LEAK = 6, STEPS_FOR_PEOPLE = 40 };

/* The framework's tasks and sources of completion, by the call that makes them. */
static const char *call_that_makes(const char *class)
{
    static const char *const calls[][2] = {
        {"Tasks.Task+WhenAllPromise", "Task.WhenAll"},
        {"Tasks.Task+TwoTaskWhenAnyPromise", "Task.WhenAny"},
        {"Tasks.TaskFactory+CompleteOnInvokePromise", "Task.WhenAny"},
        {"Tasks.Task+DelayPromise", "Task.Delay"},
        {"Tasks.Task+CancellationPromise", "Task.WaitAsync"},
        {"Tasks.UnwrapPromise", "Task.Run or Unwrap"},
        {"Tasks.ContinuationTask", "Task.ContinueWith"},
        {"Tasks.ContinuationResultTask", "Task.ContinueWith"},
        {"SemaphoreSlim+TaskNode", "SemaphoreSlim.WaitAsync"},
    };
    struct span name = span_of_text(class);
    if (!span_begins(name, "System.Threading."))
        return NULL;
    name.start += strlen("System.Threading.");
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        if (span_begins(name, calls[i][0]))
            return calls[i][1];
    return NULL;
}

static struct label name_of(const struct async_step *step, bool is_full)
{
    if (is_full)
        return label_of("%s", step->name);
    if (step->kind == ASYNC_MACHINE)
        return plain_machine(step->name);
    if (step->kind == ASYNC_METHOD)
        return *step->name == '?' ? label_of("(a runtime-async method)") : plain_callee(step->name);
    const char *call = call_that_makes(step->name);
    return call ? label_of("%s", call) : short_class(step->name, (struct class_traits){0});
}

static struct label step_text(const struct async_step *step, bool is_full)
{
    struct label text = name_of(step, is_full);
    if (step->await_number > 0)
        text = label_of("%s (await %d)", text.text, step->await_number);
    if (step->await_number < 0)
        text = label_of("%s (running)", text.text);
    if (step->repeats > 1)
        text = label_of("%s (x %s)", text.text, units_count(step->repeats).text);
    return text;
}

static struct label awaited_text(const struct async_stack *stack, bool is_full)
{
    struct label text = {""};
    for (size_t i = 0; i < stack->awaited_count; i++)
        text = label_of("%s%s%s", text.text,
                        i > 1 ? ", "
                        : i   ? " of "
                              : "",
                        name_of(&stack->awaited[i], is_full).text);
    return text;
}

struct label async_step_text(const struct async_step *step)
{
    return step_text(step, false);
}

struct label async_awaited_text(const struct async_stack *stack)
{
    return awaited_text(stack, false);
}

static void print_steps(FILE *out, const struct async_stack *stack, int indent, size_t most)
{
    for (size_t i = 0; i < stack->step_count && i < most; i++) {
        const struct async_step *step = &stack->steps[i];
        struct label shared = {""};
        if (step->count != (i ? step[-1].count : stack->count))
            shared = label_of(", %s", counted(step->count, "call").text);
        print_fitted(out, indent, step_text(step, false).text, shared.text, false);
    }
    if (stack->step_count > most)
        console_line(out, "%*s(%s)", indent, "",
                     counted(stack->step_count - most, "more step").text);
}

static struct label headline(const struct async_stack *stack, const char *noun)
{
    return label_of("%s%s%s", counted(stack->count, noun).text,
                    stack->awaited_count ? " waiting on " : "", awaited_text(stack, false).text);
}

void leak_calls_print(FILE *out, const struct leak_calls *calls, int indent)
{
    for (size_t i = 0; i < LEAK_MAX_CALLEES && calls->callees[i].noun; i++) {
        const struct leak_callee *callee = &calls->callees[i];
        struct label text = label_with_method(counted(callee->count, callee->noun).text,
                                              callee->method.text, false);
        print_fitted(out, indent, text.text, "", false);
    }
    if (!calls->stack.count)
        return;
    print_fitted(out, indent, headline(&calls->stack, "async call").text, ":", false);
    print_steps(out, &calls->stack, indent + 2, STEPS_IN_A_LEAK);
}

static bool print_for_people(FILE *out, const struct heap *heap, const struct async_stacks *stacks,
                             size_t top, struct error *error)
{
    int64_t bytes = 0;
    for (size_t i = 0; i < stacks->count; i++)
        bytes += stacks->items[i].bytes;
    if (!stacks->count)
        console_line(out, "No async call is pending in %s.", snapshot_label(heap).text);
    else
        console_line(out, "%s in %s, retaining %s. Each line is awaited by the next.",
                     counted(stacks->call_count, "pending async call").text,
                     snapshot_label(heap).text, units_size(bytes).text);
    for (size_t i = 0; i < stacks->count && i < top; i++) {
        const struct async_stack *stack = &stacks->items[i];
        struct object object;
        if (!object_reader_get(heap->reader, stack->object_id, &object, error))
            return false;
        putc('\n', out);
        print_fitted(out, 0, headline(stack, "call").text,
                     label_of(": %s, %s %s", units_size(stack->bytes).text,
                              stack->count > 1 ? "such as" : "at",
                              object_handle(stack->object_id, &object).text)
                         .text,
                     true);
        print_steps(out, stack, 2, STEPS_FOR_PEOPLE);
    }
    if (stacks->count > top) {
        putc('\n', out);
        console_line(out, "%s left out; --top 0 shows all.",
                     counted(stacks->count - top, "rarer stack").text);
    }
    return console_flush(out, error);
}

static bool add_row(struct table *table, const struct heap *heap, const struct async_stack *stack,
                    struct error *error)
{
    char *text = NULL;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    for (size_t i = 0; stream && i < stack->step_count; i++)
        fprintf(stream, "%s%s", i ? " <- " : "", step_text(&stack->steps[i], true).text);
    bool ok = (stream && fclose(stream) == 0) || error_no_memory(error);
    if (ok) {
        table_integer(table, (int64_t)stack->count);
        table_integer(table, stack->bytes);
        table_text(table, text);
        table_text(table, stack->awaited_count ? awaited_text(stack, true).text : NULL);
    }
    free(text);
    return ok && object_cells(table, heap, stack->object_id, error);
}

static bool print_rows(FILE *out, const struct heap *heap, const struct async_stacks *stacks,
                       const struct async_options *options, struct error *error)
{
    static const struct column columns[] = {
        {"count", NULL, COLUMN_COUNT},
        {"bytes", NULL, COLUMN_BYTES},
        {"stack", NULL, COLUMN_TEXT},
        {"waits_on", NULL, COLUMN_TEXT},
        OBJECT_COLUMNS,
    };
    struct table *table = table_begin(out, options->format, columns, COUNT_OF(columns));
    bool ok = true;
    for (size_t i = 0; ok && i < stacks->count && i < options->top; i++)
        ok = add_row(table, heap, &stacks->items[i], error);
    return table_finish(table, ok, error);
}

static bool has_field_names(const struct heap *heap)
{
    for (uint32_t id = 1; id < class_catalog_limit(heap->catalog); id++) {
        const struct class_layout *layout = class_catalog_layout(heap->catalog, id);
        if (layout && layout->field_count)
            return true;
    }
    return false;
}

size_t async_gaps(const struct heap *heap, const char *gaps[ASYNC_MAX_GAPS])
{
    size_t count = 0;
    if (!has_field_names(heap))
        gaps[count++] =
            "this snapshot has no names of fields, so calls are not joined into stacks, "
            "and only state machines that are tasks count; use collect --full";
    else if (!heap->calls->count)
        gaps[count++] =
            "this snapshot lacks the states of tasks, so the await that a call stands at "
            "is not known, and an idle async iterator counts as pending";
    if (!heap->snapshot.has_all_roots && !heap->snapshot.after_full_gc)
        gaps[count++] = "some roots are missing, so a call that only those hold is left out; "
                        "--next-gc and --full --gc give all";
    return count;
}

static void explain_gaps(const struct heap *heap)
{
    const char *gaps[ASYNC_MAX_GAPS];
    warn_if_sampled(&heap->snapshot);
    for (size_t i = 0, count = async_gaps(heap, gaps); i < count; i++)
        console_note("%s", gaps[i]);
}

bool async_print(FILE *out, const struct heap *heap, const struct async_options *options,
                 struct error *error)
{
    struct graph graph = {0};
    struct async_stacks stacks = {0};
    bool ok = graph_load(heap->store, &heap->snapshot, &graph, error) &&
              async_stacks_find(heap, &graph, NULL, NULL, options->top, &stacks, error);
    graph_free(&graph);
    console_progress_end();
    ok = ok && (options->format == FORMAT_TABLE
                    ? print_for_people(out, heap, &stacks, options->top, error)
                    : print_rows(out, heap, &stacks, options, error));
    if (ok)
        explain_gaps(heap);
    async_stacks_free(&stacks);
    return ok;
}
