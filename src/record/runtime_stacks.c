#include "record/runtime_stacks.h"

#include "symbols/runtime/python.h"

#include <inttypes.h>

/* In pt_regs, the register in which HotSpot's interpreter keeps its place: r13, or x22. */
#ifdef __x86_64__
enum { BYTECODE_REGISTER = 2 };
#else
enum { BYTECODE_REGISTER = 22 };
#endif

struct RuntimeStacks {
    PythonWatch *watch;
    RawEvent walked_for; /* its time is 0 once the frames are used */
    PythonStack walked;
    uint8_t frames[PYTHON_STACK_BYTES];
};

RuntimeStacks *runtime_stacks_new(PythonWatch *watch)
{
    RuntimeStacks *stacks = g_new0(RuntimeStacks, 1);
    stacks->watch = watch;
    return stacks;
}

void runtime_stacks_free(RuntimeStacks *stacks)
{
    g_free(stacks);
}

void runtime_stacks_add_frames(RuntimeStacks *stacks, const RawEvent *record)
{
    const PythonStack *walked = (const PythonStack *)(record + 1);
    stacks->walked_for = *record;
    stacks->walked = *walked;
    stacks->walked.size = MIN(walked->size, sizeof stacks->frames);
    memcpy(stacks->frames, walked + 1, stacks->walked.size);
}

static bool has_frames_for(const RuntimeStacks *stacks, const RawEvent *event)
{
    const RawEvent *record = &stacks->walked_for;
    return record->time == event->time && record->cpu == event->cpu && record->tid == event->tid;
}

Attachment runtime_stacks_find(const RuntimeStacks *stacks, Runtimes *runtimes, int32_t pid,
                               const RawEvent *event)
{
    return runtimes_find(runtimes, pid, has_frames_for(stacks, event) && stacks->walked.size);
}

/* Whether a thread that a scan found is still asleep there. The file ends in its sp and its pc. */
static bool has_not_moved(const RawEvent *event, const UserStack *native)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/syscall", event->tid);
    g_autofree char *text = NULL;
    g_autofree char *place = g_strdup_printf(" 0x%" PRIx64 " 0x%" PRIx64 "\n", native->frames[0].sp,
                                             native->frames[0].pc);
    /* Only root and the owner may open it, and the thread is far likelier asleep than not. */
    return native->count &&
           (!g_file_get_contents(path, &text, NULL, NULL) || g_str_has_suffix(text, place));
}

StackId runtime_stacks_name(RuntimeStacks *stacks, Attachment attachment, const RawEvent *event,
                            ThreadStack stack)
{
    const RawStack *raw = raw_stack(event);
    const PythonLayout *layout =
        attachment.runtime == &python_runtime ? python_layout_of(attachment.state) : NULL;
    if (has_frames_for(stacks, event))
        stack.python = &stacks->walked;
    else if (layout)
        python_watch_add(stacks->watch, stack.pid, layout);
    stacks->walked_for.time = 0;
    if (layout && event->kind == RAW_FOUND && has_not_moved(event, stack.native))
        stack.thread_pointer = raw->thread_pointer;
    if (raw->has_registers)
        stack.bytecode_pointer = raw_stack_registers(raw)[BYTECODE_REGISTER];
    return attachment.runtime->name(attachment.state, &stack);
}
