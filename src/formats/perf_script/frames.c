/* The lines of a call chain. */
#include "formats/perf_script/header.h"

static bool take_address(Text *line, uint64_t *address)
{
    take_blanks(line);
    return take_hex(line, address) && (take_blanks(line) || text_empty(*line));
}

bool looks_like_frame(Text line)
{
    uint64_t address;
    return take_blanks(&line) && take_address(&line, &address);
}

/* The last balanced parentheses, as in "f(int) ([JIT app cache])" or "f (/a.so (deleted))". */
static bool take_module(Text *line, Text *module)
{
    if (!ends_with(*line, ")"))
        return false;
    size_t depth = 0;
    for (const char *at = line->end; at-- > line->at;) {
        depth += *at == ')';
        if (*at != '(' || --depth > 0)
            continue;
        if (at > line->at && at[-1] != ' ' && at[-1] != '\t')
            return false;
        *module = (Text){at + 1, line->end - 1};
        *line = text_trim((Text){line->at, at});
        return true;
    }
    return false;
}

static void drop_offset(Text *text)
{
    Text rest = *text;
    while (!text_empty(rest) && g_ascii_isxdigit(rest.end[-1]))
        rest.end--;
    if (take_last(&rest, "+0x"))
        *text = rest;
}

/* Old versions print a kernel address as an offset into vmlinux. */
static bool is_kernel(uint64_t address, Text module)
{
    const uint64_t lowest_kernel_address = UINT64_C(0xff) << 56;
    return address >= lowest_kernel_address || starts_with(module, "[kernel.") ||
           starts_with(module, "[guest.kernel") || find_text(module, "/vmlinux") ||
           ends_with(module, ".ko") || find_text(module, ".ko.");
}

bool parse_perf_frame(Text line, Frame *frame)
{
    uint64_t address;
    Text module = {line.at, line.at};
    if (!take_address(&line, &address))
        return false;
    /* A symbol's column that is there but blank is a frame of its own to stackcollapse-perf.pl. */
    bool blank_symbol = line.at[-2] == ' ' && starts_with(line, "(");
    if (take_module(&line, &module))
        drop_offset(&module);
    drop_offset(&line);
    if (!text_empty(module) && !text_is(module, "[unknown]") && !text_is(module, "inlined"))
        frame->module = text_intern(module);
    if (text_empty(line) && blank_symbol)
        frame->function = intern_string(" ");
    else if (text_empty(line) || text_is(line, "[unknown]"))
        frame->offset = address;
    else
        frame->function = text_intern(line);
    frame->kernel = is_kernel(address, module);
    frame->inlined = text_is(module, "inlined");
    return true;
}
