dnl The SQL prompt's line editor is optional.
AC_DEFUN([HEAPDB_CHECK_EDITLINE], [
  AC_ARG_WITH([editline],
    [AS_HELP_STRING([--without-editline], [leave out line editing at the SQL prompt])])
  have_editline=no
  AS_IF([test "$with_editline" != no && test "$enable_cli" != no],
    [PKG_CHECK_MODULES([EDITLINE], [libedit], [have_editline=yes], [:])])
  AS_IF([test "$have_editline" = yes],
    [AC_DEFINE([HAVE_EDITLINE], [1], [Define if libedit is used.])],
    [AC_MSG_NOTICE([building without line editing; it needs libedit-dev])])
  HEAPDB_CHECK_SHELL_FILES
])

dnl The man page and the completion scripts come from running the program.
AC_DEFUN([HEAPDB_CHECK_SHELL_FILES], [
  AM_CONDITIONAL([CAN_RUN_CLI], [test "$enable_cli" != no && test "$cross_compiling" != yes])
  dnl Debian's zsh looks for site-functions only under /usr/local.
  AS_IF([test "$prefix" = /usr && test -f /etc/debian_version],
    [zshcompletiondir='${datadir}/zsh/vendor-completions'],
    [zshcompletiondir='${datadir}/zsh/site-functions'])
  AC_SUBST([zshcompletiondir])
])
