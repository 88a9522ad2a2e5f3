/* Serves the page and its chunks to a browser on this machine. */
#pragma once

#include "present/timeline/chunks.h"

typedef struct Server Server;

/* Takes a port of 127.0.0.1; 0 for any that is free. Requests wait until server_start(). */
Server *server_new(uint16_t port, GError **error);
/* Answers on a thread of its own. `chunks` outlives the server. */
bool server_start(Server *server, const Chunks *chunks, GError **error);
/* With the secret, without which nothing is served. */
const char *server_url(const Server *server);
void server_free(Server *server);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Server, server_free)
