#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "formats/stack_export.h"

/* The format has no quoting, so a semicolon in a name is escaped as a line break is. */
static void write_name(const char *name, FILE *out)
{
    for (;;) {
        size_t size = strcspn(name, ";");
        text_write_escaped(out, name, size);
        if (!name[size])
            return;
        fputs("\\x3b", out);
        name += size + 1;
    }
}

bool folded_write(const struct stack_tree *tree, FILE *out, struct error *error)
{
    uint32_t *names = calloc(tree->frame_count + 1, sizeof *names);
    if (!names)
        return error_no_memory(error);
    for (size_t i = STACK_TOP + 1; i < tree->frame_count; i++) {
        if (!tree->frames[i].bytes)
            continue;
        size_t depth = 0;
        for (size_t at = i; at != STACK_TOP; at = tree->frames[at].parent)
            names[depth++] = tree->frames[at].name;
        while (depth--) {
            write_name(stack_tree_text(tree, names[depth]), out);
            putc(depth ? ';' : ' ', out);
        }
        fprintf(out, "%" PRId64 "\n", tree->frames[i].bytes);
    }
    free(names);
    return true;
}
