#pragma once

/* A name as an RFC 4180 field: valid UTF-8, quoted where needed, and with an apostrophe before
 * anything that a spreadsheet would take for a formula. Interned; "" for NULL. */
const char *csv_field(const char *text);
