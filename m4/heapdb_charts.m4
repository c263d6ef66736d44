dnl The chart library of `heapdb html` is compiled in, and goes into each page with its licence.
dnl --without-d3 is accepted for the sake of older build scripts, and changes nothing.
AC_DEFUN([HEAPDB_CHECK_CHARTS], [
  AC_ARG_WITH([d3],
    [AS_HELP_STRING([--with-d3=DIR],
      [take the d3 package, version 5 or later, from DIR (default: the system's)])],
    [], [with_d3=yes])
  D3_SCRIPT= D3_LICENCES=
  AS_IF([test "$enable_cli" != no], [
    AS_IF([test "$with_d3" = no], [AC_MSG_NOTICE([--without-d3 has no effect: the page needs d3])])
    AS_CASE([$with_d3],
      [yes | no | check], [d3_folders="/usr/share/nodejs/d3 /usr/lib/nodejs/d3 /usr/lib/node_modules/d3"],
      [d3_folders=`cd "$with_d3" 2>/dev/null && pwd`])
    AC_MSG_CHECKING([for d3])
    for d3_folder in $d3_folders; do
      # Debian keeps the licences of d3 and its modules with their documentation.
      d3_licences=`ls "$d3_folder/LICENSE" 2>/dev/null || ls /usr/share/doc/node-d3*/copyright 2>/dev/null`
      AS_IF([test -r "$d3_folder/dist/d3.min.js" && test -n "$d3_licences"], [
        D3_SCRIPT=$d3_folder/dist/d3.min.js
        D3_LICENCES=`echo $d3_licences`
        break])
    done
    AC_MSG_RESULT([${D3_SCRIPT:-no}])
    AS_IF([test -z "$D3_SCRIPT"],
      [AC_MSG_ERROR([d3 was not found; install the package node-d3, or give --with-d3=DIR, a folder with dist/d3.min.js and LICENSE])])])
  AC_SUBST([D3_SCRIPT])
  AC_SUBST([D3_LICENCES])
])
