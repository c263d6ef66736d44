#include "report/path_lines.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/collection_parts.h"
#include "base/console.h"
#include "base/text.h"
#include "base/units.h"
#include "report/plain_names.h"

enum {
    NARROWEST_STEP = 40,
    WIDTH_IN_A_PIPE = 140,
    LINES_OF_APPROACH = 2, /* of the framework's, kept before the program's object or the target */
};

/* The steps from `first` to `last` make one line. */
struct line {
    uint16_t first, last;
    bool is_hidden;
};

struct outline {
    const struct path *path; /* with the most steps that are known */
    uint32_t owner_id;
    struct line lines[PATH_MAX_STEPS];
    size_t count;
    size_t start; /* the line of the owner; 0 when that is the root */
};

static size_t room_for_text(FILE *out, int indent, const char *suffix)
{
    size_t width = console_width(out) == SIZE_MAX ? WIDTH_IN_A_PIPE : console_width(out);
    size_t taken = (size_t)indent + strlen(suffix);
    return width > taken + NARROWEST_STEP ? width - taken : NARROWEST_STEP;
}

void print_fitted(FILE *out, int indent, const char *text, const char *suffix, bool is_heading)
{
    char escaped[TEXT_ESCAPE_GROWTH * sizeof(struct label) + 1];
    size_t size = text_escape(text, strnlen(text, sizeof(struct label)), escaped);
    size = text_shorten(escaped, size, room_for_text(out, indent, suffix), console_has_unicode());
    bool is_bold = is_heading && console_has_colour(out);
    fprintf(out, "%*s%s%.*s%s%s\n", indent, "", is_bold ? console_style(STYLE_BOLD) : "", (int)size,
            escaped, is_bold ? console_style(STYLE_PLAIN) : "", suffix);
}

static bool is_container(const struct path_step *step)
{
    return step->class && step->traits.kind == CLASS_CONTAINER;
}

static bool is_inside_collection(const struct path_step *head, const struct path_step *step)
{
    return is_container(head) && is_container(step) &&
           collection_has_part(head->class, step[-1].class, step->field, step->class);
}

/* Do the two steps after this one lead through its invocation list to one of its handlers? */
static bool has_invocation_list(const struct path_step *step)
{
    return step[0].class && step[1].class && step[2].class &&
           strcmp(step[0].class, step[2].class) == 0 &&
           (step->traits.kind == CLASS_PLUMBING || !step[1].field) &&
           delegate_has_list(step->class, step[1].field, step[1].class);
}

static bool is_async(const struct path_step *step)
{
    return step->class && strncmp(short_class(step->class, step->traits).text, "async ", 6) == 0;
}

static size_t end_of_line(const struct outline *outline, size_t first)
{
    const struct path_step *steps = outline->path->steps;
    size_t count = outline->path->step_count, last = first;
    if (first + 2 < count && has_invocation_list(&steps[first]))
        return first + 2;
    /* In a debug build the state machine is an object apart from its box. */
    if (first + 2 < count && steps[first + 1].field &&
        strcmp(steps[first + 1].field, "StateMachine") == 0 && is_async(&steps[first]))
        return first + 1;
    /* What was asked about keeps its line. */
    while (last + 2 < count && steps[last + 1].object_id != outline->owner_id &&
           is_inside_collection(&steps[first], &steps[last + 1]))
        last++;
    return last;
}

static const struct path_step *head_of(const struct outline *outline, size_t line)
{
    return &outline->path->steps[outline->lines[line].first];
}

static bool is_of_program(const struct path_step *step)
{
    return step->class && class_kind_is_user(step->traits.kind);
}

static bool has_root_of_program(const struct path *path)
{
    return path->root_name && !name_is_framework(path->root_name) &&
           strncmp(path->root_name, "thread ", strlen("thread ")) != 0;
}

static bool has_fork(const struct outline *outline, size_t line)
{
    for (size_t at = outline->lines[line].first; at <= outline->lines[line].last; at++)
        if (outline->path->steps[at].is_fork)
            return true;
    return false;
}

