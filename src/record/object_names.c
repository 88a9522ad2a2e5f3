#include "record/object_names.h"

#include "event/sockets.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define CUT_MARK "..."

static char *path_of(const RawObjectFacts *facts)
{
    GString *path = g_string_new(NULL);
    size_t size = MIN(facts->text_size, sizeof facts->text);
    for (size_t at = 0, length; at < size; at += length + 1) {
        const char *part = facts->text + at;
        length = strnlen(part, size - at);
        /* A system call's own path may begin with "./", or be empty to mean its descriptor. */
        size_t skipped = length > 2 && strncmp(part, "./", 2) == 0 ? 2 : 0;
        if (length == 0 || (length == 1 && (*part == '.' || *part == '/')))
            continue;
        g_string_prepend_len(path, part + skipped, (gssize)(length - skipped));
        if (part[skipped] != '/')
            g_string_prepend_c(path, '/');
    }
    if (facts->cut)
        g_string_prepend(path, CUT_MARK);
    if (path->len == 0)
        g_string_assign(path, "/");
    return g_string_free(path, false);
}

/* A port of 0 is left out. */
static char *address_of(int family, const uint8_t *address, uint16_t port)
{
    static const uint8_t ipv4_in_ipv6[12] = {[10] = 0xff, 0xff};
    if (family == AF_INET6 && memcmp(address, ipv4_in_ipv6, sizeof ipv4_in_ipv6) == 0) {
        family = AF_INET;
        address += sizeof ipv4_in_ipv6;
    }
    char text[INET6_ADDRSTRLEN];
    inet_ntop(family, address, text, sizeof text);
    return port ? g_strdup_printf(family == AF_INET6 ? "[%s]:%u" : "%s:%u", text, port)
                : g_strdup(text);
}

static char *unix_address_of(const RawObjectFacts *facts)
{
    size_t size = MIN(facts->text_size, sizeof facts->text);
    if (facts->text[0])
        return g_strndup(facts->text, size);
    return g_strdup_printf("@%.*s", (int)size - 1, facts->text + 1);
}

/* A client's port is left out: it differs for each connection, and says nothing. */
static char *socket_name(const RawObjectFacts *facts)
{
    bool internet = facts->family == AF_INET || facts->family == AF_INET6;
    bool serves = facts->accepted && !facts->listening;
    if (facts->family == AF_UNIX && facts->text_size > 0) {
        g_autofree char *address = unix_address_of(facts);
        return g_strconcat(serves ? UNIX_CLIENT_PREFIX : "", address, NULL);
    }
    if (!internet || (!facts->local_port && !facts->remote_port))
        return g_strdup_printf("socket:[%llu]", facts->number);
    if (facts->remote_port && !serves)
        return address_of(facts->family, facts->remote, facts->remote_port);
    g_autofree char *local = address_of(facts->family, facts->local, facts->local_port);
    g_autofree char *client = address_of(facts->family, facts->remote, 0);
    return facts->remote_port ? g_strdup_printf(TCP_CLIENT_PREFIX "%s of %s", client, local)
                              : g_steal_pointer(&local);
}

static char *anonymous_name(const RawObjectFacts *facts)
{
    char *name = g_strndup(facts->text, MIN(facts->text_size, sizeof facts->text));
    return g_strstrip(g_strdelimit(name, "[]", ' '));
}

char *object_name(const RawObjectFacts *facts, const char *symbol)
{
    switch (facts->type) {
    case OBJECT_ANONYMOUS:
        return anonymous_name(facts);
    case OBJECT_PIPE:
        return g_strdup_printf("pipe:[%llu]", facts->number);
    case OBJECT_SOCKET:
        return socket_name(facts);
    case OBJECT_FUTEX:
    case OBJECT_SHARED_FUTEX:
        return symbol ? g_strdup(symbol) : g_strdup_printf("futex 0x%llx", facts->number);
    default:
        return path_of(facts);
    }
}

ResourceKind object_kind(const RawObjectFacts *facts)
{
    static const ResourceKind kinds[] = {
        [OBJECT_FILE] = RESOURCE_FILE,         [OBJECT_DEVICE] = RESOURCE_DEVICE,
        [OBJECT_FIFO] = RESOURCE_PIPE,         [OBJECT_LOCKED_FILE] = RESOURCE_LOCK,
        [OBJECT_ANONYMOUS] = RESOURCE_DEVICE,  [OBJECT_PIPE] = RESOURCE_PIPE,
        [OBJECT_SOCKET] = RESOURCE_SOCKET,     [OBJECT_FUTEX] = RESOURCE_LOCK,
        [OBJECT_SHARED_FUTEX] = RESOURCE_LOCK, [OBJECT_CGROUP] = RESOURCE_CGROUP};
    bool eventfd = facts->type == OBJECT_ANONYMOUS && strcmp(facts->text, "[eventfd]") == 0;
    return eventfd ? RESOURCE_PIPE : kinds[facts->type];
}

char *command_line(const char *words, size_t size)
{
    GString *line = g_string_new_len(words, (gssize)MIN(size, RAW_COMMAND_SIZE));
    for (size_t i = 0; i < line->len; i++)
        line->str[i] = line->str[i] ? line->str[i] : ' ';
    if (size > RAW_COMMAND_SIZE)
        g_string_append(line, CUT_MARK);
    return g_strchomp(g_string_free(line, false));
}

/* A process that has written a title over its arguments shows one word there. If that title fills
 * them, the kernel reads on into the environment, so such a word is cut at its first '='. */
char *command_line_of(int32_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/cmdline", pid);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    char words[RAW_COMMAND_SIZE + 1];
    ssize_t size = read(fd, words, sizeof words);
    close(fd);
    if (size <= 0 || !words[0])
        return NULL;
    const char *assignment = memchr(words, '=', (size_t)size);
    if (assignment && !memchr(words, '\0', (size_t)size - 1))
        size = assignment - words;
    return command_line(words, (size_t)size);
}

char *affinity_text(const __u64 mask[RAW_AFFINITY_WORDS])
{
    size_t count = (size_t)CLAMP(sysconf(_SC_NPROCESSORS_CONF), 1, 64 * RAW_AFFINITY_WORDS);
    char *text = g_strnfill(count, '0');
    for (size_t cpu = 0; cpu < count; cpu++)
        text[cpu] = mask[cpu / 64] >> cpu % 64 & 1 ? '1' : '0';
    return text;
}
