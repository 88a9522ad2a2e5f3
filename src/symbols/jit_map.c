#include "symbols/jit_map.h"

#include "base/intern.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_NAME = 4096,
    BYTES_PER_RANGE = 128, /* with its node and malloc's share, and without its name */
    MAX_BYTES = 1 << 30,
    MAX_LIVE_BYTES = 24 << 20,
    MAX_FILE = 1 << 30,
    MAX_LIVE_READ = 16 << 20,
    MAX_ANCESTORS = 8,
    BLOCK_SIZE = 1 << 16,
    REREAD_MICROSECONDS = 20000,
};

/* Ranges never overlap. */
typedef struct {
    uint64_t start, end;
    char *name; /* a GRefString, since a newer range may split this one */
} Range;

struct JitMap {
    unsigned references;
    JitMap *parent;
    char *path;       /* as the process saw it */
    int folder, file; /* -1 unless open; they stay so only for a running process */
    off_t read_until;
    bool in_long_line;
    GTree *ranges; /* by their start */
    size_t bytes;  /* that they take */
    uint64_t lines;
    const char *fault;
    bool live;
    uid_t owner;
    int64_t next_read; /* on the monotonic clock */
};

static int by_start(const void *left, const void *right, G_GNUC_UNUSED void *data)
{
    uint64_t a = ((const Range *)left)->start;
    uint64_t b = ((const Range *)right)->start;
    return (a > b) - (a < b);
}

static void free_range(void *range)
{
    g_ref_string_release(((Range *)range)->name);
    g_free(range);
}

/* The last range that starts at or before the address. */
static Range *range_before(const JitMap *map, uint64_t address)
{
    GTreeNode *after = g_tree_upper_bound(map->ranges, &(Range){address});
    GTreeNode *node = after ? g_tree_node_previous(after) : g_tree_node_last(map->ranges);
    return node ? g_tree_node_key(node) : NULL;
}

static size_t bytes_of(const Range *range)
{
    return BYTES_PER_RANGE + g_ref_string_length(range->name);
}

static void insert_range(JitMap *map, Range range)
{
    map->bytes += bytes_of(&range);
    g_tree_insert(map->ranges, g_memdup2(&range, sizeof range), NULL);
}

static void remove_range(JitMap *map, Range *range)
{
    map->bytes -= bytes_of(range);
    g_tree_remove(map->ranges, range);
}

static void remove_ranges(JitMap *map)
{
    map->bytes = 0;
    g_tree_remove_all(map->ranges);
}

/* The newest are the likeliest to run. */
static void drop_older_functions(JitMap *map)
{
    map->fault = "has too many functions";
    remove_ranges(map);
}

static void add_range(JitMap *map, Range range)
{
    for (Range *old; (old = range_before(map, range.end - 1)) && old->end > range.start;) {
        if (old->end > range.end)
            insert_range(map, (Range){range.end, old->end, g_ref_string_acquire(old->name)});
        if (old->start < range.start)
            old->end = range.start;
        else
            remove_range(map, old);
    }
    insert_range(map, range);
}

/* "7f3a10 1c0 name with spaces", where the numbers may start with 0x. */
static void add_line(JitMap *map, const char *text, size_t length)
{
    g_autofree char *line = g_strndup(text, MIN(length, MAX_NAME));
    char *after_start;
    char *name;
    uint64_t start = g_ascii_strtoull(line, &after_start, 16);
    uint64_t end = start + g_ascii_strtoull(after_start, &name, 16);
    if (name == after_start || !g_ascii_isspace(*name) || !*g_strstrip(name) || end <= start)
        return;
    if (map->bytes >= (map->live ? MAX_LIVE_BYTES : MAX_BYTES))
        drop_older_functions(map);
    add_range(map, (Range){start, end, g_ref_string_new(name)});
    map->lines++;
}

size_t jit_map_add_lines(JitMap *map, const char *text, size_t size)
{
    size_t taken = 0;
    for (const char *end; (end = memchr(text + taken, '\n', size - taken));) {
        if (!map->in_long_line)
            add_line(map, text + taken, (size_t)(end - text) - taken);
        map->in_long_line = false;
        taken = (size_t)(end - text) + 1;
    }
    if (taken || size < MAX_NAME)
        return taken;
    if (!map->in_long_line)
        add_line(map, text, size);
    map->in_long_line = true;
    return size;
}

/* A running process's file may grow for days, and reading it must not hold up the recorder. */
static void skip_to_newest_lines(JitMap *map, off_t file_size)
{
    if (file_size - map->read_until <= MAX_LIVE_READ)
        return;
    drop_older_functions(map); /* what is skipped may have replaced them */
    map->read_until = file_size - MAX_LIVE_READ;
    map->in_long_line = true;
}

