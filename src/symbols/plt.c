/* Linkers order stubs as they like, so each is decoded: it jumps through a slot of the global
 * offset table, and the relocation of that slot names the function. */
#include "symbols/plt.h"

#include "base/cursor.h"
#include "base/intern.h"
#include "symbols/demangle.h"
#include "symbols/mapped_elf.h"

enum { USUAL_STUB = 16, ARM_INSTRUCTION = 4, LONGEST_ARM_STUB = 24 };

typedef struct {
    GElf_Shdr header;
    const uint8_t *code;
    bool swapped;
} Stubs;

static bool find_stubs(Elf *elf, uint64_t address, Stubs *stubs)
{
    static const char *const names[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        const Elf_Data *data = elf_rawdata(elf_section_named(elf, names[i], &stubs->header), NULL);
        if (data && data->d_buf && address - stubs->header.sh_addr < data->d_size) {
            stubs->header.sh_size = data->d_size;
            stubs->code = data->d_buf;
            stubs->swapped = G_BYTE_ORDER != G_LITTLE_ENDIAN;
            return true;
        }
    }
    return false;
}

/* "jmp *slot(%rip)", after at most an endbr64 and a move of the stub's number. */
static uint64_t x86_slot(const Stubs *stubs, uint64_t offset)
{
    static const uint8_t jump[] = {0xff, 0x25};
    uint64_t size = stubs->header.sh_entsize ? stubs->header.sh_entsize : USUAL_STUB;
    uint64_t start = offset - offset % size;
    size = MIN(size, stubs->header.sh_size - start);
    const uint8_t *at = memmem(stubs->code + start, size, jump, sizeof jump);
    if (!at)
        return 0;
    at += sizeof jump;
    Cursor operand = cursor_over(at, (size_t)(stubs->code + start + size - at), stubs->swapped);
    int32_t distance = (int32_t)cursor_u32(&operand);
    return stubs->header.sh_addr + (uint64_t)(operand.at - stubs->code) + (uint64_t)distance;
}

/* "adrp x16, page" and "ldr x17, [x16, #offset]", at or before `offset`. */
static uint64_t arm_slot(const Stubs *stubs, uint64_t offset)
{
    offset -= offset % ARM_INSTRUCTION;
    for (uint64_t back = 0; back < LONGEST_ARM_STUB && back <= offset; back += ARM_INSTRUCTION) {
        uint64_t at = offset - back;
        Cursor code = cursor_over(stubs->code + at, stubs->header.sh_size - at, stubs->swapped);
        uint32_t page = cursor_u32(&code);
        uint32_t load = cursor_u32(&code);
        if ((page & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
            continue;
        int64_t pages = (page >> 3 & 0x1ffffc) | (page >> 29 & 3);
        pages -= (pages & 1 << 20) << 1;
        return ((stubs->header.sh_addr + at) & ~UINT64_C(0xfff)) + ((uint64_t)pages << 12) +
               (load >> 10 & 0xfff) * sizeof(uint64_t);
    }
    return 0;
}

static const char *name_target(Elf *elf, ElfFunctions *functions, const GElf_Shdr *relocations,
                               const GElf_Rela *relocation)
{
    /* An indirect function of the file itself is given by the address of its resolver. */
    if (GELF_R_SYM(relocation->r_info) == 0)
        return elf_function_name(functions, (uint64_t)relocation->r_addend);
    Elf_Scn *table = elf_getscn(elf, relocations->sh_link);
    GElf_Shdr header;
    GElf_Sym symbol;
    if (!gelf_getshdr(table, &header) ||
        !gelf_getsym(elf_getdata(table, NULL), (int)GELF_R_SYM(relocation->r_info), &symbol))
        return NULL;
    const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
    return name ? demangle(name) : NULL;
}

static const char *name_slot(Elf *elf, ElfFunctions *functions, uint64_t slot)
{
    static const char *const names[] = {".rela.plt", ".rela.dyn"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        GElf_Shdr header;
        Elf_Data *data = elf_getdata(elf_section_named(elf, names[i], &header), NULL);
        GElf_Rela relocation;
        /* Backwards, since those with symbols come after a great many without. */
        for (size_t n = data ? data->d_size / sizeof relocation : 0; n-- > 0;) {
            if (gelf_getrela(data, (int)n, &relocation) && relocation.r_offset == slot)
                return name_target(elf, functions, &header, &relocation);
        }
    }
    return NULL;
}

const char *plt_stub_name(Elf *elf, ElfFunctions *functions, uint64_t address)
{
    GElf_Ehdr header;
    Stubs stubs;
    if (!gelf_getehdr(elf, &header) || !find_stubs(elf, address, &stubs))
        return NULL;
    uint64_t offset = address - stubs.header.sh_addr;
    uint64_t slot = header.e_machine == EM_X86_64    ? x86_slot(&stubs, offset)
                    : header.e_machine == EM_AARCH64 ? arm_slot(&stubs, offset)
                                                     : 0;
    const char *target = slot ? name_slot(elf, functions, slot) : NULL;
    return target ? intern_printf("%s@plt", target) : NULL;
}
