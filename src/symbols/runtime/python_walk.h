/* Follows a thread's Python frames. They are on the heap and change within microseconds, so BPF
 * runs this at the moment of an event. The recorder runs the same code on threads that it finds
 * asleep.
 *
 * A code object may be freed, or its process gone, before the recorder could ask for its name. So
 * the first frame that mentions one carries its names and its table of lines.
 *
 * Each function does one step, and the includer loops: BPF's verifier can then check a step once.
 * The includer also defines python_read() and python_is_new_code(). Nothing read is trusted. */
#pragma once

#include "symbols/runtime/python_protocol.h"

#include <stdbool.h>

#ifdef __bpf__
#define PYTHON_STEP static __always_inline
#define PYTHON_OPAQUE(value) asm volatile("" : "+r"(value))
#else
#define PYTHON_STEP static inline
#define PYTHON_OPAQUE(value) (void)(value)
#endif

enum {
    PYTHON_MAX_TEXT = sizeof(PythonCodeText) + 2 * PYTHON_MAX_NAME + PYTHON_MAX_LINE_TABLE + 8,
    /* A text is added only this far into a stack, which leaves room for it and every frame. */
    PYTHON_LAST_TEXT =
        PYTHON_STACK_BYTES - PYTHON_MAX_FRAMES * sizeof(PythonFrame) - PYTHON_MAX_TEXT,
    PYTHON_OWNED_BY_INTERPRETER = 3, /* this and higher: a frame that marks a call from C */
    PYTHON_REFERENCE_TAGS = 3,
/* How far below the thread pointer the C library may keep what pthread_self() gives. */
#if defined(__aarch64__) || defined(__TARGET_ARCH_arm64)
    PYTHON_THREAD_ID_REACH = 4096,
#else
    PYTHON_THREAD_ID_REACH = 0,
#endif
};

typedef struct {
    PythonLayout layout;
    __u64 process; /* the includer's name for it */
    __u64 thread_pointer;
    __u64 interpreter, thread, frame, cframe; /* where the walk is */
    __u64 last_frame_at;                      /* in `frames` */
    __u64 hash;                               /* of the frames so far */
    __u64 frame_words[PYTHON_OBJECT_WORDS], code_words[PYTHON_OBJECT_WORDS];
    __u64 header[8]; /* room for the includer to put something before the stack */
    PythonStack stack;
    __u8 frames[PYTHON_STACK_BYTES];
} PythonWalk;

PYTHON_STEP bool python_read(const PythonWalk *walk, void *to, __u64 size, __u64 from);
/* Whether this frame should carry the text of its code. */
PYTHON_STEP bool python_is_new_code(const PythonWalk *walk, const PythonFrame *frame);

PYTHON_STEP __u64 python_at_most(__u64 value, __u64 limit)
{
    PYTHON_OPAQUE(value);
    if (value > limit)
        value = limit;
    PYTHON_OPAQUE(value);
    return value;
}

/* 0 if it cannot be read. */
PYTHON_STEP __u64 python_word(const PythonWalk *walk, __u64 address)
{
    __u64 word = 0;
    return python_read(walk, &word, sizeof word, address) ? word : 0;
}

/* The bytes from `offset` to the end of its word; a cast leaves a smaller field. */
PYTHON_STEP __u64 python_field(const __u64 words[PYTHON_OBJECT_WORDS], __u8 offset)
{
    __u64 index = offset / 8;
    PYTHON_OPAQUE(index);
    return words[index % PYTHON_OBJECT_WORDS] >> offset % 8 * 8;
}

PYTHON_STEP void python_begin(PythonWalk *walk)
{
    walk->interpreter = python_word(walk, walk->layout.interpreters);
    walk->thread = walk->frame = walk->cframe = walk->last_frame_at = walk->hash = 0;
    walk->stack = (PythonStack){.minor_version = walk->layout.minor_version};
}

/* True, with the walk at its innermost frame, if this is the thread's state and it runs Python. */
PYTHON_STEP bool python_try_thread(PythonWalk *walk, __u64 thread)
{
    const PythonLayout *layout = &walk->layout;
    __u64 id = python_word(walk, thread + layout->thread_id);
    if (!id || walk->thread_pointer - id > PYTHON_THREAD_ID_REACH)
        return false;
    walk->cframe = layout->thread_cframe ? python_word(walk, thread + layout->thread_cframe) : 0;
    walk->frame = python_word(walk, layout->thread_frame ? thread + layout->thread_frame
                                                         : walk->cframe + layout->cframe_frame);
    return walk->frame != 0;
}

