#include "query/profile/frame_name.h"

#include "base/intern.h"

#include <inttypes.h>
#include <string.h>

/* Past the bracket that closes the one at `open`; the end if there is none. */
static const char *after_group(const char *open)
{
    int depth = 0;
    const char *at = open;
    do {
        depth += strchr("(<{", *at) ? 1 : strchr(")>}", *at) ? -1 : 0;
    } while (*++at && depth > 0);
    return at;
}

/* Whether what ends at `at` is a scope, as in f()::g and, for a method, f() const::g. */
static bool is_scope(const char *at)
{
    static const char *const qualifiers[] = {" const", " volatile", " &&", " &"};
    for (size_t i = 0; i < G_N_ELEMENTS(qualifiers); i++)
        at += g_str_has_prefix(at, qualifiers[i]) ? strlen(qualifiers[i]) : 0;
    return g_str_has_prefix(at, "::");
}

/* Not every parenthesis opens the parameters: std::function<int (int)>::operator(), (anonymous
 * namespace)::f, main(int)::{lambda()#1}, and Go's net/http.(*Client).Do. */
static const char *start_of_parameters(const char *name)
{
    const char *at = name;
    while (*at) {
        if (g_str_has_prefix(at, "operator")) {
            at += strlen("operator");
            at += g_str_has_prefix(at, "()") ? 2 : strspn(at, "<>-=");
        } else if (strchr("(<{", *at)) {
            const char *after = after_group(at);
            if (*at == '(' && at > name && at[-1] != '.' && !is_scope(after))
                break;
            at = after;
        } else {
            at++;
        }
    }
    return at;
}

/* A JVM writes the class java/util/Map as "Ljava/util/Map;". */
static bool is_java_descriptor(const Frame *frame)
{
    const char *name = frame->function;
    return name[0] == 'L' && name[strcspn(name, "/ :")] == '/' &&
           (strchr(name, ';') || (frame->module && g_str_has_suffix(frame->module, ".map")));
}

const char *frame_name(const Frame *frame, bool offsets)
{
    if (frame->function && frame->function[0]) {
        const char *name = frame->function + is_java_descriptor(frame);
        return intern(name, (size_t)(start_of_parameters(name) - name));
    }
    if (!frame->module || strcmp(frame->module, "[unknown]") == 0)
        return offsets && frame->offset ? intern_printf("0x%" PRIx64, frame->offset)
                                        : intern_string("[unknown]");
    const char *slash = strrchr(frame->module, '/');
    const char *module = slash ? slash + 1 : frame->module;
    return offsets ? intern_printf("%s+0x%" PRIx64, module, frame->offset)
                   : intern_printf("[%s]", module);
}

const char *frame_name_with_line(const Frame *frame, bool offsets)
{
    const char *name = frame_name(frame, offsets);
    if (!frame->file)
        return name;
    const char *slash = strrchr(frame->file, '/');
    const char *file = slash ? slash + 1 : frame->file;
    return frame->line ? intern_printf("%s (%s:%" PRIu32 ")", name, file, frame->line)
                       : intern_printf("%s (%s)", name, file);
}

bool frame_is_tracer(const Frame *frame)
{
    static const char *const prefixes[] = {
        "__traceiter_",  "perf_trace_",  "trace_event_",       "bpf_prog_",
        "bpf_trace_run", "__bpf_trace_", "stacktrace_trigger", "event_triggers_",
    };
    for (size_t i = 0; frame->kernel && frame->function && i < G_N_ELEMENTS(prefixes); i++) {
        if (g_str_has_prefix(frame->function, prefixes[i]))
            return true;
    }
    return false;
}
