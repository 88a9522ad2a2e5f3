/* The tuned paths for the text of switches and wake-ups, in each of its spellings: the kernel's
 * own, that of libtraceevent's plugin, and the raw one of `trace-cmd report -R`.
 *
 * Each fills in the union of an event whose other fields are set, and is false if the payload is
 * malformed. The payload may start with spaces, which only in the plugin's spelling are part of a
 * name. */
#pragma once

#include "formats/text/text.h"

bool decode_switch(Text payload, Event *event);
/* A wake-up that had no effect becomes EVENT_OTHER. */
bool decode_wake(Text payload, Event *event);
