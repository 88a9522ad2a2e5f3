#include "symbols/binaries.h"

#include "base/intern.h"
#include "symbols/files.h"
#include "symbols/proc_maps.h"
#include "symbols/symbol_table.h"

#include <inttypes.h>
#include <sys/stat.h>

#define DELETED " (deleted)"

/* For a recorder. A build's compilers come again and again, so some files are kept unmapped. */
enum { MAX_UNMAPPED = 48, UNMAPPED_ROUNDS = 150 };
/* A file that has just been asked keeps its index even beyond these. */
enum { MAX_INDEXED = 256, MAX_INDEX_BYTES = 8 << 20, RECENT_ROUNDS = 3 };

/* What the trace says of a path, apart from its mappings. */
typedef struct {
    BuildId build_id;
    SymbolTable *functions;
    int64_t bias;
} Declaration;

struct Binaries {
    Trace *trace;
    Kernel *kernel;
    const char *symfs;
    DebugBudget *budget;
    GHashTable *by_key;       /* char * -> Binary */
    GHashTable *declarations; /* interned path -> Declaration */
    uint64_t round;           /* of eviction */
    GHashTable *deleted;      /* own_deleted_mappings(), in this round */
};

struct Binary {
    Binaries *all;
    const char *path; /* interned */
    BuildId build_id;
    ElfFile *file;
    const char *why_missing; /* its file; or NULL */
    bool has_rejected;       /* a file that has the path, but is another build */
    bool sought, is_live;
    bool indexed;                 /* its file has been asked something, and so holds memory */
    const char *key;              /* in `by_key` */
    uint64_t mapped_in, asked_in; /* rounds */
};

static void free_binary(void *data)
{
    Binary *binary = data;
    elf_file_free(binary->file);
    g_free(binary);
}

static void free_declaration(void *data)
{
    Declaration *declaration = data;
    symbol_table_free(declaration->functions);
    g_free(declaration);
}

Binaries *binaries_new(Trace *trace, Kernel *kernel, const char *symfs, DebugBudget *budget)
{
    Binaries *binaries = g_new(Binaries, 1);
    *binaries = (Binaries){trace,
                           kernel,
                           symfs,
                           budget,
                           g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_binary),
                           g_hash_table_new_full(NULL, NULL, NULL, free_declaration)};
    return binaries;
}

void binaries_free(Binaries *binaries)
{
    g_hash_table_unref(binaries->by_key);
    g_hash_table_unref(binaries->declarations);
    g_clear_pointer(&binaries->deleted, g_hash_table_unref);
    g_free(binaries);
}

static Declaration *declare(Binaries *binaries, const char *path)
{
    path = intern_string(path);
    Declaration *declaration = g_hash_table_lookup(binaries->declarations, path);
    if (!declaration) {
        declaration = g_new0(Declaration, 1);
        g_hash_table_insert(binaries->declarations, (void *)path, declaration);
    }
    return declaration;
}

void binaries_set_build_id(Binaries *binaries, const char *path, BuildId build_id)
{
    declare(binaries, path)->build_id = build_id;
}

void binaries_add_function(Binaries *binaries, const char *path, int64_t bias, uint64_t address,
                           uint64_t size, const char *name)
{
    Declaration *declaration = declare(binaries, path);
    if (!declaration->functions)
        declaration->functions = symbol_table_new();
    declaration->bias = bias;
    symbol_table_add(declaration->functions, (Symbol){address, address + size, name}, strlen(name));
}

/* Takes `key`. */
static Binary *binary_with_key(Binaries *binaries, char *key, const Mapping *mapping)
{
    Binary *binary = g_hash_table_lookup(binaries->by_key, key);
    if (binary) {
        g_free(key);
        return binary;
    }
    binary = g_new(Binary, 1);
    *binary = (Binary){binaries, intern_string(mapping->path), mapping->build_id, .key = key,
                       .mapped_in = binaries->round};
    g_hash_table_insert(binaries->by_key, key, binary);
    return binary;
}

Binary *binaries_get(Binaries *binaries, const Mapping *mapping)
{
    char *key = g_strconcat(build_id_text(&mapping->build_id), " ", mapping->path, NULL);
    return binary_with_key(binaries, key, mapping);
}

