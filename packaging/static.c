/* Only in the static command line. To look a user up, glibc would load the name-service modules
 * that the system lists, and those work only with the very glibc that they came with. */
#include <nss.h>

__attribute__((constructor)) static void look_users_up_in_files(void)
{
    __nss_configure_lookup("passwd", "files");
}
