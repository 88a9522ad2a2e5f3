/* A tracepoint's format description, the text of tracefs's events/SYSTEM/NAME/format. */
#pragma once

#include "formats/tracepoint/table.h"

typedef enum {
    FIELD_INLINE,
    FIELD_DATA_LOC, /* holds the size and offset of the real data */
    FIELD_REL_LOC,  /* likewise, with the offset counted from the field's end */
} FieldPlacement;

typedef struct {
    uint32_t offset, size;
    uint8_t placement; /* FieldPlacement */
    bool is_signed;
    bool present;
} FieldPlace;

/* Reads only the first two lines. `name` is interned. */
bool description_identify(const char *text, size_t size, const char **name, uint16_t *id);

/* A field whose line is damaged is absent. */
FieldPlace description_field(const char *description, const char *name);

/* The NamedValues of the print format's call number `index`, from 0, of `function`, which is
 * "__print_symbolic" or "__print_flags"; empty if there is no such call. */
GArray *description_names(const char *description, const char *function, int index);
