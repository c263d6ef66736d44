#include "store/disk.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/array.h"
#include "base/console.h"
#include "store/internal.h"

void disk_warn_of_network(const char *path)
{
    /* As statfs(2) numbers them. FUSE is left out, as it is as often local. */
    static const struct {
        uint32_t type;
        const char *name;
    } shared[] = {
        {0x6969, "NFS"},    {0xff534d42, "SMB"}, {0xfe534d42, "SMB"}, {0x00c36400, "Ceph"},
        {0x01021997, "9P"}, {0x5346414f, "AFS"}, {0x6b414653, "AFS"}, {0x7461636f, "OCFS2"},
    };
    struct statfs system;
    if (statfs(path, &system) != 0)
        return;
    for (size_t i = 0; i < COUNT_OF(shared); i++)
        if ((uint32_t)system.f_type == shared[i].type)
            console_warn("%s is on a network file system (%s); while it is written, using it "
                         "on two machines can damage it",
                         path, shared[i].name);
}

bool disk_can_map_index(const char *path)
{
    enum { INDEX_PAGE = 4096, AMPLE_ROOM = 64 << 10 };
    struct statfs system;
    return statfs(path, &system) != 0 || system.f_bsize >= INDEX_PAGE || system.f_blocks == 0 ||
           system.f_bavail * (uint64_t)system.f_bsize >= AMPLE_ROOM;
}

void disk_fill_index(struct store *store)
{
    enum { REGION_SIZE = 32 << 10, POPULATE_WRITE = 23 /* older headers lack its MADV_ name */ };
    sqlite3_file *file = NULL;
    void volatile *region = NULL;
    sqlite3_file_control(store->db, "main", SQLITE_FCNTL_FILE_POINTER, &file);
    if (side_file_state(sqlite3_db_filename(store->db, "main"), "-shm").exists &&
        file->pMethods->xShmMap(file, 0, REGION_SIZE, false, &region) == SQLITE_OK && region)
        madvise((void *)region, REGION_SIZE, POPULATE_WRITE);
}

/* Gives an errno. The blocks lie past the file's end, so its size and contents stay as they are. */
static int allocate_up_to(int descriptor, int64_t size)
{
    struct stat status;
    struct rlimit limit;
    if (fstat(descriptor, &status) != 0 || size <= status.st_size)
        return 0;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && (rlim_t)size > limit.rlim_cur)
        return EFBIG;
    while (fallocate(descriptor, FALLOC_FL_KEEP_SIZE, status.st_size, size - status.st_size) != 0)
        if (errno != EINTR)
            return errno;
    return 0;
}

bool disk_reserve(struct store *store, struct error *error)
{
    int64_t page_count, page_size;
    if (store->descriptor < 0)
        return true;
    if (!store_number(store, "PRAGMA main.page_count", NO_VALUES, &page_count, error) ||
        !store_number(store, "PRAGMA main.page_size", NO_VALUES, &page_size, error))
        return false;
    int cause = allocate_up_to(store->descriptor, page_count * page_size);
    return (cause != ENOSPC && cause != EDQUOT && cause != EFBIG) ||
           store_fail_for(store, cause, error);
}

void disk_release(struct store *store)
{
    struct stat status;
    if (fstat(store->descriptor, &status) != 0 ||
        status.st_blocks * S_BLKSIZE <= status.st_size + status.st_blksize ||
        !store_execute(store, "BEGIN EXCLUSIVE", &(struct error){0}))
        return;
    /* Under the lock, and without a log, nobody else can be changing the size. */
    if (!side_file_state(sqlite3_db_filename(store->db, "main"), "-wal").exists &&
        fstat(store->descriptor, &status) == 0 && ftruncate(store->descriptor, status.st_size) != 0)
        console_note("%s keeps some unused room on its disk", store->path);
    store_execute(store, "ROLLBACK", &(struct error){0});
}
