#include "formats/foreign.h"

#include <glib.h>
#include <stdbool.h>

#define CTF                                                                                        \
    "in CTF, the format of LTTng, which whywait does not read. Convert its folder with:\n"         \
    "babeltrace2 --clock-seconds FOLDER | whywait-from-ctf > trace.txt"

static const struct {
    const char *start; /* a regular expression */
    const char *description;
} formats[] = {
    {"\\xc1\\x1f\\xfc\\xc1|\\xc1\\xfc\\x1f\\xc1|\\x57\\x1d\\xd1\\x75|\\x75\\xd1\\x1d\\x57|/\\* CTF "
     "1|"
     "\\x1e\\s*\\{[^\\x1e]{0,1000}\"preamble\"",
     CTF},
    {"(\\xef\\xbb\\xbf)?\\s*(\\{.{0,4000}\"(traceEvents|systemTraceEvents)\"|\\[\\s*\\{.{0,4000}"
     "\"ph\")",
     "in Chrome's JSON trace format, which whywait does not read. Record in Perfetto's format, or, "
     "if it was recorded with system tracing, take the kernel's part out with:\n"
     "jq -r .systemTraceEvents FILE > trace.txt"},
    {"FLR\\x00", "a Java Flight Recorder file, which whywait does not read. For 'whywait flame', "
                 "convert it with "
                 "async-profiler's:\njfrconv -o collapsed FILE stacks.folded"},
    {"SIMPLEPERF\\x01",
     "the protobuf of 'simpleperf report-sample', which whywait does not read. Give the perf.data "
     "that it was made from"},
    {"([^\\n]{0,200}\\n){0,5}Tracing (blocked time \\(us\\)|\\d+ functions for )",
     "the text of bcc's offwaketime, wakeuptime or stackcount. Run that with -f, for folded "
     "stacks"},
};

const char *foreign_format(const uint8_t *head, size_t size)
{
    for (size_t i = 0; size && i < G_N_ELEMENTS(formats); i++) {
        g_autoptr(GRegex) regex =
            g_regex_new(formats[i].start, G_REGEX_ANCHORED | G_REGEX_RAW | G_REGEX_DOTALL, 0, NULL);
        if (g_regex_match_full(regex, (const char *)head, (gssize)size, 0, 0, NULL, NULL))
            return formats[i].description;
    }
    return NULL;
}
