#include "formats/tracepoint/table.h"

#include "base/intern.h"

#include <sys/sysmacros.h>

/* The last list ends with wildcards. */
static const TracepointType *const subsystems[] = {sched_tracepoints, block_tracepoints,
                                                   kvm_tracepoints, marker_tracepoints,
                                                   interrupt_tracepoints};

const TracepointType *tracepoint_type_named(const char *system, const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(subsystems); i++) {
        for (const TracepointType *row = subsystems[i]; row->name; row++) {
            if ((!system || strcmp(system, row->system) == 0) &&
                (row->name[0] == '*' ? g_str_has_suffix(name, row->name + 1)
                                     : strcmp(name, row->name) == 0))
                return row;
        }
    }
    return NULL;
}

const TracepointType *tracepoint_type_of_perfetto(uint32_t number)
{
    for (size_t i = 0; number && i < G_N_ELEMENTS(subsystems); i++) {
        for (const TracepointType *row = subsystems[i]; row->name; row++) {
            if (row->perfetto == number)
                return row;
        }
    }
    return NULL;
}

const char *tracepoint_vector_name(const char *name)
{
    const char *suffix = strrchr(name, '_');
    return intern(name, suffix ? (size_t)(suffix - name) : 0);
}

uint32_t device_from_user_space(uint64_t device)
{
    return major(device) << MINOR_BITS | minor(device);
}

const char *field_string(const Fields *fields, int field)
{
    const FieldValue *value = &fields->values[field];
    return value->present ? intern(value->length ? value->text : "", value->length) : NULL;
}

Comm field_comm(const Fields *fields, int field)
{
    const FieldValue *value = &fields->values[field];
    return comm_from(value->length ? value->text : "", value->length);
}
