#include "formats/input.h"

#include "formats/stream/stream.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PIPE_SIZE = 1 << 20 };

/* The bytes as they are stored: in memory, in a file, coming down a pipe, or in the stream
 * below. */
typedef struct {
    Stream stream;
    int fd; /* -1 for memory */
    const uint8_t *memory;
    bool seekable;
    uint64_t start; /* standard input may be a file that is partly read */
    _Atomic uint64_t size;
    _Atomic uint64_t position;
    int failure; /* errno */
} Storage;

struct Input {
    Stream *top;
    Storage *original; /* the lowest stream */
    Storage *direct;   /* holds the very bytes of `top` and can seek; else NULL */
    Stream *drained;   /* the former `top`, where it is copied to a temporary file */
    GMutex copying;
    bool all_copied;
    int copy_failure; /* errno */
    _Atomic uint64_t read_at_bytes;
    char *folder;
};

static ssize_t storage_read(const Storage *storage, void *buffer, size_t size, uint64_t offset)
{
    if (!storage->seekable)
        return TEMP_FAILURE_RETRY(read(storage->fd, buffer, size));
    if (offset >= storage->size)
        return 0;
    size = MIN(size, (uint64_t)storage->size - offset);
    if (storage->fd >= 0)
        return TEMP_FAILURE_RETRY(pread(storage->fd, buffer, size, storage->start + offset));
    memcpy(buffer, storage->memory + offset, size);
    return (ssize_t)size;
}

static size_t produce(Stream *stream, uint8_t *buffer, size_t size)
{
    Storage *storage = (Storage *)stream;
    if (stream->below)
        return stream_read(stream->below, buffer, size);
    ssize_t got = storage_read(storage, buffer, size, storage->position);
    if (got < 0) {
        storage->failure = errno;
        return 0;
    }
    storage->position += (uint64_t)got;
    return (size_t)got;
}

static void close_storage(Stream *stream)
{
    Storage *storage = (Storage *)stream;
    if (storage->fd >= 0)
        close(storage->fd);
}

static Storage *storage_new(int fd)
{
    Storage *storage = g_new0(Storage, 1);
    storage->stream = (Stream){.produce = produce, .close = close_storage};
    storage->fd = fd;
    return storage;
}

static bool check_reads(const Input *input, GError **error)
{
    int failure = input->original->failure;
    if (!failure && input->direct)
        failure = input->direct->failure;
    return !failure || fail(error, "cannot read it: %s", g_strerror(failure));
}

static Input *input_new(Storage *storage, GError **error)
{
    /* In the order in which they may wrap one another. */
    static Stream *(*const filters[])(Stream *) = {archive_stream_new, inflate_stream_new,
                                                   utf16_stream_new};
    g_autoptr(Input) input = g_new0(Input, 1);
    g_mutex_init(&input->copying);
    input->original = storage;
    input->top = &storage->stream;
    stream_load_head(input->top);
    for (size_t i = 0; i < G_N_ELEMENTS(filters); i++) {
        Stream *filter = filters[i](input->top);
        if (filter) {
            input->top = filter;
            stream_load_head(filter);
        }
    }
    if (storage->seekable && input->top == &storage->stream)
        input->direct = storage;
    return check_reads(input, error) ? g_steal_pointer(&input) : NULL;
}

static Input *open_file(const char *path, GError **error)
{
    int fd = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                    : open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        (void)fail(error, "cannot open it: %s", g_strerror(errno));
        return NULL;
    }
    Storage *storage = storage_new(fd);
    struct stat status;
    off_t start = lseek(fd, 0, SEEK_CUR);
    /* The files of tracefs are regular, but claim to be empty. */
    if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && start >= 0 &&
        status.st_size > start) {
        storage->seekable = true;
        storage->start = (uint64_t)start;
        storage->size = (uint64_t)(status.st_size - start);
    } else {
        fcntl(fd, F_SETPIPE_SZ, PIPE_SIZE); /* fewer wake-ups, where it is a pipe */
    }
    return input_new(storage, error);
}

Input *input_open(const char *path, GError **error)
{
    /* LTTng keeps the kernel's trace in a folder of its own. */
    static const char *const main_files[] = {"data", "metadata", "kernel/metadata"};
    if (strcmp(path, "-") == 0 || !g_file_test(path, G_FILE_TEST_IS_DIR))
        return open_file(path, error);
    for (size_t i = 0; i < G_N_ELEMENTS(main_files); i++) {
        g_autofree char *inside = g_build_filename(path, main_files[i], NULL);
        if (!g_file_test(inside, G_FILE_TEST_IS_REGULAR))
            continue;
        Input *input = open_file(inside, error);
        if (input)
            input->folder = g_strdup(path);
        return input;
    }
    (void)fail(error, "it is a folder, and not one that perf wrote: give the trace's own file");
    return NULL;
}

