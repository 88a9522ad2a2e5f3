/* The ftrace text inside a systrace HTML report. Every other line comes out empty, so that line
 * numbers stay true, and the viewer's own very long lines do no harm. */
#pragma once

#include "formats/text/chunker.h"

typedef struct SystraceHtml SystraceHtml;

bool is_systrace_html(Text head);

SystraceHtml *systrace_html_new(TextSource html);
void systrace_html_free(SystraceHtml *html);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SystraceHtml, systrace_html_free)

/* Like input_head(), for the ftrace text. */
const uint8_t *systrace_html_head(SystraceHtml *html, size_t *size, GError **error);
TextSource systrace_html_text(SystraceHtml *html);
/* Once it has been read: EVENT_THREAD_INFO, from its list of processes. */
const GArray *systrace_html_processes(const SystraceHtml *html);
