/* The kernel's names for VM exits. Its text has them, but the plugin has its own for AMD, and raw
 * text has only the architecture's numbers. */
#include "formats/tracepoint/exit_reasons.h"

#include "base/intern.h"

#include <string.h>

#define NAME_IN(table, number) name_in(table, G_N_ELEMENTS(table), number)

// clang-format off
static const char *const intel_names[] = {
    [0] = "EXCEPTION_NMI", [1] = "EXTERNAL_INTERRUPT", [2] = "TRIPLE_FAULT", [3] = "INIT_SIGNAL",
    [4] = "SIPI_SIGNAL", [7] = "INTERRUPT_WINDOW", [8] = "NMI_WINDOW", [9] = "TASK_SWITCH",
    [10] = "CPUID", [12] = "HLT", [13] = "INVD", [14] = "INVLPG", [15] = "RDPMC", [16] = "RDTSC",
    [18] = "VMCALL", [19] = "VMCLEAR", [20] = "VMLAUNCH", [21] = "VMPTRLD", [22] = "VMPTRST",
    [23] = "VMREAD", [24] = "VMRESUME", [25] = "VMWRITE", [26] = "VMOFF", [27] = "VMON",
    [28] = "CR_ACCESS", [29] = "DR_ACCESS", [30] = "IO_INSTRUCTION", [31] = "MSR_READ",
    [32] = "MSR_WRITE", [33] = "INVALID_STATE", [34] = "MSR_LOAD_FAIL", [36] = "MWAIT_INSTRUCTION",
    [37] = "MONITOR_TRAP_FLAG", [39] = "MONITOR_INSTRUCTION", [40] = "PAUSE_INSTRUCTION",
    [41] = "MCE_DURING_VMENTRY", [43] = "TPR_BELOW_THRESHOLD", [44] = "APIC_ACCESS",
    [45] = "EOI_INDUCED", [46] = "GDTR_IDTR", [47] = "LDTR_TR", [48] = "EPT_VIOLATION",
    [49] = "EPT_MISCONFIG", [50] = "INVEPT", [51] = "RDTSCP", [52] = "PREEMPTION_TIMER",
    [53] = "INVVPID", [54] = "WBINVD", [55] = "XSETBV", [56] = "APIC_WRITE", [57] = "RDRAND",
    [58] = "INVPCID", [59] = "VMFUNC", [60] = "ENCLS", [61] = "RDSEED", [62] = "PML_FULL",
    [63] = "XSAVES", [64] = "XRSTORS", [67] = "UMWAIT", [68] = "TPAUSE", [74] = "BUS_LOCK",
    [75] = "NOTIFY",
};

static const char *const amd_names[] = {
    [0x00] = "read_cr0", [0x02] = "read_cr2", [0x03] = "read_cr3", [0x04] = "read_cr4",
    [0x08] = "read_cr8", [0x10] = "write_cr0", [0x12] = "write_cr2", [0x13] = "write_cr3",
    [0x14] = "write_cr4", [0x18] = "write_cr8", [0x20] = "read_dr0", [0x21] = "read_dr1",
    [0x22] = "read_dr2", [0x23] = "read_dr3", [0x24] = "read_dr4", [0x25] = "read_dr5",
    [0x26] = "read_dr6", [0x27] = "read_dr7", [0x30] = "write_dr0", [0x31] = "write_dr1",
    [0x32] = "write_dr2", [0x33] = "write_dr3", [0x34] = "write_dr4", [0x35] = "write_dr5",
    [0x36] = "write_dr6", [0x37] = "write_dr7", [0x40] = "DE excp", [0x41] = "DB excp",
    [0x43] = "BP excp", [0x44] = "OF excp", [0x45] = "BR excp", [0x46] = "UD excp",
    [0x47] = "NM excp", [0x48] = "DF excp", [0x4a] = "TS excp", [0x4b] = "NP excp",
    [0x4c] = "SS excp", [0x4d] = "GP excp", [0x4e] = "PF excp", [0x50] = "MF excp",
    [0x51] = "AC excp", [0x52] = "MC excp", [0x53] = "XF excp", [0x60] = "interrupt",
    [0x61] = "nmi", [0x62] = "smi", [0x63] = "init", [0x64] = "vintr", [0x65] = "cr0_sel_write",
    [0x66] = "read_idtr", [0x67] = "read_gdtr", [0x68] = "read_ldtr", [0x69] = "read_rt",
    [0x6a] = "write_idtr", [0x6b] = "write_gdtr", [0x6c] = "write_ldtr", [0x6d] = "write_rt",
    [0x6e] = "rdtsc", [0x6f] = "rdpmc", [0x70] = "pushf", [0x71] = "popf", [0x72] = "cpuid",
    [0x73] = "rsm", [0x74] = "iret", [0x75] = "swint", [0x76] = "invd", [0x77] = "pause",
    [0x78] = "hlt", [0x79] = "invlpg", [0x7a] = "invlpga", [0x7b] = "io", [0x7c] = "msr",
    [0x7d] = "task_switch", [0x7e] = "ferr_freeze", [0x7f] = "shutdown", [0x80] = "vmrun",
    [0x81] = "hypercall", [0x82] = "vmload", [0x83] = "vmsave", [0x84] = "stgi", [0x85] = "clgi",
    [0x86] = "skinit", [0x87] = "rdtscp", [0x88] = "icebp", [0x89] = "wbinvd", [0x8a] = "monitor",
    [0x8b] = "mwait", [0x8d] = "xsetbv", [0x8f] = "write_efer_trap", [0x90] = "write_cr0_trap",
    [0x94] = "write_cr4_trap", [0x98] = "write_cr8_trap", [0xa2] = "invpcid",
};

