/* Linked into a test build of the agent, around the making of an unaided walk's ranges. The file
 * that WALK_MISLEADS names has a letter for each coming attempt, the last first, and loses it:
 *   t  no thread is known, so the walk runs into an allocation context
 *   s  the last range but one starts a word late, so the walk takes a field for a class */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "clr/object_ranges.h"

typedef bool range_maker(const struct clr *clr, uintptr_t first_thread,
                         struct object_ranges *ranges);
range_maker make_real_ranges __asm__("__real_clr_object_ranges_make");
range_maker make_wrong_ranges __asm__("__wrap_clr_object_ranges_make");

static char take_letter(void)
{
    const char *path = getenv("WALK_MISLEADS");
    int file = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
    if (file < 0)
        return 0;
    char letter = 0;
    off_t last = lseek(file, -1, SEEK_END);
    if (last >= 0 && (read(file, &letter, 1) != 1 || ftruncate(file, last) != 0))
        abort();
    close(file);
    return letter;
}

bool make_wrong_ranges(const struct clr *clr, uintptr_t first_thread, struct object_ranges *ranges)
{
    char letter = take_letter();
    if (!make_real_ranges(clr, letter == 't' ? 0 : first_thread, ranges))
        return false;
    if (letter == 's') {
        ranges->items[ranges->count - 2].start += sizeof(uintptr_t);
        ranges->items[ranges->count - 2].size -= sizeof(uintptr_t);
    }
    return true;
}
