#include "symbols/kernel.h"

#include "base/intern.h"
#include "symbols/address_space.h"
#include "symbols/files.h"
#include "symbols/kallsyms.h"

#include <sys/utsname.h>

enum { PAGE = 4096 };

struct Kernel {
    Trace *trace;
    const char *image; /* interned KERNEL_IMAGE */
    Kallsyms *table;
    GString *traces_text; /* parsed when it is first needed */
    BuildId build_id;
    AddressSpace *modules;
    /* A symbol whose address in the traced boot is known. */
    const char *anchor;
    uint64_t anchor_address;
    uint64_t slide; /* from the table's addresses to the trace's */
    bool running, sought, relocated, warned;
};

Kernel *kernel_new(Trace *trace, const char *kallsyms, GError **error)
{
    Kallsyms *table = NULL;
    if (kallsyms) {
        GString *text = read_text_file(kallsyms, error);
        if (text && !(table = kallsyms_parse(text)))
            g_set_error(error, WHYWAIT_ERROR, ERROR_FAILED,
                        "it lists no function with an address: copy /proc/kallsyms as root");
        if (!table) {
            g_prefix_error(error, "--kallsyms %s: ", kallsyms);
            return NULL;
        }
    }
    Kernel *kernel = g_new(Kernel, 1);
    *kernel = (Kernel){trace, intern_string(KERNEL_IMAGE), table, .modules = address_space_new()};
    return kernel;
}

void kernel_free(Kernel *kernel)
{
    if (kernel->traces_text)
        g_string_free(kernel->traces_text, true);
    kallsyms_free(kernel->table);
    address_space_unref(kernel->modules);
    g_free(kernel);
}

void kernel_set_kallsyms(Kernel *kernel, const char *text, size_t size)
{
    if (kernel->table || kernel->traces_text || size == 0)
        return;
    kernel->traces_text = g_string_new_len(text, (gssize)size);
    kernel->sought = false;
}

void kernel_set_build_id(Kernel *kernel, BuildId build_id)
{
    kernel->build_id = build_id;
}

void kernel_set_running(Kernel *kernel)
{
    kernel->running = true;
}

/* "/lib/modules/.../snd-hda.ko.xz" is "[snd_hda]" in the table. */
static const char *module_name(const char *path)
{
    if (path[0] == '[')
        return intern_string(path);
    g_autofree char *name = g_path_get_basename(path);
    name[strcspn(name, ".")] = '\0';
    return intern_printf("[%s]", g_strdelimit(name, "-", '_'));
}

void kernel_map(Kernel *kernel, const Mapping *mapping)
{
    if (g_str_has_prefix(mapping->path, KERNEL_IMAGE)) {
        const char *anchor = mapping->path + strlen(KERNEL_IMAGE);
        kernel->anchor = intern_string(*anchor ? anchor : "_text");
        kernel->anchor_address = mapping->offset;
        kernel->relocated = false;
        if (mapping->build_id.size)
            kernel->build_id = mapping->build_id;
    } else {
        Region region = region_of(mapping, (void *)module_name(mapping->path));
        address_space_map(&kernel->modules, region);
    }
}

bool kernel_is_running_build(Kernel *kernel)
{
    BuildId running = build_id_of_running_kernel();
    return kernel->running || build_id_equal(&kernel->build_id, &running);
}

static Kallsyms *read_table(const char *path)
{
    GString *text = read_text_file(path, NULL);
    return text ? kallsyms_parse(text) : NULL;
}

/* Without a build id, the host, the release and the randomised load address must all agree. */
static Kallsyms *running_kernels_table(Kernel *kernel)
{
    if (kernel->running || (kernel->anchor_address && kernel_is_running_build(kernel)))
        return read_table("/proc/kallsyms");
    const Trace *trace = kernel->trace;
    struct utsname system;
    if (kernel->build_id.size || !kernel->anchor_address || uname(&system) != 0 ||
        g_strcmp0(trace->host, system.nodename) != 0 ||
        g_strcmp0(trace->kernel, system.release) != 0)
        return NULL;
    Kallsyms *table = read_table("/proc/kallsyms");
    if (table && kallsyms_address_of(table, kernel->anchor) != kernel->anchor_address)
        g_clear_pointer(&table, kallsyms_free);
    return table;
}

static void seek_table(Kernel *kernel)
{
    kernel->sought = true;
    if (!kernel->table && kernel->traces_text)
        kernel->table = kallsyms_parse(g_steal_pointer(&kernel->traces_text));
    if (!kernel->table)
        kernel->table = running_kernels_table(kernel);
    if (!kernel->table && kernel->build_id.size && kernel->anchor_address) {
        g_autofree char *cached = build_id_cache_path(&kernel->build_id, "kallsyms");
        kernel->table = read_table(cached);
    }
}

static void relocate(Kernel *kernel)
{
    kernel->relocated = true;
    if (kernel->running) {
        kallsyms_drop_text(kernel->table);
        return;
    }
    uint64_t listed =
        kernel->anchor_address ? kallsyms_address_of(kernel->table, kernel->anchor) : 0;
    kernel->slide = listed ? kernel->anchor_address - listed : 0;
    if (kernel->slide % PAGE == 0)
        return;
    trace_warn(kernel->trace, "the kernel symbols are of another kernel, and were not used: give "
                              "--kallsyms a copy of the traced machine's /proc/kallsyms");
    g_clear_pointer(&kernel->table, kallsyms_free);
    kernel->warned = true;
}

static bool has_table(Kernel *kernel, bool quietly)
{
    if (!kernel->sought)
        seek_table(kernel);
    if (kernel->table && !kernel->relocated)
        relocate(kernel);
    if (!kernel->table && !kernel->warned && !quietly) {
        kernel->warned = true;
        trace_warn(kernel->trace, "kernel frames have no names: %s",
                   kernel->running ? "/proc/kallsyms shows its addresses only with CAP_SYSLOG, and "
                                     "to nobody if kernel.kptr_restrict is 2"
                                   : "give --kallsyms a copy of the traced machine's "
                                     "/proc/kallsyms, made as root");
    }
    return kernel->table;
}

/* Each boot loads its modules at other addresses, even without KASLR. */
static const char *module_function(const Kernel *kernel, const Region *module, uint64_t address)
{
    const uint64_t *lowest = g_hash_table_lookup(kernel->table->module_starts, module->owner);
    if (!lowest)
        return NULL;
    address += *lowest / PAGE * PAGE - module->start / PAGE * PAGE;
    Symbol symbol = symbol_table_find(kernel->table->symbols, address);
    return symbol.module == module->owner ? symbol.name : NULL;
}

Frame kernel_frame(Kernel *kernel, uint64_t address, bool is_return, bool quietly)
{
    bool named = has_table(kernel, quietly);
    uint64_t inside = address - is_return;
    const Region *module = address_space_find(kernel->modules, inside);
    if (module)
        return (Frame){named ? module_function(kernel, module, inside) : NULL, module->owner,
                       address - module->start, true};
    Symbol symbol = {0};
    if (named)
        symbol = symbol_table_find(kernel->table->symbols, inside - kernel->slide);
    if (symbol.module && kernel->slide)
        symbol = (Symbol){0};
    uint64_t offset = address - (address >= kernel->anchor_address ? kernel->anchor_address : 0);
    return (Frame){symbol.name, symbol.module ? symbol.module : kernel->image, offset, true};
}
