#include "report/page/html.h"

#include "report/page/html_data.h"

/* The make rules in local.mk turn each of these into a list of bytes. */
static const unsigned char style[] = {
#include "report/page/style.inc"
};
static const unsigned char scripts[] = {
#include "report/page/scripts.inc"
};
static const unsigned char d3[] = {
#include "report/page/d3.inc"
};
static const unsigned char d3_licence[] = {
#include "report/page/d3_licence.inc"
};

/* The policy keeps the page off the network, whatever a name in it might say. */
static const char head[] =
    HTML_START "<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
               "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
               "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
               "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"
               "<title>heapdb</title>\n";

/* A program that ends lets go of much, so the snapshot at exit may hide what the verdict names. */
static bool open_last_heap(struct page *page, struct error *error)
{
    const struct html_input *input = page->input;
    for (size_t i = input->count - page->omits_exit; i--;) {
        const struct leak_input *item = &input->items[i];
        page->heap_index = i;
        if (item->snapshot->is_full)
            return heap_open(item->store, item->snapshot, HEAP_ALL, &page->heap, error);
    }
    return true;
}

static bool write_part(struct json *json, const char *key, page_part *write, struct page *page,
                       struct error *error)
{
    /* What an earlier part has read of the heap would otherwise stay resident beside this one's. */
    shelf_release(page->heap ? page->heap->shelf : NULL);
    json_put(json, "%s\"%s\":", json->size ? ",\n" : "", key);
    return write(json, page, error);
}

static bool write_data(const struct html_input *input, FILE *out, struct error *error)
{
    enum { MARKUP = 20 * 1000 }; /* with the escapes in the licence */
    struct page page = {.input = input,
                        .data_limit = PAGE_LIMIT - MARKUP - sizeof style - sizeof scripts -
                                      sizeof d3 - sizeof d3_licence};
    struct json json;
    bool ok =
        json_begin(&json, error) && write_part(&json, "about", html_about, &page, error) &&
        write_part(&json, "timeline", html_timeline, &page, error) &&
        write_part(&json, "memory", html_memory, &page, error) &&
        write_part(&json, "classes", html_classes, &page, error) &&
        write_part(&json, "leaks", html_leaks, &page, error) && open_last_heap(&page, error) &&
        write_part(&json, "retained", html_retained, &page, error) &&
        write_part(&json, "async", html_async, &page, error) &&
        write_part(&json, "allocations", html_allocations, &page, error) &&
        write_part(&json, "holders", html_holders, &page, error) && json_finish(&json, out, error);
    heap_close(page.heap);
    json_free(&json);
    return ok;
}

static void write_d3(FILE *out)
{
    fputs("<pre id=\"d3-licence\" hidden>", out);
    for (const unsigned char *at = d3_licence; *at; at++)
        fprintf(out, *at == '<' || *at == '&' ? "&#%d;" : "%c", *at);
    fprintf(out, "</pre>\n<script>%s</script>\n", d3);
}

bool html_write(const struct html_input *input, FILE *out, struct error *error)
{
    fprintf(out, "%s<style>\n%s</style>\n<body>\n", head, style);
    fputs("<noscript>This page needs JavaScript.</noscript>\n"
          "<script id=\"data\" type=\"application/json\">",
          out);
    if (!write_data(input, out, error))
        return false;
    fputs("</script>\n", out);
    write_d3(out);
    fprintf(out, "<script>\n%s</script>\n</html>\n", scripts);
    return true;
}