static const char *const arm_types[] = {"IRQ", "SERROR", "TRAP", "ILLEGAL"};

static const char *const arm_classes[] = {
    [0x00] = "UNKNOWN", [0x01] = "WFx", [0x03] = "CP15_32", [0x04] = "CP15_64", [0x05] = "CP14_MR",
    [0x06] = "CP14_LS", [0x07] = "FP_ASIMD", [0x08] = "CP10_ID", [0x09] = "PAC", [0x0c] = "CP14_64",
    [0x15] = "SVC64", [0x16] = "HVC64", [0x17] = "SMC64", [0x18] = "SYS64", [0x19] = "SVE",
    [0x1a] = "ERET", [0x20] = "IABT_LOW", [0x21] = "IABT_CUR", [0x22] = "PC_ALIGN",
    [0x24] = "DABT_LOW", [0x25] = "DABT_CUR", [0x26] = "SP_ALIGN", [0x2f] = "SERROR",
    [0x30] = "BREAKPT_LOW", [0x32] = "SOFTSTP_LOW", [0x34] = "WATCHPT_LOW", [0x3c] = "BRK64",
};
// clang-format on

static const char *name_in(const char *const *names, size_t count, uint32_t number)
{
    return number < count && names[number] ? intern_string(names[number])
                                           : intern_printf("0x%x", number);
}

const char *intel_exit_reason(uint32_t number)
{
    return NAME_IN(intel_names, number);
}

const char *amd_exit_reason(uint32_t number)
{
    enum { NESTED_PAGE_FAULT = 0x400 };
    static const char *const high_names[] = {"npf", "avic_incomplete_ipi",
                                             "avic_unaccelerated_access", "vmgexit"};
    if (number - NESTED_PAGE_FAULT < G_N_ELEMENTS(high_names))
        return intern_string(high_names[number - NESTED_PAGE_FAULT]);
    return NAME_IN(amd_names, number);
}

const char *arm_exit_reason(uint32_t type, uint32_t class)
{
    enum { TRAP = 2 };
    return type == TRAP ? NAME_IN(arm_classes, class) : NAME_IN(arm_types, type);
}

/* The plugin's name for an AMD exit, less its "EXIT_". */
static const char *amd_plugin_reason(const char *name)
{
    static const char *const renamed[][2] = {
        {"INTR", "interrupt"}, {"IOIO", "io"}, {"VMMCALL", "hypercall"}};
    if (g_str_has_prefix(name, "EXCP_"))
        return intern_printf("%s excp", name + strlen("EXCP_"));
    for (size_t i = 0; i < G_N_ELEMENTS(renamed); i++) {
        if (strcmp(name, renamed[i][0]) == 0)
            return intern_string(renamed[i][1]);
    }
    g_autofree char *lower = g_ascii_strdown(name, -1);
    return intern_string(lower);
}

/* AMD's exceptions are two words, and Intel's flags follow the name. */
const char *printed_exit_reason(const char *printed)
{
    if (g_str_has_prefix(printed, "EXIT_"))
        return amd_plugin_reason(printed + strlen("EXIT_"));
    if (g_str_has_prefix(printed, "UNKNOWN ("))
        return intern_printf("0x%x",
                             (unsigned)g_ascii_strtoull(printed + strlen("UNKNOWN ("), NULL, 0));
    if (strcmp(printed, "PENDING_INTERRUPT") == 0)
        return intern_string("INTERRUPT_WINDOW");
    return intern(printed,
                  g_str_has_suffix(printed, " excp") ? strlen(printed) : strcspn(printed, " "));
}
