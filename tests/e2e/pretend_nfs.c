/* Preloaded, it makes every file seem to be on NFS. */
#include <linux/magic.h>
#include <sys/vfs.h>

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int statfs(const char *path, struct statfs *system)
{
    (void)path;
    *system = (struct statfs){.f_type = NFS_SUPER_MAGIC};
    return 0;
}
