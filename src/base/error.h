/* Errors are GErrors. A message names the file, the line or byte, the cause and what to do. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define WHYWAIT_ERROR g_quark_from_static_string("whywait")

typedef enum {
    ERROR_FAILED,      /* unusable input or a failed operation: exit 1 */
    ERROR_USAGE,       /* exit 2 */
    ERROR_CLOSED_PIPE, /* whoever read our output has left: no message */
} ErrorCode;

/* Both set *error and return false, for `return fail(error, ...)`. */
#define fail(error, ...) (g_set_error(error, WHYWAIT_ERROR, ERROR_FAILED, __VA_ARGS__), false)
#define fail_usage(error, ...) (g_set_error(error, WHYWAIT_ERROR, ERROR_USAGE, __VA_ARGS__), false)
