/* The text of a tracepoint's fields, in each of its spellings: the kernel's own, that of
 * libtraceevent's plugins, and the raw one of `trace-cmd report -R`. */
#pragma once

#include "formats/text/text.h"

/* Fills in the union of an event whose other fields are set. False if the payload is malformed; one
 * that is sound but tells nothing turns the event into EVENT_OTHER. The payload may start with
 * spaces, which only in a plugin's spelling are part of a name. */
typedef bool (*PayloadDecoder)(Text payload, Event *event);

typedef struct {
    const char *name; /* may have wildcards */
    EventKind kind;
    PayloadDecoder decode;
} PayloadType;

/* Each ends with a row of zeros. */
extern const PayloadType switch_payloads[], task_payloads[], block_payloads[], kvm_payloads[],
    interrupt_payloads[];

bool decode_switch(Text payload, Event *event);

/* The kernel's names for the causes of a VM exit, interned. */
const char *intel_exit_reason(uint32_t number);
const char *amd_exit_reason(uint32_t number);
const char *arm_exit_reason(uint32_t type, uint32_t class);
/* From the plugin's name, or the kernel's own. */
const char *x86_exit_reason(Text name);
