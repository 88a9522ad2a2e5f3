#include "symbols/jit_map.h"

#include "base/intern.h"
#include "symbols/files.h"
#include "symbols/symbol_table.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_LINE = 4096, MAX_FUNCTIONS = 1 << 23, MAX_FILE = 1 << 30, REREAD_MICROSECONDS = 20000 };

struct JitMap {
    char *path;
    const char *module; /* interned: the path as the process saw it */
    FILE *file;         /* stays open only if the process is running */
    SymbolTable *functions;
    int32_t count;
    bool live;
    int64_t next_read; /* on the monotonic clock */
};

JitMap *jit_map_new(const char *root, int32_t pid)
{
    JitMap *map = g_new0(JitMap, 1);
    map->module = intern_printf("/tmp/perf-%d.map", pid);
    map->path = g_strconcat(root, map->module, NULL);
    map->functions = symbol_table_new();
    return map;
}

/* The last number of "NSpid:\t4711\t7" is what getpid() gives the process. */
static int32_t pid_in_own_namespace(int32_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/status", pid);
    g_autofree char *status = NULL;
    char *line = g_file_get_contents(path, &status, NULL, NULL) ? strstr(status, "\nNSpid:") : NULL;
    if (!line)
        return pid;
    *strchrnul(line + 1, '\n') = '\0';
    const char *last = strrchr(line, '\t');
    return last ? (int32_t)strtol(last, NULL, 10) : pid;
}

/* "7f3a10 1c0 name with spaces", where the numbers may start with 0x. Addresses are reused, and
 * the file has no times, so the last name for one wins. */
static void add_line(JitMap *map, const char *line)
{
    char *after_start;
    char *name;
    uint64_t start = g_ascii_strtoull(line, &after_start, 16);
    uint64_t size = g_ascii_strtoull(after_start, &name, 16);
    if (name == after_start || *name++ != ' ')
        return;
    Symbol symbol = {start, start + size, name, .rank = -++map->count};
    symbol_table_add(map->functions, symbol, strcspn(name, "\r\n"));
}

static void read_new_lines(JitMap *map)
{
    char line[MAX_LINE];
    bool at_line_start = true;
    clearerr(map->file);
    for (long start = ftell(map->file);
         map->count < MAX_FUNCTIONS && start < MAX_FILE && fgets(line, sizeof line, map->file);) {
        if (map->live && feof(map->file)) { /* the rest of this line is yet to be written */
            fseek(map->file, start, SEEK_SET);
            return;
        }
        if (at_line_start)
            add_line(map, line);
        at_line_start = strchr(line, '\n');
        start += at_line_start ? (long)strlen(line) : MAX_LINE - 1;
    }
}

static void read_file(JitMap *map)
{
    int64_t now = g_get_monotonic_time();
    if (now < map->next_read)
        return;
    map->next_read = map->live ? now + REREAD_MICROSECONDS : INT64_MAX;
    if (!map->file) {
        int fd = open_regular_file(map->path, O_NOFOLLOW);
        map->file = fd < 0 ? NULL : fdopen(fd, "r");
    }
    if (map->file)
        read_new_lines(map);
    if (!map->live)
        g_clear_pointer(&map->file, fclose);
}

JitMap *jit_map_new_live(int32_t pid)
{
    g_autofree char *root = g_strdup_printf("/proc/%d/root", pid);
    /* If the process has gone, so has the way into its root. */
    JitMap *map = g_file_test(root, G_FILE_TEST_IS_DIR)
                      ? jit_map_new(root, pid_in_own_namespace(pid))
                      : jit_map_new("", pid);
    map->live = true;
    read_file(map);
    return map;
}

void jit_map_free(JitMap *map)
{
    if (!map)
        return;
    g_clear_pointer(&map->file, fclose);
    symbol_table_free(map->functions);
    g_free(map->path);
    g_free(map);
}

Frame jit_map_frame(JitMap *map, uint64_t address)
{
    const char *function = symbol_table_find(map->functions, address).name;
    if (!function) {
        read_file(map);
        function = symbol_table_find(map->functions, address).name;
    }
    return (Frame){function, map->module};
}