/* The line of the last singleton that holds most of the path's group, or 0. The objects above it
 * then only lead to its container, even if they are the program's. */
static size_t find_singleton_above_fork(const struct outline *outline)
{
    for (size_t i = 0, singleton = 0; i < outline->count; i++) {
        if (head_of(outline, i)->is_singleton)
            singleton = i;
        if (has_fork(outline, i))
            return singleton;
    }
    return 0;
}

/* The line to start at: that of `owner_id` if the caller gave one, or else the root if it is the
 * program's. Under a root of the framework's it is a singleton, or an async method that is the
 * first object of the program. */
static size_t find_owner(const struct outline *outline)
{
    for (size_t i = 0; outline->owner_id && i < outline->count; i++)
        for (size_t at = outline->lines[i].first; at <= outline->lines[i].last; at++)
            if (outline->path->steps[at].object_id == outline->owner_id &&
                outline->path->steps[at].class)
                return i;
    /* A .gcdump may not say whose a static is. It could be what keeps an async method waiting. */
    bool is_root_known = !outline->path->root_name || *outline->path->root_name != '?';
    if (!outline->path->root_kind || (is_root_known && has_root_of_program(outline->path)))
        return 0;
    size_t owner = find_singleton_above_fork(outline);
    if (owner)
        return owner;
    for (size_t i = 0; i < outline->count; i++) {
        const struct path_step *step = head_of(outline, i);
        if (step->is_singleton ||
            (is_root_known && i + 1 < outline->count && is_of_program(step) && is_async(step)))
            owner = i;
        if (is_of_program(step))
            break;
    }
    return owner;
}

/* Of each run of the framework's lines, the first stays, as it names a field of the program, and so
 * do the last ones, which say what the framework holds the next object in. */
static void hide_framework_runs(struct outline *outline)
{
    size_t run = outline->start;
    if (outline->start > 0 || is_of_program(head_of(outline, 0)))
        run++;
    for (size_t i = run; i < outline->count; i++) {
        const struct path_step *step = head_of(outline, i);
        if (!is_of_program(step) && !step->is_singleton && i + 1 < outline->count)
            continue;
        size_t kept = step->is_singleton ? 0 : LINES_OF_APPROACH;
        for (size_t at = run + 1; i >= run + kept + 3 && at < i - kept; at++)
            outline->lines[at].is_hidden = true;
        run = i + 1;
    }
}

/* A fork stays in sight with the line before it, which says whose it is, and so does the collection
 * of an item. */
static void reveal_needed_lines(struct outline *outline)
{
    struct line *lines = outline->lines;
    for (size_t i = 1; i < outline->count; i++)
        if (has_fork(outline, i))
            lines[i].is_hidden = lines[i - 1].is_hidden = false;
    for (size_t i = outline->count - 1; i > 0; i--)
        if (!lines[i].is_hidden && is_container(head_of(outline, i - 1)))
            lines[i - 1].is_hidden = false;
    /* Saying that one line is hidden takes a line too. */
    for (size_t i = 1; i + 1 < outline->count; i++)
        lines[i].is_hidden &= lines[i - 1].is_hidden || lines[i + 1].is_hidden;
}

static void draw_outline(const struct path *path, struct outline *outline)
{
    outline->path = path->whole ? path->whole : path;
    outline->owner_id = path->owner_id;
    outline->count = outline->start = 0;
    for (size_t first = 0, last; first < outline->path->step_count; first = last + 1) {
        last = end_of_line(outline, first);
        outline->lines[outline->count++] = (struct line){(uint16_t)first, (uint16_t)last, false};
    }
    if (outline->count == 0)
        return;
    outline->start = find_owner(outline);
    hide_framework_runs(outline);
    reveal_needed_lines(outline);
}