/* Moves to the next thread state of any interpreter. False once the search is over. */
PYTHON_STEP bool python_seek_thread(PythonWalk *walk)
{
    const PythonLayout *layout = &walk->layout;
    if (walk->thread) {
        walk->thread = python_word(walk, walk->thread + layout->thread_next);
    } else if (walk->interpreter) {
        walk->thread = python_word(walk, walk->interpreter + layout->interpreter_threads);
        walk->interpreter = python_word(walk, walk->interpreter + layout->interpreter_next);
    } else {
        return false;
    }
    return !walk->thread || !python_try_thread(walk, walk->thread);
}

/* Gives the bytes copied: 0 for what is not a compact string, as the compiler makes them. */
PYTHON_STEP __u64 python_copy_string(const PythonWalk *walk, __u64 string, __u8 *to, __u8 *width)
{
    enum { KIND = 7, COMPACT = 8, ASCII = 16 };
    const PythonLayout *layout = &walk->layout;
    __u64 state =
        python_word(walk, string + layout->string_state) >> layout->string_kind_shift % 64;
    *width = state & KIND;
    __u64 size = python_word(walk, string + layout->string_length) * *width;
    size = python_at_most(size, PYTHON_MAX_NAME);
    __u64 data = string + (state & ASCII ? layout->string_ascii_data : layout->string_other_data);
    return state & COMPACT && python_read(walk, to, size, data) ? size : 0;
}

/* Writes the text of the code object that was last read, and gives its size; or 0. */
PYTHON_STEP __u64 python_copy_text(const PythonWalk *walk, PythonCodeText *text)
{
    const PythonLayout *layout = &walk->layout;
    const __u64 *code = walk->code_words;
    __u8 *parts = (__u8 *)(text + 1);
    text->first_line = (__s32)python_field(code, layout->code_first_line);
    text->name_size =
        python_copy_string(walk, python_field(code, layout->code_name), parts, &text->name_width);
    parts += python_at_most(text->name_size, PYTHON_MAX_NAME);
    text->file_size =
        python_copy_string(walk, python_field(code, layout->code_file), parts, &text->file_width);
    parts += python_at_most(text->file_size, PYTHON_MAX_NAME);
    __u64 table = python_field(code, layout->code_line_table);
    __u64 size =
        python_at_most(python_word(walk, table + layout->bytes_size), PYTHON_MAX_LINE_TABLE);
    text->line_table_size = size;
    if (!text->name_size || !python_read(walk, parts, size, table + layout->bytes_data))
        return 0;
    return (sizeof *text + text->name_size + text->file_size + size + 7) & ~7ULL;
}

PYTHON_STEP __u64 python_mix(__u64 hash, __u64 word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
    return hash ^ hash >> 32;
}

/* Mixes in the length of a string and its end, where two paths are likeliest to differ. */
PYTHON_STEP __u64 python_mix_path(const PythonWalk *walk, __u64 hash, __u64 string)
{
    __u64 end[3] = {0};
    __u64 length = python_word(walk, string + walk->layout.string_length);
    python_read(walk, end, sizeof end,
                string + walk->layout.string_ascii_data + length - sizeof end);
    return python_mix(python_mix(python_mix(hash + length, end[0]), end[1]), end[2]);
}

/* Gives its stamp; 0 if there is no code object at that address. Code that takes a freed one's
 * address often gets the addresses of its parts as well, so something of each part goes in too. */
PYTHON_STEP __u32 python_read_code(PythonWalk *walk, __u64 address)
{
    const PythonLayout *layout = &walk->layout;
    const __u64 *code = walk->code_words;
    if (!python_read(walk, walk->code_words, layout->code_size, address) ||
        python_field(code, layout->object_type) != layout->code_type)
        return 0;
    __u32 first_line = python_field(code, layout->code_first_line);
    __u64 file = python_field(code, layout->code_file);
    __u64 table = python_field(code, layout->code_line_table);
    /* A string's hash follows its length, and a table has its size, a hash and its bytes. */
    __u64 name =
        python_word(walk, python_field(code, layout->code_name) + layout->string_length + 8);
    __u64 head[3] = {0};
    python_read(walk, head, sizeof head, table + layout->bytes_size);
    __u64 hash = python_mix(python_mix(python_mix(first_line, name), file), table);
    hash = python_mix(python_mix(hash, head[0]), head[2]);
    if (first_line <= 1) /* modules all have one name, and are freed once they have run */
        hash = python_mix_path(walk, hash, file);
    return (__u32)hash | 1;
}

