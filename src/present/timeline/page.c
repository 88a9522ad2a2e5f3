#include "present/timeline/page.h"

#include <stdatomic.h>

extern const char timeline_html[], timeline_css[], timeline_js[];

enum { MEGABYTE = 1000000, TAG_BYTES = 48 };

static const char page_end[] = "</body>\n</html>\n";

/* The policy makes "no outside request" the browser's promise as well as ours. */
static char *page_start(bool served)
{
    g_autofree char *script = g_strconcat("\n", timeline_js, NULL);
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(checksum, (const guchar *)script, -1);
    guint8 digest[32];
    g_checksum_get_digest(checksum, digest, &(gsize){sizeof digest});
    g_autofree char *hash = g_base64_encode(digest, sizeof digest);
    return g_strdup_printf(
        "<!DOCTYPE html>\n<html lang=\"en\" data-chunks=\"%s\">\n<head>\n<meta charset=\"utf-8\">\n"
        "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; img-src data:; "
        "style-src 'unsafe-inline'; script-src 'sha256-%s'%s\">\n"
        "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
        "<link rel=\"icon\" href=\"data:,\">\n<title>whywait</title>\n"
        "<style>\n%s</style>\n</head>\n<body>\n%s<script>%s</script>\n",
        served ? "served" : "embedded", hash, served ? "; connect-src 'self'" : "", timeline_css,
        timeline_html, script);
}

char *page_for_server(void)
{
    g_autofree char *start = page_start(true);
    return g_strconcat(start, page_end, NULL);
}

typedef struct {
    const Chunks *chunks;
    char **texts; /* by id, in base64 */
    size_t limit;
    atomic_size_t size;
    atomic_uint next;
} Encoding;

static void *encode_chunks(void *data)
{
    Encoding *encoding = data;
    while (encoding->size <= encoding->limit) {
        uint32_t id = encoding->next++;
        if (id >= chunks_count(encoding->chunks))
            break;
        g_autoptr(GBytes) bytes = chunk_encode(encoding->chunks, id);
        encoding->texts[id] =
            g_base64_encode(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
        encoding->size += strlen(encoding->texts[id]) + TAG_BYTES;
    }
    return NULL;
}

static void encode_in_parallel(Encoding *encoding, int jobs)
{
    g_autoptr(GPtrArray) helpers = g_ptr_array_new();
    for (int i = 1; i < jobs; i++)
        g_ptr_array_add(helpers, g_thread_new("chunks", encode_chunks, encoding));
    encode_chunks(encoding);
    for (guint i = 0; i < helpers->len; i++)
        g_thread_join(helpers->pdata[i]);
}

static void write_chunks(FILE *out, const Encoding *encoding, bool overview)
{
    for (uint32_t id = 0; id < chunks_count(encoding->chunks); id++) {
        if (chunk_is_overview(encoding->chunks, id) == overview)
            fprintf(out, "<script type=\"text/plain\" id=\"c%u\">%s</script>\n", id,
                    encoding->texts[id]);
    }
}

bool page_write(FILE *out, const Chunks *chunks, int jobs, int max_mb, GError **error)
{
    g_autofree char *start = page_start(false);
    /* Ids are taken in order, so the texts end at the first NULL however early they stop. */
    g_auto(GStrv) texts = g_new0(char *, chunks_count(chunks) + 1);
    Encoding encoding = {chunks, texts, (size_t)max_mb * MEGABYTE, strlen(start)};
    encode_in_parallel(&encoding, jobs);
    if (encoding.size > encoding.limit)
        return fail(error,
                    "the page would be larger than %d MB. Keep all the detail with one of:\n"
                    "whywait view TRACE, which loads it on demand\n"
                    "--from TIME --to TIME, for a part of the trace\n"
                    "--max-size MB, for a larger page",
                    max_mb);
    fputs(start, out);
    fputs("<div hidden>\n", out); /* spares the browser a style for each chunk */
    /* The browser draws as soon as it has parsed these. */
    write_chunks(out, &encoding, true);
    write_chunks(out, &encoding, false);
    fprintf(out, "</div>\n%s", page_end);
    return true;
}
