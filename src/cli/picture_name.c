#include "cli/picture_name.h"

#include <string.h>

static bool has_extension(const char *path, const char *wanted)
{
    const char *dot = path ? strrchr(path, '.') : NULL;
    return dot && g_ascii_strcasecmp(dot + 1, wanted) == 0;
}

bool names_svg(const char *path)
{
    return has_extension(path, "svg");
}

bool check_picture_name(const char *path, const char *instead, GError **error)
{
    static const char *const others[] = {"png", "jpg",  "jpeg", "gif", "webp", "bmp",
                                         "tif", "tiff", "pdf",  "ps",  "eps"};
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++) {
        if (has_extension(path, others[i]))
            return fail_usage(
                error,
                "cannot write a .%s file, only %s. A browser or rsvg-convert converts an SVG",
                others[i], instead);
    }
    return true;
}
