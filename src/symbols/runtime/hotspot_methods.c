#include "symbols/runtime/hotspot_methods.h"

#include "base/intern.h"

enum { MAX_BYTES = 4 << 20, MAX_SYMBOL = 1024, MAX_LINE_TABLE = 4096, HAS_LINE_TABLE = 1 };

/* What a Method's ConstMethod says. Once a class is unloaded, another method may get the address.
 */
typedef struct {
    uint64_t address, pool, words, flags, code_size, name_index;
} Body;

typedef struct {
    Body body;
    int64_t checked_at;
    const char *name, *file;
    size_t line_table_size;
    uint8_t line_table[];
} Method;

struct JavaMethods {
    const Target *target;
    const VmLayout *layout;
    GHashTable *by_address;
    size_t bytes;
};

JavaMethods *java_methods_new(const Target *target, const VmLayout *layout)
{
    JavaMethods *methods = g_new(JavaMethods, 1);
    *methods = (JavaMethods){target, layout, g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    return methods;
}

void java_methods_free(JavaMethods *methods)
{
    g_hash_table_unref(methods->by_address);
    g_free(methods);
}

size_t java_methods_bytes(const JavaMethods *methods)
{
    return methods->bytes;
}

static bool read_body(const JavaMethods *methods, uint64_t method, Body *body)
{
    const VmLayout *layout = methods->layout;
    uint64_t address = vm_read(methods->target, method, layout->method_body);
    uint8_t copy[HOTSPOT_MAX_OBJECT] = {0};
    if (!address || !methods->target->read(methods->target, copy, layout->body_size, address))
        return false;
    *body = (Body){address,
                   vm_field(copy, layout->body_pool),
                   vm_field(copy, layout->body_words),
                   vm_field(copy, layout->body_flags) & HAS_LINE_TABLE,
                   vm_field(copy, layout->body_code_size),
                   vm_field(copy, layout->body_name)};
    return true;
}

/* False for what cannot be a name. */
static bool read_symbol(const JavaMethods *methods, uint64_t symbol, char text[MAX_SYMBOL])
{
    const Target *target = methods->target;
    size_t length = MIN(vm_read(target, symbol, methods->layout->symbol_length), MAX_SYMBOL - 1);
    if (!length ||
        !target->read(target, text, length, symbol + methods->layout->symbol_text.offset))
        return false;
    text[length] = '\0';
    for (size_t i = 0; i < length; i++) {
        if (g_ascii_iscntrl(text[i]))
            return false;
    }
    return true;
}

static bool read_constant(const JavaMethods *methods, uint64_t pool, uint64_t index,
                          char text[MAX_SYMBOL])
{
    uint64_t slot = pool + methods->layout->pool_size + index * sizeof(uint64_t);
    return index && read_symbol(methods, target_word(methods->target, slot), text);
}

static Method *read_method(const JavaMethods *methods, const Body *body)
{
    const Target *target = methods->target;
    const VmLayout *layout = methods->layout;
    uint64_t holder = vm_read(target, body->pool, layout->pool_class);
    char class[MAX_SYMBOL];
    char name[MAX_SYMBOL];
    if (!read_symbol(methods, vm_read(target, holder, layout->class_name), class) ||
        !read_constant(methods, body->pool, body->name_index, name))
        return NULL;
    /* A hidden class, such as a lambda's, has its address in its name. */
    char *address = strstr(class, "+0x");
    if (address)
        *address = '\0';
    uint64_t table = layout->body_size + body->code_size;
    uint64_t whole = body->words * sizeof(uint64_t);
    size_t size = body->flags && whole > table ? MIN(whole - table, MAX_LINE_TABLE) : 0;
    Method *method = g_malloc(sizeof *method + size);
    *method = (Method){*body, .name = intern_printf("%s.%s", g_strdelimit(class, "/", '.'), name)};
    if (read_constant(methods, body->pool, vm_read(target, body->pool, layout->pool_file), name))
        method->file = intern_string(name);
    if (target->read(target, method->line_table, size, body->address + table))
        method->line_table_size = size;
    return method;
}

/* When the JVM has gone, what is known of it stays true. */
static const Method *find_method(JavaMethods *methods, uint64_t address, int64_t now)
{
    Method *method = g_hash_table_lookup(methods->by_address, (void *)address);
    Body body;
    if ((method && now - method->checked_at < HOTSPOT_RECHECK_MICROSECONDS) ||
        !read_body(methods, address, &body))
        return method;
    if (!method || memcmp(&body, &method->body, sizeof body) != 0) {
        if (methods->bytes > MAX_BYTES) {
            g_hash_table_remove_all(methods->by_address);
            methods->bytes = 0;
        }
        if (!(method = read_method(methods, &body)))
            return NULL;
        methods->bytes += sizeof *method + method->line_table_size;
        g_hash_table_insert(methods->by_address, (void *)address, method);
    }
    method->checked_at = now;
    return method;
}

static int64_t take_signed(const VmLayout *layout, Cursor *stream)
{
    uint32_t number = vm_take_number(layout, stream);
    return (int64_t)(number >> 1) ^ -(int64_t)(number & 1);
}

/* Steps in the bytecode and the line, in no order; most fit one byte. 0 for a table that was cut.
 */
static uint32_t find_line(const VmLayout *layout, const Method *method, int32_t wanted)
{
    enum { LONG_STEPS = 0xff };
    Cursor table = cursor_over(method->line_table, method->line_table_size, false);
    int64_t bytecode = 0, line = 0, best_bytecode = -1, best_line = 0;
    for (uint8_t steps; (steps = cursor_u8(&table));) {
        bytecode += steps == LONG_STEPS ? take_signed(layout, &table) : steps >> 3;
        line += steps == LONG_STEPS ? take_signed(layout, &table) : steps & 7;
        if (bytecode <= wanted && bytecode > best_bytecode) {
            best_bytecode = bytecode;
            best_line = line;
        }
    }
    return table.overrun || best_line < 0 || best_line > UINT16_MAX ? 0 : (uint32_t)best_line;
}

Frame java_method_frame(JavaMethods *methods, uint64_t method, int32_t bytecode, int64_t now)
{
    const Method *found = find_method(methods, method, now);
    if (!found)
        return (Frame){0};
    return (Frame){.function = found->name,
                   .language = LANGUAGE_JAVA,
                   .line = find_line(methods->layout, found, bytecode),
                   .file = found->file};
}

int32_t java_bytecode_index(JavaMethods *methods, uint64_t method, uint64_t address, int64_t now)
{
    const Method *found = find_method(methods, method, now);
    if (!found)
        return -1;
    uint64_t index = address - found->body.address - methods->layout->body_size;
    return index < MIN(found->body.code_size, INT32_MAX) ? (int32_t)index : -1;
}