/* The objects in the lines from `first` up to `end`. */
static int64_t count_hops(const struct outline *outline, size_t first, size_t end)
{
    int64_t count = 0;
    for (const struct path_step *step = head_of(outline, first); step < head_of(outline, end);
         step++)
        count += (int64_t)step->cycle * (step->repeats - 1) + 1;
    return count;
}

static struct label field_of_line(const struct outline *outline, size_t line)
{
    const struct path_step *step = head_of(outline, line), *holder = head_of(outline, line - 1);
    bool is_item =
        is_container(holder) && holder != step - 1 && !is_inside_collection(holder, step);
    return is_item ? plain_item(holder->class, step->field) : plain_field(step->field);
}

static struct label lead_of_line(const struct outline *outline, size_t line, bool is_brief)
{
    const struct path_step *step = head_of(outline, line);
    struct label lead = {""};
    if (line == 0)
        lead = is_brief ? brief_root(outline->path->holder) : plain_root(outline->path->holder);
    else if (line > outline->start && !step->is_singleton)
        lead = field_of_line(outline, line);
    return label_of("%.400s%s%s", lead.text, *lead.text ? ": " : "",
                    step->is_singleton ? "singleton " : "");
}

static struct label class_of_line(const struct outline *outline, size_t line)
{
    const struct path_step *step = head_of(outline, line);
    bool stands_alone = line > 0 && (line == outline->start || step->is_singleton);
    return stands_alone ? plain_class_with(step->class, step->traits)
                        : short_class(step->class, step->traits);
}

static struct label text_of_line(const struct outline *outline, size_t line, bool is_brief)
{
    return label_of("%s%s", lead_of_line(outline, line, is_brief).text,
                    class_of_line(outline, line).text);
}

/* " of 16,000", " (x 4,999)", " (last 2 steps x 40)" */
static void write_figures(const struct outline *outline, size_t line, FILE *out)
{
    const struct line *lines = outline->lines;
    const struct path_step *head = head_of(outline, line);
    bool is_owners = outline->owner_id && line <= outline->start + 1 &&
                     head_of(outline, outline->start)->object_id == outline->owner_id;
    if (head->item_count && (!head->is_one_of_many || is_owners))
        fprintf(out, " %s %s", class_is_array(head->class) ? "holding" : "of",
                units_count((int64_t)head->item_count).text);
    for (size_t at = lines[line].first; at <= lines[line].last; at++) {
        const struct path_step *step = &outline->path->steps[at];
        size_t cycle_start = at + 1 - step->cycle, first = line;
        if (step->repeats == 1 || cycle_start > lines[line].first)
            continue;
        while (lines[first].first > cycle_start && first > outline->start)
            first--;
        first += first < line && lines[first].first < cycle_start;
        if (first == line)
            fprintf(out, " (x %s)", units_count(step->repeats).text);
        else
            fprintf(out, " (last %zu steps x %s)", line - first + 1,
                    units_count(step->repeats).text);
    }
    if (line == outline->start && line > 0) {
        int64_t hidden = count_hops(outline, 0, line);
        fprintf(out, "   (%s step%s from %s root hidden; --full-paths)", units_count(hidden).text,
                hidden == 1 ? "" : "s", outline->path->is_conservative ? "a conservative" : "the");
    }
}

/* The framework's own methods say little. Other paths that this one stands for may have a delegate
 * of another method. */
static struct label with_method(struct label text, const struct path_step *step, bool is_full)
{
    if (!step->method || (!is_full && name_is_framework(step->method)))
        return text;
    return label_of("%s%s", label_with_method(text.text, step->method, is_full).text,
                    step->is_one_of_many ? ", for one" : "");
}

static struct label figures_of_line(const struct outline *outline, size_t line)
{
    struct label figures = {""};
    FILE *stream = fmemopen(figures.text, sizeof figures.text - 1, "w");
    if (stream) {
        write_figures(outline, line, stream);
        fclose(stream);
    }
    return figures;
}

