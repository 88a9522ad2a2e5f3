/* The ftrace text inside a systrace HTML report. Every other line comes out empty, so that line
 * numbers stay true, and the viewer's own very long lines do no harm. */
#pragma once

#include "formats/text/chunker.h"

typedef struct SystraceHtml SystraceHtml;

bool is_systrace_html(Text head);

SystraceHtml *systrace_html_new(TextSource html);
void systrace_html_free(SystraceHtml *html);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SystraceHtml, systrace_html_free)

TextSource systrace_html_text(SystraceHtml *html);
