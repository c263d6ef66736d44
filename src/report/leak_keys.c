#include "report/leak_keys.h"

#include "base/console.h"
#include "report/plain_names.h"

enum { WIDEST_KEY = 40 };

static struct label key_label(const struct table_key_text *key)
{
    struct string_value string = {
        .text = key->text, .text_size = key->size, .length = key->string_length};
    return key->is_string ? string_start(&string, WIDEST_KEY)
                          : label_of("%.*s", (int)key->size, key->text);
}

void leak_keys_print(FILE *out, const struct table_keys *keys, int indent)
{
    struct label list = {""};
    for (size_t i = 0; i < keys->count; i++)
        list = label_of("%s%s%s", list.text, i ? ", " : "", key_label(&keys->keys[i]).text);
    if (keys->count)
        console_line(out, "%*sSome of its keys: %s", indent, "", list.text);
}