const char *input_folder(const Input *input)
{
    return input->folder;
}

Input *input_open_stream(Stream *stream)
{
    Storage *storage = storage_new(-1);
    storage->stream.below = stream;
    return input_new(storage, NULL);
}

Input *input_open_memory(const void *data, size_t size, GError **error)
{
    Storage *storage = storage_new(-1);
    storage->memory = data;
    storage->size = size;
    storage->seekable = true;
    return input_new(storage, error);
}

void input_free(Input *input)
{
    stream_free(input->top);
    stream_free(input->drained);
    g_mutex_clear(&input->copying);
    g_free(input->folder);
    g_free(input);
}

const uint8_t *input_head(Input *input, size_t *size)
{
    /* A head that was handed out stays valid when the input is made seekable. */
    const Stream *stream = input->drained ? input->drained : input->top;
    *size = stream->head_size;
    return stream->head;
}

ssize_t input_read(Input *input, void *buffer, size_t size, GError **error)
{
    size_t got = stream_read(input->top, buffer, size);
    return check_reads(input, error) ? (ssize_t)got : -1;
}

const char *input_damage(const Input *input)
{
    const char *deepest = NULL;
    for (const Stream *stream = input->drained ? input->drained : input->top; stream;
         stream = stream->below) {
        if (stream->damage)
            deepest = stream->damage;
    }
    return deepest;
}

/* Gives an errno, or 0. */
static int append_to_copy(Storage *copy, const uint8_t *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = TEMP_FAILURE_RETRY(write(copy->fd, data + done, size - done));
        if (written < 0)
            return errno;
        done += (size_t)written;
    }
    copy->size += size;
    return 0;
}

bool input_make_seekable(Input *input, GError **error)
{
    if (input->direct)
        return true;
    g_autofree char *path = NULL;
    int fd = g_file_open_tmp("whywait-XXXXXX", &path, error);
    if (fd < 0)
        return false;
    unlink(path);
    Storage *copy = input->direct = storage_new(fd);
    copy->seekable = true;
    input->drained = input->top;
    input->top = &copy->stream;
    return true;
}

static void copy_up_to(Input *input, uint64_t limit)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&input->copying);
    g_autofree uint8_t *block = input->all_copied ? NULL : g_malloc(STREAM_HEAD_SIZE);
    while (!input->all_copied && input->direct->size < limit) {
        size_t got = stream_read(input->drained, block, STREAM_HEAD_SIZE);
        input->copy_failure = append_to_copy(input->direct, block, got);
        input->all_copied = !got || input->copy_failure;
    }
}

uint64_t input_size_up_to(Input *input, uint64_t limit)
{
    if (input->drained && input->direct->size < limit)
        copy_up_to(input, limit);
    uint64_t size = input->direct->size;
    return MIN(size, limit);
}

uint64_t input_size(Input *input)
{
    return input_size_up_to(input, UINT64_MAX);
}

bool input_finish(Input *input, bool ok, GError **error)
{
    if (input->copy_failure) {
        g_clear_error(error);
        return fail(error, "cannot copy it to a temporary file in %s: %s; set TMPDIR",
                    g_get_tmp_dir(), g_strerror(input->copy_failure));
    }
    if (!ok || !input->drained)
        return ok;
    g_autofree uint8_t *block = g_malloc(STREAM_HEAD_SIZE);
    while (stream_read(input->drained, block, STREAM_HEAD_SIZE))
        continue;
    return check_reads(input, error);
}

ssize_t input_read_at(Input *input, void *buffer, size_t size, uint64_t offset, GError **error)
{
    size_t done = 0;
    input_size_up_to(input, offset + size);
    while (done < size) {
        ssize_t got =
            storage_read(input->direct, (uint8_t *)buffer + done, size - done, offset + done);
        if (got < 0) {
            (void)fail(error, "cannot read it at byte %" G_GUINT64_FORMAT ": %s", offset + done,
                       g_strerror(errno));
            return -1;
        }
        if (got == 0)
            break;
        done += (size_t)got;
    }
    input->read_at_bytes += done;
    return (ssize_t)done;
}

void input_progress(const Input *input, uint64_t *done, uint64_t *total)
{
    const Storage *original = input->original;
    *total = original->size;
    *done = MAX(original->position, input->read_at_bytes);
    if (*total)
        *done = MIN(*done, *total);
}
