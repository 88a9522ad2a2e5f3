/* The field getter for text. It tries a tracepoint's print formats, and then the NAME=VALUE words
 * of `trace-cmd report -R` and of Perfetto's conversion. */
#pragma once

#include "formats/text/text.h"
#include "formats/tracepoint/table.h"

typedef struct PrintedFields PrintedFields;

/* `converted` is for Perfetto's conversion to text, whose numbers are all decimal. */
PrintedFields *printed_fields_new(const TracepointType *type, const char *name, bool converted);
/* Fills in the zeroed union of an event, or turns it into EVENT_OTHER if the payload is sound but
 * tells nothing. False if it is malformed. */
bool printed_fields_decode(const PrintedFields *printed, Text payload, Event *event);
