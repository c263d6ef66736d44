dnl The Mono agent needs Mono's headers, and nothing of Mono to link against.
AC_DEFUN([HEAPDB_CHECK_MONO], [
  AC_ARG_WITH([mono], [AS_HELP_STRING([--without-mono], [leave out the Mono agent])])
  have_mono=no
  AS_IF([test "$with_mono" != no], [PKG_CHECK_MODULES([MONO], [mono-2], [have_mono=yes], [:])])
  AS_IF([test "$have_mono" = yes], [
    AC_COMPILE_IFELSE([AC_LANG_SOURCE([[_Static_assert(sizeof(void *) == 8, "");]])], [],
      [have_mono=no])
  ])
  AM_CONDITIONAL([HAVE_MONO], [test "$have_mono" = yes])
  AS_IF([test "$have_mono" = no],
    [AC_MSG_NOTICE([building without the Mono agent; it needs 64 bits and the headers in libmono-2.0-dev])])
])
