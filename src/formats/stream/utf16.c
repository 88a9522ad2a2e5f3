#include "formats/stream/stream.h"

#include <errno.h>
#include <iconv.h>
#include <string.h>

#define NO_CONVERTER ((iconv_t)-1)

typedef struct {
    Stream stream;
    iconv_t converter;
    char wide[STREAM_BLOCK_SIZE], narrow[2 * STREAM_BLOCK_SIZE];
    size_t wide_size, narrow_size, narrow_read;
} Recoder;

/* False at the end. Half a character waits in `wide` for its other half. */
static bool convert_block(Recoder *recoder)
{
    size_t got = stream_read(recoder->stream.below, recoder->wide + recoder->wide_size,
                             sizeof recoder->wide - recoder->wide_size);
    char *from = recoder->wide;
    char *to = recoder->narrow;
    size_t left = recoder->wide_size + got;
    size_t room = sizeof recoder->narrow;
    while (iconv(recoder->converter, &from, &left, &to, &room) == (size_t)-1 && errno == EILSEQ) {
        from += 2; /* a lone surrogate */
        left -= 2;
    }
    memmove(recoder->wide, from, left);
    recoder->wide_size = left;
    recoder->narrow_size = (size_t)(to - recoder->narrow);
    recoder->narrow_read = 0;
    return got > 0;
}

static size_t produce(Stream *stream, uint8_t *buffer, size_t size)
{
    Recoder *recoder = (Recoder *)stream;
    while (recoder->narrow_read == recoder->narrow_size) {
        if (!convert_block(recoder))
            return 0;
    }
    size = MIN(size, recoder->narrow_size - recoder->narrow_read);
    memcpy(buffer, recoder->narrow + recoder->narrow_read, size);
    recoder->narrow_read += size;
    return size;
}

static void close_recoder(Stream *stream)
{
    iconv_close(((Recoder *)stream)->converter);
}

Stream *utf16_stream_new(Stream *below)
{
    if (below->head_size < 2 ||
        (memcmp(below->head, "\xff\xfe", 2) != 0 && memcmp(below->head, "\xfe\xff", 2) != 0))
        return NULL;
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if (converter == NO_CONVERTER)
        return NULL;
    Recoder *recoder = g_new0(Recoder, 1);
    recoder->stream = (Stream){.produce = produce, .close = close_recoder, .below = below};
    recoder->converter = converter;
    return &recoder->stream;
}
