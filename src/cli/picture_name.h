/* What the name of a picture's file asks for. */
#pragma once

#include "base/error.h"

/* `path` may be NULL. */
bool names_svg(const char *path);
/* Refuses a name, such as x.png, that promises a format which whywait does not write. `instead`
 * names those that the command does. `path` may be NULL. */
bool check_picture_name(const char *path, const char *instead, GError **error);
