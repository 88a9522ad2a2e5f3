/* What the unwinder is given of a thread, and the frames that it finds. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MAX_UNWOUND_FRAMES = 1024 };

typedef enum { STEP_UNKNOWN, STEP_OUTERMOST, STEP_FROM_SP, STEP_FROM_FP } StepKind;

/* A way to a frame's caller that needs only the stack and frame pointers, and that holds whenever
 * the same code is on a stack. The CFA is the caller's stack pointer. */
typedef struct {
    StepKind kind;
    int32_t cfa_offset;           /* from the register that `kind` names */
    int16_t pc_offset, fp_offset; /* from the CFA to the saved values; 0 if not saved */
} SimpleStep;

typedef struct {
    uint64_t pc;      /* in all frames but the first, it points just past the code in question */
    uint64_t sp, fp;  /* fp is 0 where it is not known */
    uint64_t tags[2]; /* for a ForeignUnwinder's own use; else 0 */
    SimpleStep step;
} UserFrame;

typedef struct {
    uint32_t count;
    const char *why_cut;                  /* NULL if the outermost frame was reached */
    UserFrame frames[MAX_UNWOUND_FRAMES]; /* innermost first */
} UserStack;

/* What was copied of a thread's stack. */
typedef struct {
    uint64_t start;
    const uint8_t *bytes;
    size_t size;
    /* The chain of frame pointers, which may lead out of the copy, as to another stack: the two
     * words at `first_link`, then the two at the address in the first of those, and so on. */
    uint64_t first_link;
    const uint64_t *links;
    size_t link_count;
} StackMemory;

/* False if that word was not copied. */
bool stack_memory_read(const StackMemory *memory, uint64_t address, uint64_t *word);
/* Whether all that was copied of the page with that address is zeros. */
bool stack_memory_page_is_blank(const StackMemory *memory, uint64_t address);

typedef enum {
    FOREIGN_UNKNOWN, /* the code is not the runtime's, so the frame pointer is to be followed */
    FOREIGN_STEPPED,
    FOREIGN_CUT,
} ForeignOutcome;

/* Sets the caller's pc, sp and fp, and may set the tags of `frame`. `interrupted` says that the
 * frame's pc is an instruction about to run, and no return address. */
typedef ForeignOutcome ForeignStep(void *data, const StackMemory *memory, UserFrame *frame,
                                   bool interrupted, UserFrame *caller);

/* Knows the frames of a runtime's own code, in anonymous memory. */
typedef struct {
    ForeignStep *step;
    void *data;
} ForeignUnwinder;

/* What `perf record --call-graph dwarf` keeps of a thread, and the recorder's additions. */
typedef struct {
    const char *arch;          /* as uname says: "x86_64" and "aarch64" can be unwound */
    uint64_t register_mask;    /* perf's sample_regs_user */
    const uint64_t *registers; /* one for each bit of the mask, in this machine's byte order */
    const uint8_t *stack;      /* from the stack pointer up */
    size_t stack_size;         /* perf's dyn_size */
    const uint64_t *links;     /* as in StackMemory, from the frame pointer on */
    size_t link_count;
    ForeignUnwinder foreign;
    const char
        *why_copy_ends; /* the reason to give for a stack that goes on beyond it; may be NULL */
} UserState;
