/* A profile in pprof's format: a gzipped protocol buffer. */
#pragma once

#include "base/error.h"
#include "query/profile/profile.h"

#include <stdio.h>

/* Each sample has wall, CPU and off-CPU nanoseconds, or as much of that as the profile holds, and
 * the labels "state" and "thread". Failed writes are left for output_commit(). */
bool write_pprof(FILE *out, const Profile *profile, GError **error);
