/* What `html` and `diagnose --html` share. */
#ifndef HEAPDB_CLI_SERIES_PAGE_H
#define HEAPDB_CLI_SERIES_PAGE_H

#include "cli/selection.h"
#include "formats/output_file.h"
#include "report/page/html.h"

bool series_write_page(const struct series *series, struct html_verdict verdict,
                       const struct output_request *request, struct error *error);

#endif
