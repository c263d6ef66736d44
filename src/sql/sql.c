#include "sql/sql.h"

#define ITEM(name) bool name##_register(struct store *store, struct error *error);
#include "sql/part_list.h"
#undef ITEM

bool sql_register(struct store *store, struct error *error)
{
#define ITEM(name)                                                                                 \
    if (!name##_register(store, error))                                                            \
        return false;
#include "sql/part_list.h"
#undef ITEM
    return true;
}
