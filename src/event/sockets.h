/* What a socket's resource tells of its role. */
#pragma once

#include "event/resource.h"

/* How the names of accepted sockets begin: TCP's, and Unix ones'. */
#define TCP_CLIENT_PREFIX "client "
#define UNIX_CLIENT_PREFIX "a client of "

/* A listener has the same name as the connections that are made to it, and this key. */
enum { LISTENER_KEY = 1 };

static inline bool is_listener(Resource resource)
{
    return resource.kind == RESOURCE_SOCKET && resource.key == LISTENER_KEY;
}

static inline bool is_client(Resource resource)
{
    return resource.kind == RESOURCE_SOCKET && resource.name &&
           (g_str_has_prefix(resource.name, TCP_CLIENT_PREFIX) ||
            g_str_has_prefix(resource.name, UNIX_CLIENT_PREFIX));
}

/* A connection that its process made. */
static inline bool is_peer(Resource resource)
{
    return resource.kind == RESOURCE_SOCKET && !is_listener(resource) && !is_client(resource);
}