/* Takes `file`, and keeps it unless its build id shows it to be another. */
static bool accept_file(Binary *binary, ElfFile *file, const char *root)
{
    if (!file)
        return false;
    BuildId found = elf_file_build_id(file);
    if (binary->build_id.size && !build_id_equal(&found, &binary->build_id)) {
        binary->has_rejected = true;
        elf_file_free(file);
        return false;
    }
    elf_file_set_origin(file, root, binary->path, binary->all->budget);
    binary->file = file;
    binary->sought = true;
    return true;
}

Binary *binaries_get_live(Binaries *binaries, int32_t pid, const Mapping *mapping)
{
    g_autofree char *root = g_strdup_printf("/proc/%d/root", pid);
    g_autofree char *in_root = g_strconcat(root, mapping->path, NULL);
    g_autofree char *mapped = g_strdup_printf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid,
                                              mapping->start, mapping->start + mapping->size);
    /* By now the process may have mapped something else there. */
    g_autofree char *target = g_file_read_link(mapped, NULL);
    const char *places[] = {target && strstr(target, mapping->path) ? mapped : NULL, in_root};
    for (size_t i = 0; i < G_N_ELEMENTS(places) && mapping->path[0] == '/'; i++) {
        struct stat status;
        if (!places[i] || stat(places[i], &status) != 0)
            continue;
        char *key = g_strdup_printf("%ju:%ju:%jd.%ld:%s %s", (uintmax_t)status.st_dev,
                                    (uintmax_t)status.st_ino, (intmax_t)status.st_mtim.tv_sec,
                                    status.st_mtim.tv_nsec, build_id_text(&mapping->build_id),
                                    mapping->path);
        Binary *binary = binary_with_key(binaries, key, mapping);
        if (binary->file || accept_file(binary, elf_file_open(places[i]), root))
            return binary;
    }
    Binary *binary = binaries_get(binaries, mapping);
    binary->is_live = true;
    return binary;
}

/* Takes `path`. */
static bool try_path(Binary *binary, char *path)
{
    ElfFile *file = elf_file_open(path);
    g_free(path);
    return accept_file(binary, file, binary->all->symfs ? binary->all->symfs : "");
}

static void seek_vdso(Binary *binary)
{
    if (binary->build_id.size && try_path(binary, build_id_cache_path(&binary->build_id, "vdso")))
        return;
    if (binary->build_id.size || kernel_is_running_build(binary->all->kernel))
        accept_file(binary, elf_file_of_own_vdso(), "");
}

/* The kernel marks the path of a file that has since been removed or replaced. */
static char *path_as_mapped(const Binary *binary)
{
    size_t mark = g_str_has_suffix(binary->path, DELETED) ? strlen(DELETED) : 0;
    return g_strndup(binary->path, strlen(binary->path) - mark);
}

/* The user vouches for what is under --symfs, at its whole path or by its name alone. */
static bool seek_in_symfs(Binary *binary)
{
    const char *symfs = binary->all->symfs;
    g_autofree char *path = path_as_mapped(binary);
    if (try_path(binary, g_strconcat(symfs, binary->path, NULL)))
        return true;
    /* The file that has replaced it is no copy, unless a build id can show that. */
    if (!binary->build_id.size && strcmp(symfs, "/") == 0)
        return false;
    return try_path(binary, g_strconcat(symfs, path, NULL)) ||
           try_path(binary, g_strconcat(symfs, strrchr(path, '/'), NULL));
}

/* With a build id any copy will do, since it can be checked. */
static bool seek_by_build_id(Binary *binary)
{
    return (binary->all->symfs && seek_in_symfs(binary)) ||
           try_path(binary, path_as_mapped(binary)) ||
           try_path(binary, build_id_cache_path(&binary->build_id, "elf"));
}

/* Gives NULL if it is found, or else the reason. */
static const char *seek_file(Binary *binary)
{
    static const char absent[] = "not found; put a copy under --symfs DIR";
    const Binaries *all = binary->all;
    if (binary->build_id.size) {
        if (seek_by_build_id(binary))
            return NULL;
        return binary->has_rejected ? "build id mismatch; put the traced build under --symfs DIR"
                                    : absent;
    }
    if (all->symfs || !recorded_elsewhere(all->trace))
        return (all->symfs ? seek_in_symfs(binary) : try_path(binary, g_strdup(binary->path)))
                   ? NULL
                   : absent;
    return g_file_test(binary->path, G_FILE_TEST_IS_REGULAR)
               ? "it ran on another machine, and has no build id in the trace; if the file here is "
                 "the same, give --symfs /"
               : absent;
}

