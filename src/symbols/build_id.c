#include "symbols/build_id.h"

#include "base/cursor.h"
#include "base/intern.h"

#include <elf.h>
#include <stdio.h>

BuildId build_id_from(const void *bytes, size_t size)
{
    BuildId id = {.size = (uint8_t)MIN(size, sizeof id.bytes)};
    if (size)
        memcpy(id.bytes, bytes, id.size);
    return id;
}

static bool pads(const BuildId *longer, const BuildId *shorter)
{
    for (size_t i = shorter->size; i < longer->size; i++) {
        if (!longer->padded || longer->bytes[i])
            return false;
    }
    return true;
}

bool build_id_equal(const BuildId *a, const BuildId *b)
{
    size_t common = MIN(a->size, b->size);
    return common && memcmp(a->bytes, b->bytes, common) == 0 && pads(a, b) && pads(b, a);
}

const char *build_id_text(const BuildId *id)
{
    char text[2 * sizeof id->bytes + 1] = "none";
    for (size_t i = 0; i < MIN(id->size, sizeof id->bytes); i++)
        snprintf(text + 2 * i, 3, "%02x", id->bytes[i]);
    return intern_string(text);
}

char *build_id_path(const BuildId *id, const char *folder, const char *suffix)
{
    const char *text = build_id_text(id);
    return g_strdup_printf("%s/.build-id/%.2s/%s%s", folder, text, text + 2, suffix);
}

char *build_id_cache_path(const BuildId *id, const char *name)
{
    g_autofree char *usual = g_build_filename(g_get_home_dir(), ".debug", NULL);
    const char *chosen = g_getenv("PERF_BUILDID_DIR");
    g_autofree char *suffix = g_strconcat("/", name, NULL);
    return build_id_path(id, chosen ? chosen : usual, suffix);
}

BuildId build_id_of_running_kernel(void)
{
    g_autofree char *notes = NULL;
    gsize size = 0;
    g_file_get_contents("/sys/kernel/notes", &notes, &size, NULL);
    for (Cursor cursor = cursor_over(notes, size, false); cursor_left(&cursor);) {
        Elf32_Nhdr note;
        cursor_copy(&cursor, &note, sizeof note);
        const uint8_t *owner = cursor_take(&cursor, (note.n_namesz + UINT64_C(3)) / 4 * 4);
        const uint8_t *value = cursor_take(&cursor, (note.n_descsz + UINT64_C(3)) / 4 * 4);
        if (!cursor.overrun && note.n_type == NT_GNU_BUILD_ID &&
            note.n_namesz == sizeof ELF_NOTE_GNU && memcmp(owner, ELF_NOTE_GNU, note.n_namesz) == 0)
            return build_id_from(value, note.n_descsz);
    }
    return (BuildId){0};
}
