AC_INIT([heapdb], [0.1.0])
AC_CONFIG_SRCDIR([src/wire/wire.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AM_PROG_AR
LT_INIT([disable-static])
PKG_PROG_PKG_CONFIG

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
WARNING_CFLAGS="-Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes"
AS_IF([test "$enable_werror" = yes], [WARNING_CFLAGS="$WARNING_CFLAGS -Werror"])
AC_SUBST([WARNING_CFLAGS])

AC_ARG_ENABLE([cli],
  [AS_HELP_STRING([--disable-cli], [build only the agents, which need libc alone])])
AM_CONDITIONAL([BUILD_CLI], [test "$enable_cli" != no])
AS_IF([test "$enable_cli" != no], [
  PKG_CHECK_MODULES([CORE], [sqlite3 >= 3.37 liblz4 libxxhash >= 0.8 zlib libmd libarchive >= 3.4])
  PKG_CHECK_MODULES([CAPSTONE], [capstone >= 4])
  CORE_LIBS="$CORE_LIBS $CAPSTONE_LIBS"
  PKG_CHECK_MODULES([CUNIT], [cunit], [have_cunit=yes],
    [AC_MSG_WARN([CUnit was not found: "make check" will fail])])
])

HEAPDB_CHECK_MONO
HEAPDB_CHECK_EDITLINE
HEAPDB_CHECK_CHARTS

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
