#include "serve/server.h"

#include "present/timeline/page.h"

#include <errno.h>
#include <microhttpd.h>
#include <netinet/in.h>
#include <sys/random.h>
#include <unistd.h>

enum { IDLE_SECONDS = 60, MAX_CONNECTIONS = 256, MAX_STRANGERS = 128 };

struct Server {
    int socket; /* the daemon's, once there is one */
    struct MHD_Daemon *daemon;
    const Chunks *chunks;
    char *root; /* "/SECRET/" */
    char *url;
    GQueue strangers; /* the connections that have not shown the secret, oldest first */
};

Server *server_new(uint16_t port, GError **error)
{
    g_autoptr(Server) server = g_new0(Server, 1);
    struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    uint64_t secret[2];
    server->socket = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (server->socket < 0 ||
        setsockopt(server->socket, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) ||
        bind(server->socket, &address, size) || listen(server->socket, SOMAXCONN) ||
        getsockname(server->socket, &address, &size) || getentropy(secret, sizeof secret)) {
        g_set_error(error, WHYWAIT_ERROR, ERROR_FAILED,
                    "cannot listen on 127.0.0.1:%u: %s. Choose another port with --port", port,
                    g_strerror(errno));
        return NULL;
    }
    server->root = g_strdup_printf("/%016" G_GINT64_MODIFIER "x%016" G_GINT64_MODIFIER "x/",
                                   secret[0], secret[1]);
    server->url = g_strdup_printf("http://127.0.0.1:%u%s", ntohs(address.sin_port), server->root);
    return g_steal_pointer(&server);
}

/* Another site can point its own name at 127.0.0.1, but not make a browser send one of these. The
 * port is free, because an ssh tunnel may change it. */
static bool names_loopback(const char *host)
{
    return host && g_regex_match_simple("^(127\\.0\\.0\\.1|localhost|\\[::1\\])(:[0-9]+)?\\z", host,
                                        G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

/* What follows the secret; NULL without it. Takes the same time however much of it is right. */
static const char *after_secret(const Server *server, const char *path)
{
    size_t length = strlen(server->root) - strlen("/");
    if (strlen(path) < length)
        return NULL;
    int difference = 0;
    for (size_t i = 0; i < length; i++)
        difference |= path[i] ^ server->root[i];
    return difference == 0 && (!path[length] || path[length] == '/') ? path + length : NULL;
}

static enum MHD_Result send_bytes(struct MHD_Connection *connection, unsigned status,
                                  const char *type, const void *bytes, size_t size)
{
    struct MHD_Response *response =
        MHD_create_response_from_buffer(size, (void *)bytes, MHD_RESPMEM_MUST_COPY);
    if (!response)
        return MHD_NO;
    MHD_add_response_header(response, "Content-Type", type);
    MHD_add_response_header(response, "Cache-Control", "no-store");
    MHD_add_response_header(response, "Referrer-Policy", "no-referrer");
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    enum MHD_Result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

static enum MHD_Result refuse(struct MHD_Connection *connection, unsigned status, const char *why)
{
    return send_bytes(connection, status, "text/plain", why, strlen(why));
}

/* The page asks for its chunks beside its own address, which must therefore end in a slash. */
static enum MHD_Result send_to_root(const Server *server, struct MHD_Connection *connection)
{
    struct MHD_Response *response = MHD_create_response_from_buffer(0, "", MHD_RESPMEM_PERSISTENT);
    if (!response)
        return MHD_NO;
    MHD_add_response_header(response, "Location", server->root);
    enum MHD_Result result = MHD_queue_response(connection, MHD_HTTP_FOUND, response);
    MHD_destroy_response(response);
    return result;
}

static enum MHD_Result send_resource(const Server *server, struct MHD_Connection *connection,
                                     const char *name)
{
    if (!*name) {
        g_autofree char *page = page_for_server();
        return send_bytes(connection, MHD_HTTP_OK, "text/html; charset=utf-8", page, strlen(page));
    }
    guint64 id;
    if (!g_str_has_prefix(name, "chunk/") ||
        !g_ascii_string_to_unsigned(name + strlen("chunk/"), 10, 0,
                                    chunks_count(server->chunks) - 1, &id, NULL))
        return refuse(connection, MHD_HTTP_NOT_FOUND, "There is no such chunk.\n");
    g_autoptr(GBytes) chunk = chunk_encode(server->chunks, (uint32_t)id);
    return send_bytes(connection, MHD_HTTP_OK, "application/octet-stream",
                      g_bytes_get_data(chunk, NULL), g_bytes_get_size(chunk));
}

static enum MHD_Result answer(void *data, struct MHD_Connection *connection, const char *path,
                              const char *method, G_GNUC_UNUSED const char *version,
                              G_GNUC_UNUSED const char *upload, size_t *upload_size, void **state)
{
    Server *server = data;
    if (!names_loopback(MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Host")))
        return refuse(connection, MHD_HTTP_FORBIDDEN, "The host must be 127.0.0.1 or localhost.\n");
    const char *rest = after_secret(server, path);
    if (!rest)
        return refuse(connection, MHD_HTTP_FORBIDDEN, "Use the address that whywait printed.\n");
    g_queue_remove(&server->strangers, connection);
    if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0)
        return refuse(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "The timeline is read-only.\n");
    /* An answer before the request's last call would close the connection. */
    if (!*state || *upload_size) {
        *state = data;
        *upload_size = 0;
        return MHD_YES;
    }
    return *rest ? send_resource(server, connection, rest + 1) : send_to_root(server, connection);
}

/* Any user of the machine can connect, so the oldest stranger makes room for the newest. */
static void note_connection(void *data, struct MHD_Connection *connection,
                            G_GNUC_UNUSED void **state, enum MHD_ConnectionNotificationCode news)
{
    GQueue *strangers = &((Server *)data)->strangers;
    if (news == MHD_CONNECTION_NOTIFY_STARTED)
        g_queue_push_tail(strangers, connection);
    else
        g_queue_remove(strangers, connection);
    if (strangers->length > MAX_STRANGERS) {
        struct MHD_Connection *oldest = g_queue_pop_head(strangers);
        shutdown(MHD_get_connection_info(oldest, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
                 SHUT_RDWR);
    }
}

bool server_start(Server *server, const Chunks *chunks, GError **error)
{
    server->chunks = chunks;
    server->daemon = MHD_start_daemon(
        MHD_USE_AUTO_INTERNAL_THREAD, 0, NULL, NULL, answer, server, MHD_OPTION_LISTEN_SOCKET,
        server->socket, MHD_OPTION_CONNECTION_LIMIT, (unsigned)MAX_CONNECTIONS,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS, MHD_OPTION_NOTIFY_CONNECTION,
        note_connection, server, MHD_OPTION_END);
    return server->daemon || fail(error, "cannot start the web server");
}

const char *server_url(const Server *server)
{
    return server->url;
}

void server_free(Server *server)
{
    if (server->daemon)
        MHD_stop_daemon(server->daemon);
    else if (server->socket >= 0)
        close(server->socket);
    g_free(server->root);
    g_free(server->url);
    g_free(server);
}
