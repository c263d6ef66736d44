dnl The chart library of `heapdb html` is optional.
AC_DEFUN([HEAPDB_CHECK_CHARTS], [])