PYTHON_STEP __s32 python_instruction(const PythonWalk *walk, __u64 code)
{
    const PythonLayout *layout = &walk->layout;
    __u64 instruction = python_field(walk->frame_words, layout->frame_instruction);
    if (!layout->code_bytecode) /* 3.9 counts bytes, and 3.10 instructions */
        return (__s32)((__u32)instruction * (layout->minor_version == 9 ? 1 : 2));
    __u64 bytecode = code + layout->code_bytecode;
    /* Without the GIL, a thread may run its own copy of the bytecode. */
    __u64 copy = (__u32)python_field(walk->frame_words, layout->frame_bytecode_index);
    if (layout->frame_bytecode_index && copy)
        bytecode = python_word(walk, python_field(walk->code_words, layout->code_bytecode_copies) +
                                         8 + 8 * copy);
    return (__s32)(instruction - bytecode);
}

/* From 3.12 on, a call from C leaves a frame of its own on the C stack. */
PYTHON_STEP void python_mark_entry(PythonWalk *walk, __u64 address)
{
    __u64 at = python_at_most(walk->last_frame_at, PYTHON_STACK_BYTES - sizeof(PythonFrame));
    PythonFrame *last = (PythonFrame *)&walk->frames[at];
    if (walk->stack.size && !last->is_entry) {
        last->is_entry = true;
        last->native_address = (__u32)address;
    }
}

/* Before 3.12, each call from C has a cframe there; before 3.11, every call is one from C. */
PYTHON_STEP void python_note_entry(PythonWalk *walk, PythonFrame *frame)
{
    const PythonLayout *layout = &walk->layout;
    frame->is_entry = layout->frame_is_entry
                          ? (__u8)python_field(walk->frame_words, layout->frame_is_entry) != 0
                          : !layout->frame_owner;
    frame->native_address = frame->is_entry ? (__u32)walk->cframe : 0;
    if (frame->is_entry && walk->cframe)
        walk->cframe = python_word(walk, walk->cframe + layout->cframe_previous);
}

/* Adds one frame. False once the walk is over; walk->frame is then 0, unless the stack is cut. */
PYTHON_STEP bool python_step(PythonWalk *walk)
{
    const PythonLayout *layout = &walk->layout;
    const __u64 *words = walk->frame_words;
    __u64 at = walk->stack.size;
    if (!walk->frame || at > PYTHON_STACK_BYTES - sizeof(PythonFrame) ||
        !python_read(walk, walk->frame_words, layout->frame_size, walk->frame))
        return false;
    if (layout->frame_owner &&
        (__u8)python_field(words, layout->frame_owner) >= PYTHON_OWNED_BY_INTERPRETER) {
        python_mark_entry(walk, walk->frame);
        walk->frame = python_field(words, layout->frame_previous);
        return true;
    }
    at = python_at_most(at, PYTHON_STACK_BYTES - sizeof(PythonFrame));
    PythonFrame *frame = (PythonFrame *)&walk->frames[at];
    frame->code = python_field(words, layout->frame_code) & ~(__u64)PYTHON_REFERENCE_TAGS;
    frame->stamp = python_read_code(walk, frame->code);
    if (!frame->stamp)
        return false;
    frame->instruction = python_instruction(walk, frame->code);
    python_note_entry(walk, frame);
    frame->text_size = 0;
    if (at <= PYTHON_LAST_TEXT && python_is_new_code(walk, frame)) {
        __u8 *text = &walk->frames[python_at_most(at, PYTHON_LAST_TEXT) + sizeof *frame];
        frame->text_size = python_copy_text(walk, (PythonCodeText *)text);
    }
    walk->hash =
        python_mix(walk->hash + frame->code, (__u64)frame->stamp << 32 | (__u32)frame->instruction);
    walk->last_frame_at = at;
    walk->stack.size = at + sizeof *frame + frame->text_size;
    walk->frame = python_field(words, layout->frame_previous);
    return true;
}