ElfFile *binary_file(Binary *binary)
{
    binary->indexed = true;
    binary->asked_in = binary->all->round;
    if (binary->sought)
        return binary->file;
    binary->sought = true;
    const Declaration *declared = g_hash_table_lookup(binary->all->declarations, binary->path);
    if (declared && !binary->build_id.size)
        binary->build_id = declared->build_id;
    if (strcmp(binary->path, "[vdso]") == 0)
        seek_vdso(binary);
    else if (binary->path[0] == '/')
        binary->why_missing = seek_file(binary);
    return binary->file;
}

StackId binary_push_frames(Binary *binary, uint64_t offset, bool is_return, StackId caller)
{
    StackTable *stacks = binary->all->trace->stacks;
    Frame frame = {.module = binary->path, .offset = offset};
    const Declaration *declared = g_hash_table_lookup(binary->all->declarations, binary->path);
    offset -= is_return;
    if (declared && declared->functions) {
        frame.function =
            symbol_table_find(declared->functions, offset + (uint64_t)declared->bias).name;
        return stack_push(stacks, caller, &frame);
    }
    if (!binary_file(binary)) {
        if (binary->why_missing)
            frame.why_missing =
                intern_string(binary->is_live ? "the file had gone before it could be read"
                                              : binary->why_missing);
        return stack_push(stacks, caller, &frame);
    }
    const CodeFrames *code = elf_file_frames(binary->file, offset);
    for (uint32_t i = 0; i < code->count; i++)
        caller = stack_push(stacks, caller, &code->frames[i]);
    return caller;
}

const char *binary_path(const Binary *binary)
{
    return binary->path;
}

Binary *binaries_take_over(Binaries *binaries, Binary *old)
{
    Binary *binary = binary_with_key(binaries, g_strdup(old->key),
                                     &(Mapping){.path = old->path, .build_id = old->build_id});
    binary->is_live = old->is_live;
    if (old->file) {
        binary->file = elf_file_renew(g_steal_pointer(&old->file), binary->path, binaries->budget);
        binary->sought = true;
    }
    return binary;
}

void binaries_begin_round(Binaries *binaries)
{
    binaries->round++;
    g_clear_pointer(&binaries->deleted, g_hash_table_unref);
    binaries->deleted = own_deleted_mappings();
}

static bool is_deleted(const Binary *binary)
{
    return binary->file && g_hash_table_contains(binary->all->deleted,
                                                 elf_rawfile(elf_file_elf(binary->file), NULL));
}

bool binary_note_mapped(Binary *binary)
{
    binary->mapped_in = binary->all->round;
    return is_deleted(binary);
}

static int by_last_use(const void *left, const void *right)
{
    const Binary *a = *(const Binary *const *)left;
    const Binary *b = *(const Binary *const *)right;
    return (a->asked_in < b->asked_in) - (a->asked_in > b->asked_in);
}

void binaries_evict(Binaries *binaries)
{
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    GHashTableIter entries;
    g_hash_table_iter_init(&entries, binaries->by_key);
    for (void *binary; g_hash_table_iter_next(&entries, NULL, &binary);)
        g_ptr_array_add(all, binary);
    g_ptr_array_sort(all, by_last_use);
    size_t unmapped = 0, indexed = 0, index_bytes = 0;
    for (guint i = 0; i < all->len; i++) {
        Binary *binary = all->pdata[i];
        uint64_t idle = binaries->round - MAX(binary->mapped_in, binary->asked_in);
        if (binary->mapped_in != binaries->round &&
            (is_deleted(binary) || idle > UNMAPPED_ROUNDS || ++unmapped > MAX_UNMAPPED)) {
            g_hash_table_remove(binaries->by_key, binary->key);
            continue;
        }
        if (!binary->file || !binary->indexed)
            continue;
        size_t bytes = elf_file_bytes(binary->file);
        if (binary->asked_in + RECENT_ROUNDS > binaries->round ||
            (indexed < MAX_INDEXED && index_bytes + bytes <= MAX_INDEX_BYTES)) {
            indexed++;
            index_bytes += bytes;
        } else {
            binary->file = elf_file_renew(binary->file, binary->path, binaries->budget);
            binary->indexed = false;
        }
    }
}