static void print_line(FILE *out, const struct outline *outline, size_t line, int indent)
{
    struct label figures = figures_of_line(outline, line);
    bool is_start = line == outline->start;
    indent += is_start ? 0 : 2;
    const struct path_step *last = &outline->path->steps[outline->lines[line].last];
    struct label text = with_method(text_of_line(outline, line, false), last, false);
    /* A cut in the middle would hit the root's class and field, so its namespace goes first. */
    if (text_width(text.text, strlen(text.text)) > room_for_text(out, indent, figures.text))
        text = with_method(text_of_line(outline, line, true), last, false);
    print_fitted(out, indent, text.text, figures.text, is_start);
}

static bool is_left_out(const struct outline *outline, size_t line)
{
    return outline->lines[line].is_hidden || !head_of(outline, line)->class;
}

static void print_in_full(FILE *out, const struct path *path, int indent)
{
    console_heading(out, "%*s%s", indent, "", path->holder);
    for (size_t i = 0; i < path->step_count; i++)
        console_line(out, "%*s  -> %s", indent, "",
                     with_method(path_step_label(&path->steps[i]), &path->steps[i], true).text);
}

void path_print(FILE *out, const struct path *path, int indent, bool is_full)
{
    struct outline outline;
    draw_outline(path, &outline);
    if (is_full || outline.count == 0) {
        print_in_full(out, outline.path, indent);
        return;
    }
    for (size_t line = outline.start, end; line < outline.count; line = end) {
        for (end = line; is_left_out(&outline, end);)
            end++;
        if (end == line)
            print_line(out, &outline, end++, indent);
        else
            fprintf(out, "%*s  (%s steps hidden; --full-paths)\n", indent, "",
                    units_count(count_hops(&outline, line, end)).text);
    }
}

static void visit_in_full(const struct path *path, path_line_visitor *visit, void *context)
{
    visit(context, &(struct path_line){.lead = label_of("%s", path->holder)});
    for (const struct path_step *step = path->steps; step < path->steps + path->step_count;
         step++) {
        struct path_line line = {.lead = path_step_label(step), .class = step->class};
        struct path_step nameless = {.class = "", .repeats = step->repeats, .cycle = step->cycle};
        if (step->class) {
            line.lead = step->field ? label_of("%s: ", step->field) : (struct label){""};
            line.spelling = label_of("%s", step->class);
            line.rest = with_method(path_step_label(&nameless), step, true);
        }
        visit(context, &line);
    }
}

void path_visit_lines(const struct path *path, bool is_full, path_line_visitor *visit,
                      void *context)
{
    struct outline outline;
    draw_outline(path, &outline);
    if (is_full || outline.count == 0) {
        visit_in_full(outline.path, visit, context);
        return;
    }
    for (size_t at = outline.start, end; at < outline.count; at = end) {
        struct path_line line = {0};
        for (end = at; is_left_out(&outline, end);)
            end++;
        if (end == at) {
            const struct path_step *last = &outline.path->steps[outline.lines[end++].last];
            line.class = head_of(&outline, at)->class;
            line.lead = lead_of_line(&outline, at, false);
            line.spelling = class_of_line(&outline, at);
            line.rest = label_of("%s%s", with_method((struct label){""}, last, false).text,
                                 figures_of_line(&outline, at).text);
        } else {
            line.lead = label_of("(%s steps hidden; --full-paths)",
                                 units_count(count_hops(&outline, at, end)).text);
        }
        visit(context, &line);
    }
}

static void write_without_index(FILE *out, const char *line)
{
    if (*line == '[') {
        putc(*line++, out);
        line += strspn(line, "0123456789");
    }
    fprintf(out, "%s\n", line);
}

char *path_gist(const struct path *path)
{
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return NULL;
    struct outline outline;
    draw_outline(path, &outline);
    for (size_t line = outline.start; line < outline.count; line++)
        if (!is_left_out(&outline, line))
            write_without_index(out, text_of_line(&outline, line, false).text);
    if (fclose(out) == 0)
        return text;
    free(text);
    return NULL;
}
