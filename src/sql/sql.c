#include "sql/sql.h"

#include "store/verify.h"

#define ITEM(name) bool name##_register(struct store *store, struct error *error);
#include "sql/part_list.h"
#undef ITEM

bool sql_register(struct store *store, struct error *error)
{
    /* Any query may follow, and the plain tables have no other chance to fail on damage. */
    if (!store_verify(store, PART_ALL, error))
        return false;
#define ITEM(name)                                                                                 \
    if (!name##_register(store, error))                                                            \
        return false;
#include "sql/part_list.h"
#undef ITEM
    return true;
}
