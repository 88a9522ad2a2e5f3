#include "symbols/user_stack.h"

#include <glib.h>
#include <string.h>

bool stack_memory_read(const StackMemory *memory, uint64_t address, uint64_t *word)
{
    uint64_t offset = address - memory->start;
    if (memory->size >= sizeof *word && offset <= memory->size - sizeof *word) {
        memcpy(word, memory->bytes + offset, sizeof *word);
        *word = GUINT64_FROM_LE(*word);
        return true;
    }
    uint64_t link = memory->first_link;
    for (size_t i = 0; i < memory->link_count; link = memory->links[2 * i++]) {
        if (address == link || address == link + sizeof *word) {
            *word = memory->links[2 * i + (address != link)];
            return true;
        }
    }
    return false;
}

bool stack_memory_page_is_blank(const StackMemory *memory, uint64_t address)
{
    enum { PAGE = 4096 };
    for (uint64_t at = address / PAGE * PAGE, left = PAGE; left > 0; at++, left--) {
        if (at - memory->start < memory->size && memory->bytes[at - memory->start])
            return false;
    }
    return true;
}
