#include "symbols/files.h"

#include <archive.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { BLOCK_SIZE = 1 << 16, MAX_TEXT_MIB = 256 };

typedef struct archive Archive;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Archive, archive_read_free)

int open_regular_file(const char *path, int extra_flags)
{
    /* Merely opening a device can set it going, so look first; then make sure of what opened. */
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0)
        return -1;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY | extra_flags);
    if (fd >= 0 && (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode))) {
        close(fd);
        return -1;
    }
    return fd;
}

static bool read_entry(Archive *archive, GString *text, GError **error)
{
    const void *block;
    size_t size;
    la_int64_t offset;
    int status;
    while ((status = archive_read_data_block(archive, &block, &size, &offset)) == ARCHIVE_OK) {
        if (text->len + size > (size_t)MAX_TEXT_MIB << 20)
            return fail(error, "it is longer than %d MiB", MAX_TEXT_MIB);
        g_string_append_len(text, block, (gssize)size);
    }
    return status == ARCHIVE_EOF || fail(error, "it is damaged or cut off");
}

GString *read_text_file(const char *path, GError **error)
{
    g_autoptr(Archive) archive = archive_read_new();
    archive_read_support_filter_gzip(archive);
    archive_read_support_filter_bzip2(archive);
    archive_read_support_filter_xz(archive);
    archive_read_support_filter_zstd(archive);
    archive_read_support_format_raw(archive);
    struct archive_entry *entry;
    if (archive_read_open_filename(archive, path, BLOCK_SIZE) != ARCHIVE_OK ||
        archive_read_next_header(archive, &entry) != ARCHIVE_OK) {
        int number = archive_errno(archive);
        g_set_error_literal(error, WHYWAIT_ERROR, ERROR_FAILED,
                            number > 0 && number != EILSEQ ? g_strerror(number)
                                                           : "it is empty or damaged");
        return NULL;
    }
    g_autoptr(GString) text = g_string_new(NULL);
    return read_entry(archive, text, error) ? g_steal_pointer(&text) : NULL;
}

bool recorded_elsewhere(const Trace *trace)
{
    return trace->host && strcmp(trace->host, g_get_host_name()) != 0;
}
