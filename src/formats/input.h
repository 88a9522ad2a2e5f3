/* A trace's bytes: from a file, a pipe or memory, with gz, xz, bz2 or zst compression undone
 * and UTF-16 turned into UTF-8. */
#pragma once

#include "base/error.h"

#include <stdint.h>
#include <sys/types.h>

typedef struct Input Input;
struct Stream;

/* "-" is standard input. A folder stands for its file `data`, as perf's do, or else for its
 * `metadata`, by which CTF is known. */
Input *input_open(const char *path, GError **error);
/* `data` outlives the Input. */
Input *input_open_memory(const void *data, size_t size, GError **error);
/* Takes the stream over. */
Input *input_open_stream(struct Stream *stream);
void input_free(Input *input);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Input, input_free)

/* The path that was opened, if it was a folder; else NULL. */
const char *input_folder(const Input *input);

/* The first bytes (256 KiB, or all there are), for telling the format. Call it before any read. */
const uint8_t *input_head(Input *input, size_t *size);

/* Fills `buffer` from where the last call ended; less than `size` only at the end; -1 on error.
 * Compressed data that is cut off or damaged ends early: see input_damage(). */
ssize_t input_read(Input *input, void *buffer, size_t size, GError **error);
/* Why the data ended early, or NULL. */
const char *input_damage(const Input *input);

/* Makes the next four work, if need be by way of a temporary file, which grows only as far as they
 * reach. Call it before any read. They are safe from any thread. */
bool input_make_seekable(Input *input, GError **error);
/* The lesser of `limit` and the size. Damaged data may unpack to any size, so prefer this. */
uint64_t input_size_up_to(Input *input, uint64_t limit);
uint64_t input_size(Input *input);
static inline bool input_holds(Input *input, uint64_t offset, uint64_t size)
{
    return size <= UINT64_MAX - offset && input_size_up_to(input, offset + size) == offset + size;
}
/* Less than `size` only at the end; -1 on error. */
ssize_t input_read_at(Input *input, void *buffer, size_t size, uint64_t offset, GError **error);
/* Ends a reading that has gone `ok`, or has set `error`. A temporary file that could not be written
 * is the cause of any other error. input_damage() then covers data that the reader did not need. */
bool input_finish(Input *input, bool ok, GError **error);

/* Bytes of the underlying file read so far, and its size (0 for a pipe). Safe from any thread. */
void input_progress(const Input *input, uint64_t *done, uint64_t *total);
