#include "graph/vm/vm_name.h"

#include "base/intern.h"

/* QEMU's -name [guest=]NAME[,OPTION...], in which ",," stands for a comma; the --id of Firecracker,
 * and the --name of kvmtool and crosvm. */
static const char IN_COMMAND[] = " --?name (?:[^ ]*,)?guest=((?:[^,]|,,)+?)(?:,(?!,)| -|$)|"
                                 " --?name ((?:[^,=]|,,)+?)(?:,(?!,)| -|$)|"
                                 "^\\S*firecracker\\S* .*?--id (\\S+)";
/* libvirt's, with and without systemd, which writes a hyphen as \x2d. */
static const char IN_CGROUP[] = "/machine-qemu-(?:\\d+-)?([^/]+)\\.scope|"
                                "/qemu-\\d+-([^/]+)\\.libvirt-qemu";

static const char *name_in(const char *text, const GRegex *pattern)
{
    g_autoptr(GString) plain = g_string_new(text);
    g_string_replace(plain, "\\x2d", "-", 0);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(pattern, plain->str, 0, &match))
        return NULL;
    g_autofree char *found = g_match_info_fetch(match, g_match_info_get_match_count(match) - 1);
    g_autoptr(GString) name = g_string_new(found);
    g_string_replace(name, ",,", ",", 0);
    return intern_string(name->str);
}

void name_vms(const Model *model, GPtrArray *vms)
{
    g_autoptr(GRegex) in_command = g_regex_new(IN_COMMAND, G_REGEX_RAW, 0, NULL);
    g_autoptr(GRegex) in_cgroup = g_regex_new(IN_CGROUP, G_REGEX_RAW, 0, NULL);
    g_autoptr(GHashTable) owners = g_hash_table_new(NULL, NULL); /* name -> Vm */
    for (guint i = 0; i < vms->len; i++)
        g_hash_table_insert(owners, (void *)((Vm *)vms->pdata[i])->id, vms->pdata[i]);
    for (guint i = 0; i < vms->len; i++) {
        Vm *vm = vms->pdata[i];
        const Thread *vcpu = model_thread(model, vm_vcpu(vm, 0));
        const char *name = name_in(vcpu->command, in_command);
        if (!name && !(name = name_in(vcpu->cgroup, in_cgroup)))
            continue;
        Vm *namesake = g_hash_table_lookup(owners, name);
        if (namesake) {
            namesake->name = namesake->id;
        } else {
            vm->name = name;
            g_hash_table_insert(owners, (void *)name, vm);
        }
    }
}
