#include "formats/tracepoint/decoder.h"

#include "base/intern.h"

Cursor record_text(const Record *record, int field)
{
    const Field *place = &record->layout->fields[field];
    size_t offset = place->offset;
    size_t size = place->size;
    if (place->placement != FIELD_INLINE) {
        uint32_t location = field_number(record, place);
        offset = (location & UINT16_MAX) + (place->placement == FIELD_REL_LOC ? offset + size : 0);
        size = location >> 16;
    }
    bool inside = offset + size <= record->size;
    return cursor_over(record->bytes + (inside ? offset : 0), inside ? size : 0, false);
}

const char *record_string(const Record *record, int field)
{
    Cursor text = record_text(record, field);
    size_t size = cursor_left(&text);
    return intern((const char *)text.at, text.at ? strnlen((const char *)text.at, size) : 0);
}

const char *record_value_name(const Record *record, int table, uint32_t value)
{
    const GArray *names = record->layout->names[table];
    for (guint i = 0; i < names->len; i++) {
        if (g_array_index(names, NamedValue, i).value == value)
            return g_array_index(names, NamedValue, i).name;
    }
    return NULL;
}
