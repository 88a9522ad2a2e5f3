/* Where a CPython keeps its frames, and what a walk of them gives. BPF includes this too. */
#pragma once

#include <linux/types.h>

enum {
    PYTHON_MAX_THREADS = 1024,
    PYTHON_MAX_FRAMES = 400,
    PYTHON_MAX_NAME = 512, /* bytes of a function's or a file's name */
    PYTHON_MAX_LINE_TABLE = 8192,
    PYTHON_OBJECT_WORDS = 32, /* every field that is read of a frame or of code lies within these */
    PYTHON_STACK_BYTES = 30720,
};

/* Offsets are in bytes. One that a version lacks is 0. */
typedef struct {
    __u64 interpreters; /* the address of the head of their list */
    __u64 code_type;    /* the address of PyCode_Type */
    __u16 interpreter_next, interpreter_threads;
    __u16 thread_next, thread_id, thread_frame, thread_cframe;
    __u8 minor_version;
    __u8 cframe_frame, cframe_previous;
    __u8 frame_size, frame_previous, frame_code, frame_instruction;
    __u8 frame_owner, frame_is_entry, frame_bytecode_index;
    __u8 code_size, code_name, code_file, code_first_line, code_line_table;
    __u8 code_bytecode, code_bytecode_copies;
    __u8 object_type, bytes_size, bytes_data;
    __u8 string_length, string_state, string_kind_shift, string_ascii_data, string_other_data;
} PythonLayout;

/* A code object's names and lines. Its three parts follow it, with nothing between them. */
typedef struct {
    __s32 first_line;
    __u16 name_size, file_size, line_table_size;
    __u8 name_width, file_width; /* bytes in a character: Latin-1, UCS-2 or UCS-4 */
} PythonCodeText;

typedef struct {
    __u64 code;        /* its address */
    __u32 stamp;       /* tells apart the code objects that have had that address */
    __s32 instruction; /* an offset in the bytecode */
    /* For the first frame that a call of the interpreter ran: the low half of an address in that
     * call's native frame, where the version keeps one. */
    __u32 native_address;
    __u16 text_size; /* a PythonCodeText of this many bytes, a multiple of 8, follows; or 0 */
    __u16 is_entry;
} PythonFrame;

/* `size` bytes of PythonFrames follow it, innermost first. */
typedef struct {
    __u32 size;
    __u8 minor_version;
    __u8 is_cut; /* the outer frames are missing */
    __u16 unused;
} PythonStack;