/* Of a running process, a last line that has no end is still being written. */
static void read_new_lines(JitMap *map, off_t file_size, bool is_finished)
{
    g_autofree char *block = g_malloc(BLOCK_SIZE);
    while (map->read_until < file_size) {
        ssize_t size = pread(map->file, block, BLOCK_SIZE, map->read_until);
        size_t taken = size > 0 ? jit_map_add_lines(map, block, (size_t)size) : 0;
        if (!taken && size > 0 && is_finished && !map->in_long_line)
            add_line(map, block, (size_t)size);
        if (!taken)
            return;
        map->read_until += (off_t)taken;
    }
}

/* Anybody can put a file in /tmp, and the recorder can read any file that a link leads to. */
static bool is_acceptable(const JitMap *map, const struct stat *status)
{
    return S_ISREG(status->st_mode) &&
           (!map->live ||
            (status->st_nlink == 1 && (!status->st_uid || status->st_uid == map->owner)));
}

static void open_file(JitMap *map)
{
    const char *name = strrchr(map->path, '/') + 1;
    struct stat status;
    if (fstatat(map->folder, name, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return;
    if (is_acceptable(map, &status))
        map->file =
            openat(map->folder, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY | O_NOFOLLOW);
    if (map->file >= 0 && (fstat(map->file, &status) != 0 || !is_acceptable(map, &status))) {
        close(map->file);
        map->file = -1;
    }
    map->fault = map->file < 0 ? "is not a readable file of the process's own user" : NULL;
    map->read_until = 0;
    map->in_long_line = false;
}

static void read_file(JitMap *map, bool is_finished)
{
    if (map->file < 0)
        open_file(map);
    struct stat status;
    if (map->file < 0 || fstat(map->file, &status) != 0)
        return;
    if (status.st_size < map->read_until) /* it is being written afresh */
        map->read_until = 0;
    if (map->live)
        skip_to_newest_lines(map, status.st_size);
    if (!map->live && status.st_size > MAX_FILE)
        map->fault = "is longer than 1 GiB";
    else if (status.st_size > map->read_until)
        read_new_lines(map, status.st_size, is_finished);
    if (!map->live || status.st_nlink == 0) {
        close(map->file);
        map->file = -1;
    }
}

static JitMap *map_in(const char *root, int32_t pid, int folder_flags)
{
    g_autofree char *folder = g_strconcat(root, "/tmp", NULL);
    JitMap *map = g_new(JitMap, 1);
    *map = (JitMap){.references = 1,
                    .path = g_strdup_printf("/tmp/perf-%d.map", pid),
                    .folder = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC | folder_flags),
                    .file = -1,
                    .ranges = g_tree_new_full(by_start, NULL, free_range, NULL),
                    .fault = "does not exist"};
    return map;
}

JitMap *jit_map_new(const char *root, int32_t pid)
{
    JitMap *map = map_in(root, pid, 0);
    if (map->folder >= 0) {
        read_file(map, true);
        close(map->folder);
    }
    map->folder = -1;
    return map;
}

/* The last number in a line of /proc/PID/status. */
static long last_number(const char *status, const char *label, long otherwise)
{
    const char *line = status ? strstr(status, label) : NULL;
    const char *last =
        line ? memrchr(line, '\t', (size_t)(strchrnul(line + 1, '\n') - line)) : NULL;
    return last ? strtol(last, NULL, 10) : otherwise;
}

JitMap *jit_map_new_live(int32_t pid)
{
    g_autofree char *root = g_strdup_printf("/proc/%d/root", pid);
    g_autofree char *path = g_strdup_printf("/proc/%d/status", pid);
    g_autofree char *status = NULL;
    g_file_get_contents(path, &status, NULL, NULL);
    /* A link there would be followed from our root, not from the container's. */
    JitMap *map = map_in(root, (int32_t)last_number(status, "\nNSpid:", pid), O_NOFOLLOW);
    if (map->folder < 0) { /* the process has gone, and with it the way into its root */
        jit_map_free(map);
        map = map_in("", pid, 0);
    }
    map->owner = (uid_t)last_number(status, "\nUid:", getuid());
    map->live = true;
    jit_map_follow(map, false);
    return map;
}

JitMap *jit_map_ref(JitMap *map)
{
    if (map)
        map->references++;
    return map;
}

void jit_map_free(JitMap *map)
{
    for (JitMap *parent; map && --map->references == 0; map = parent) {
        parent = map->parent;
        if (map->file >= 0)
            close(map->file);
        if (map->folder >= 0)
            close(map->folder);
        g_tree_unref(map->ranges);
        g_free(map->path);
        g_free(map);
    }
}

void jit_map_inherit(JitMap *map, JitMap *parent)
{
    unsigned ancestors = 0;
    for (const JitMap *older = parent; older; older = older->parent)
        ancestors++;
    map->parent = jit_map_ref(ancestors > MAX_ANCESTORS ? parent->parent : parent);
}

uint64_t jit_map_follow(JitMap *map, bool at_once)
{
    uint64_t lines = 0;
    for (int64_t now = map->live ? g_get_monotonic_time() : 0; map; map = map->parent) {
        if (map->live && (at_once || now >= map->next_read)) {
            map->next_read = now + REREAD_MICROSECONDS;
            read_file(map, false);
        }
        lines += map->lines;
    }
    return lines;
}

size_t jit_map_bytes(const JitMap *map)
{
    return map->bytes;
}

void jit_map_evict(JitMap *map)
{
    if (map->file < 0) /* it could not be read again */
        return;
    remove_ranges(map);
    map->read_until = map->next_read = 0;
    map->in_long_line = false;
}

void jit_map_close_if_deleted(JitMap *map)
{
    struct stat status;
    if (map->file >= 0 && fstat(map->file, &status) == 0 && status.st_nlink == 0)
        read_file(map, false);
}

/* Takes ":12" off the end of the text, and gives the number; or 0. */
static uint32_t take_last_number(char *text)
{
    char *colon = strrchr(text, ':');
    uint64_t number;
    if (!colon || !g_ascii_string_to_unsigned(colon + 1, 10, 1, INT32_MAX, &number, NULL))
        return 0;
    *colon = '\0';
    return (uint32_t)number;
}

/* V8 writes "JS:*dedupe /app/server.js:2:16", with a mark for the compiler that made the code.
 * Without the mark, all the code of a function is one frame. */
static bool parse_v8_name(const char *name, Frame *frame)
{
    static const char *const kinds[] = {
        "JS:", "LazyCompile:", "Function:", "InterpretedFunction:", "Eval:", "Script:"};
    size_t kind = 0;
    while (kind < G_N_ELEMENTS(kinds) && !g_str_has_prefix(name, kinds[kind]))
        kind++;
    if (kind == G_N_ELEMENTS(kinds))
        return false;
    name += strlen(kinds[kind]);
    g_autofree char *function = g_strdup(name + strspn(name, "*~^+'"));
    /* Either part may have spaces: "get size /my app/a.js". */
    char *file = strstr(function, " /");
    file = file ? file : strstr(function, " file://");
    file = file ? file : strrchr(function, ' ');
    uint32_t last = file ? take_last_number(file) : 0;
    if (!last)
        return false;
    uint32_t line = take_last_number(file);
    frame->line = line ? line : last;
    *file++ = '\0';
    frame->file =
        intern_string(g_str_has_prefix(file, "file:///") ? file + strlen("file://") : file);
    const char *slash = strrchr(file, '/');
    frame->function =
        *function ? intern_string(function)
                  : intern_printf("(anonymous %s:%u)", slash ? slash + 1 : file, frame->line);
    return true;
}

Frame jit_map_frame(JitMap *map, uint64_t address)
{
    jit_map_follow(map, false);
    for (; map; map = map->parent) {
        const Range *range = range_before(map, address);
        if (!range || address >= range->end)
            continue;
        Frame frame = {.module = intern_string(map->path), .language = LANGUAGE_JIT};
        if (!parse_v8_name(range->name, &frame))
            frame.function = intern_string(range->name);
        return frame;
    }
    return (Frame){0};
}

const char *jit_map_fault(const JitMap *map)
{
    while (map->parent && !map->lines)
        map = map->parent;
    return map->fault;
}

const JitCompiler *jit_compiler_in(const char *path)
{
    static const char node[] = "--perf-basic-prof --interpreted-frames-native-stack";
    static const JitCompiler compilers[] = {
        {"node", "Node", node},
        {"libnode.", "Node", node},
        {"deno", "Deno", "--v8-flags=--perf-basic-prof"},
        {"libjvm.", "Java 17 or later",
         "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit -XX:+PreserveFramePointer"},
        {"libcoreclr.", ".NET", "DOTNET_PerfMapEnabled=1"},
        {"beam.smp", "Erlang", "+JPperf true"},
        {"ruby", "Ruby", "--yjit-perf"},
        {"libruby", "Ruby", "--yjit-perf"},
        {"opcache.so", "PHP", "-d opcache.jit_debug=0x10"},
        {"qemu-", "QEMU", "-perfmap"},
        {"wasmtime", "Wasmtime", "--profile=perfmap"},
    };
    const char *slash = strrchr(path, '/');
    for (size_t i = 0; slash && i < G_N_ELEMENTS(compilers); i++) {
        if (g_str_has_prefix(slash + 1, compilers[i].file))
            return &compilers[i];
    }
    return NULL;
}
