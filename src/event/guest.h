/* A guest whose own trace is joined to its host's. Its CPUs come after the host's, and its threads
 * are threads like any other. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    MAX_GUESTS = 64,
    /* The tids and pids of the Nth guest have N times this added, which no kernel's reach. */
    GUEST_TID_BASE = 10000000,
    /* Their disks get numbers under this major, which no kernel has, and are known by name. */
    GUEST_DISK_MAJOR = 4095,
};

typedef struct {
    const char *path;   /* of its trace; interned */
    const char *vm;     /* the name of its VM; interned */
    GArray *vcpu_tids;  /* int32_t: the host's thread for each of its CPUs */
    uint16_t first_cpu; /* what its CPU 0 is called in the joined trace */
    bool synchronised;  /* its recorder put it on the host's clock; else its events were fitted */
    int64_t clock_error_ns; /* how far its times may be off */
} Guest;

/* "dd in web", interned; `name` itself if `guest` is NULL. */
const char *name_in_guest(const Guest *guest, const char *name);
