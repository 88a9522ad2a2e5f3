/*     USER PID PPID VSZ RSS WCHAN PC S NAME [COMM]
 *     USER PID TID CMD */
#include "formats/ftrace/process_dump.h"

static Text take_column(Text *line)
{
    take_blanks(line);
    return take_word(line);
}

static bool take_id_column(Text *line, int32_t *id)
{
    Text column = take_column(line);
    return take_tid(&column, id) && text_empty(column);
}

/* The name follows two sizes, columns that may be blank, and the state's letter. */
static bool take_process_name(Text rest, Text *name)
{
    for (int i = 0; !text_empty(rest); i++) {
        Text column = take_column(&rest);
        if (i < 2 && (text_empty(column) || !g_ascii_isdigit(*column.at)))
            return false;
        if (text_length(column) == 1 && g_ascii_isalpha(*column.at)) {
            *name = take_column(&rest);
            return !text_empty(*name);
        }
    }
    return false;
}

bool parse_process_row(Text line, Event *info)
{
    *info = (Event){.kind = EVENT_THREAD_INFO, .cpu = NO_CPU};
    Text name;
    take_column(&line);
    if (!take_id_column(&line, &info->tgid) || !take_id_column(&line, &info->tid) ||
        text_empty(line))
        return false;
    if (take_process_name(line, &name)) {
        info->tid = info->tgid;
        info->info.process_name = text_intern(name);
    } else {
        info->info.name = text_intern(text_trim(line));
    }
    return true;
}
