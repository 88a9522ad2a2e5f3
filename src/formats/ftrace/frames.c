/* The "=> " lines of a stack trace. */
#include "formats/ftrace/decode.h"

static bool take_arrow(Text *line)
{
    take_blanks(line);
    bool found = take(line, "=>");
    take_blanks(line);
    return found;
}

bool is_stack_line(Text line)
{
    return take_arrow(&line);
}

/* "ffff1", "0xffff1", "(ffff1)" or "<ffff1>". */
static bool is_address(Text text, uint64_t *address)
{
    if (take(&text, "(") || take(&text, "<"))
        (void)(take_last(&text, ")") || take_last(&text, ">"));
    else if (text_length(text) < 8 && !starts_with(text, "0"))
        return false; /* a function such as "add" */
    return take_hex(&text, address) && text_empty(text);
}

/* Tools print the unused end of a stack record too. */
static bool is_used(uint64_t address)
{
    return address != 0 && address != UINT64_MAX && address != UINT32_MAX;
}

/* "schedule", "schedule+0x5a/0xd0 [module] <ffff1>", "schedule (ffff1)", or an address. */
bool parse_kernel_frame(Text line, Frame *frame)
{
    if (!take_arrow(&line) || text_empty(line))
        return false;
    frame->kernel = true;
    frame->module = intern_string("[kernel.kallsyms]");
    Text symbol = take_word(&line);
    if (is_address(symbol, &frame->offset))
        return is_used(frame->offset);
    frame->offset = 0;
    symbol.end = find_byte(symbol, '+');
    frame->function = text_intern(symbol);
    take_spaces(&line);
    if (starts_with(line, "["))
        frame->module = text_intern(take_word(&line));
    return true;
}

/* An address, or with the kernel's sym-userobj option "/lib/libc.so[+0x1234] <7f1>". */
bool parse_user_frame(Text line, Frame *frame)
{
    Text module;
    if (!take_arrow(&line))
        return false;
    if (take_through(&line, "[+", &module) && take_hex(&line, &frame->offset)) {
        frame->module = text_intern(module);
        return true;
    }
    return is_address(line, &frame->offset) && is_used(frame->offset);
}
