#include "record/address_queue.h"

#include <string.h>

enum { FIRST_SIZE = 64 << 10 };

static bool grow(struct address_queue *queue, struct error *error)
{
    struct scratch_block larger;
    size_t size = queue->count ? queue->block.size * 2 : FIRST_SIZE;
    if (!scratch_allocate(queue->scratch, size, &larger, error))
        return false;
    if (queue->count)
        memcpy(larger.data, queue->block.data, queue->count * sizeof(struct queued));
    scratch_free(queue->scratch, &queue->block);
    queue->block = larger;
    return true;
}

bool address_queue_push(struct address_queue *queue, const struct queued *item, struct error *error)
{
    if ((queue->count + 1) * sizeof *item > queue->block.size && !grow(queue, error))
        return false;
    struct queued *items = queue->block.data;
    size_t at = queue->count++;
    for (; at > 0 && items[(at - 1) / 2].address > item->address; at = (at - 1) / 2)
        items[at] = items[(at - 1) / 2];
    items[at] = *item;
    return true;
}

void address_queue_replace_lowest(struct address_queue *queue, struct queued item)
{
    struct queued *items = queue->block.data;
    size_t at = 0;
    for (size_t child = 1; child < queue->count; child = at * 2 + 1) {
        if (child + 1 < queue->count && items[child + 1].address < items[child].address)
            child++;
        if (items[child].address >= item.address)
            break;
        items[at] = items[child];
        at = child;
    }
    items[at] = item;
}

struct queued address_queue_pop(struct address_queue *queue)
{
    const struct queued *items = queue->block.data;
    struct queued lowest = items[0];
    address_queue_replace_lowest(queue, items[--queue->count]);
    return lowest;
}

void address_queue_free(struct address_queue *queue)
{
    scratch_free(queue->scratch, &queue->block);
    queue->count = 0;
}
