#include "base/units.h"

#include <glib.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

Quantity format_duration(int64_t ns)
{
    Quantity out;
    double value = (double)ns;
    double size = fabs(value);
    if (size >= 99.95e6)
        g_snprintf(out.text, sizeof out.text, "%.2f s", value / 1e9);
    else if (size >= 999.5e3)
        g_snprintf(out.text, sizeof out.text, size < 9.995e6 ? "%.2f ms" : "%.1f ms", value / 1e6);
    else if (size >= 1e3)
        g_snprintf(out.text, sizeof out.text, size < 99.95e3 ? "%.1f us" : "%.0f us", value / 1e3);
    else
        g_snprintf(out.text, sizeof out.text, "%" PRId64 " ns", ns);
    return out;
}

Quantity format_count(uint64_t count)
{
    char digits[sizeof(Quantity)];
    int length = g_snprintf(digits, sizeof digits, "%" PRIu64, count);
    Quantity grouped = {{0}};
    for (int from = 0, to = 0; from < length; from++) {
        if (from && (length - from) % 3 == 0)
            grouped.text[to++] = ',';
        grouped.text[to++] = digits[from];
    }
    return grouped;
}

Quantity format_bytes(uint64_t bytes)
{
    Quantity out;
    g_autofree char *text = g_format_size_full(bytes, G_FORMAT_SIZE_IEC_UNITS);
    /* GLib puts a no-break space before the unit, which scripts do not take for a space. */
    g_autofree char *plain = g_str_to_ascii(text, "C");
    g_strlcpy(out.text, plain, sizeof out.text);
    return out;
}

bool parse_duration(const char *text, int64_t *ns)
{
    static const struct {
        const char *suffix;
        double ns;
    } units[] = {{"", 1e9},   {"s", 1e9},  {"ms", 1e6},   {"us", 1e3},  {"µs", 1e3},
                 {"ns", 1.0}, {"m", 6e10}, {"min", 6e10}, {"h", 3.6e12}};
    char *suffix;
    double value = g_ascii_strtod(text, &suffix);
    if (suffix == text || !(value >= 0))
        return false;
    suffix += strspn(suffix, " ");
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
        if (strcmp(suffix, units[i].suffix) == 0 && value * units[i].ns < 4e18) {
            *ns = llround(value * units[i].ns);
            return true;
        }
    }
    return false;
}
