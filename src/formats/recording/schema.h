/* The records of a recording, for its writer and its reader alike. Released files depend on every
 * number and on the order of fields: add record types, and add fields at the end. */
#pragma once

#include "event/event.h"

typedef enum {
    RECORD_STRING = 1,
    RECORD_STACK = 2,
    RECORD_SESSION = 3,
    RECORD_FACT = 4,
    RECORD_WARNING = 5,
    RECORD_DEVICE = 6,
    RECORD_SAMPLE_SOURCE = 7,
    RECORD_END = 8,
    RECORD_COUNTER = 9,
    RECORD_LATE_NAME = 14,
    RECORD_RESOURCE = 16,
    RECORD_WAIT_SITE = 17,
    RECORD_FIRST_EVENT = 32, /* this and every later type starts with a step in time */
} RecordType;

enum { SESSION_SCOPED = 1, SESSION_SUMMARY = 2 };

typedef enum {
    FIELD_UNSIGNED,
    FIELD_SIGNED,
    FIELD_EARLIER, /* a time, or -1, stored as how long before the event's own it is */
    FIELD_STRING,
    FIELD_STACK,
    FIELD_SITE,
    FIELD_COMM,
} FieldType;

/* A member of Event, and the values that a file may give it. */
typedef struct {
    uint8_t type, offset, size;
    int64_t min, max;
} Field;

typedef struct {
    uint8_t type; /* 0 for a kind of event that recordings do not hold */
    uint8_t field_count;
    const Field *fields;
    const char *kernel_name; /* or NULL */
} EventSchema;

extern const EventSchema event_schemas[EVENT_KIND_COUNT];

static inline uint64_t zigzag(int64_t value)
{
    return ((uint64_t)value << 1) ^ (uint64_t)(value >> 63);
}

static inline int64_t unzigzag(uint64_t value)
{
    return (int64_t)(value >> 1) ^ -(int64_t)(value & 1);
}
