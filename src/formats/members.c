#include "formats/members.h"

#include "base/intern.h"
#include "formats/stream/stream.h"

#include <archive.h>
#include <archive_entry.h>
#include <stdio.h>
#include <string.h>

struct Members {
    Input *input;
    struct archive *archive;
    int64_t position;
    const char *damage;
    uint8_t block[STREAM_BLOCK_SIZE];
};

typedef struct {
    Stream stream;
    struct archive *archive;
} Member;

bool is_archive(const uint8_t *head, size_t size)
{
    enum { TAR_MAGIC_AT = 257 };
    return size > 4 && (memcmp(head, "PK\3\4", 4) == 0 || memcmp(head, "PK\5\6", 4) == 0 ||
                        (size > TAR_MAGIC_AT + 5 && memcmp(head + TAR_MAGIC_AT, "ustar", 5) == 0));
}

static la_ssize_t read_block(G_GNUC_UNUSED struct archive *archive, void *data, const void **block)
{
    Members *members = data;
    ssize_t got =
        input_read_at(members->input, members->block, STREAM_BLOCK_SIZE, members->position, NULL);
    members->position += MAX(got, 0);
    *block = members->block;
    return got;
}

static la_int64_t seek(G_GNUC_UNUSED struct archive *archive, void *data, la_int64_t offset,
                       int whence)
{
    Members *members = data;
    uint64_t base = whence == SEEK_END   ? input_size(members->input)
                    : whence == SEEK_CUR ? (uint64_t)members->position
                                         : 0;
    int64_t position = (int64_t)(base + (uint64_t)offset);
    if (position < 0)
        return ARCHIVE_FATAL;
    return members->position = (int64_t)input_size_up_to(members->input, position);
}

static const char *damage_of(struct archive *archive)
{
    const char *message = archive_error_string(archive);
    g_autofree char *trimmed = g_strchomp(g_strdup(message ? message : "unexpected end of data"));
    return intern_string(trimmed);
}

Members *members_open(Input *archive)
{
    Members *members = g_new0(Members, 1);
    members->input = archive;
    members->archive = archive_read_new();
    archive_read_support_format_zip(members->archive);
    archive_read_support_format_tar(members->archive);
    archive_read_set_seek_callback(members->archive, seek);
    if (archive_read_open(members->archive, members, NULL, read_block, NULL) != ARCHIVE_OK)
        members->damage = damage_of(members->archive);
    return members;
}

void members_free(Members *members)
{
    archive_read_free(members->archive);
    g_free(members);
}

static size_t produce(Stream *stream, uint8_t *buffer, size_t size)
{
    struct archive *archive = ((Member *)stream)->archive;
    la_ssize_t got = archive_read_data(archive, buffer, MIN(size, STREAM_BLOCK_SIZE));
    if (got < 0)
        stream->damage = damage_of(archive);
    return (size_t)MAX(got, 0);
}

Input *members_next(Members *members, const char **name)
{
    for (struct archive_entry *entry; !members->damage;) {
        int status = archive_read_next_header(members->archive, &entry);
        if (status == ARCHIVE_EOF)
            break;
        if (status != ARCHIVE_OK && status != ARCHIVE_WARN) {
            members->damage = damage_of(members->archive);
        } else if (archive_entry_filetype(entry) == AE_IFREG) {
            const char *path = archive_entry_pathname(entry);
            *name = intern_string(path ? path : "?");
            Member *member = g_new0(Member, 1);
            *member = (Member){{.produce = produce}, members->archive};
            return input_open_stream(&member->stream);
        }
    }
    return NULL;
}

const char *members_damage(const Members *members)
{
    return members->damage;
}
