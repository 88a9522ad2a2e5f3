#include "event/own_frame.h"

#include <string.h>

/* Of a stack's frames, the innermost of the highest rank is chosen. */
typedef enum { RANK_RUNTIME, RANK_NATIVE_PACKAGE, RANK_NATIVE, RANK_PACKAGE, RANK_PROGRAM } Rank;

/* Each list ends in NULL. */
static const char *const runtime_libraries[] = {
    "libc.so",     "libc-",     "libc.musl", "ld-",     "ld.so",   "libpthread", "libm.so",
    "libm-",       "librt.",    "librt-",    "libdl.",  "libdl-",  "libstdc++",  "libc++",
    "libgcc_s",    "libgomp",   "libomp",    "libstd-", "libasan", "libtsan",    "libjemalloc",
    "libtcmalloc", "libpython", "python2",   "python3", "libjvm.", "libjava.",   "libjli.",
    "libnio.",     "libnet.",   "libnode.",  "libuv.",  "[",       NULL};
static const char *const runtime_programs[] = {"python", "java", "node", "nodejs", NULL};
static const char *const runtime_sources[] = {"/usr/include/c++/", "/include/c++/", "/bits/",
                                              "/rustc/",           "/rust/deps/",   NULL};
/* For a library that was linked in. C reserves names that begin with two underscores. */
static const char *const runtime_functions[] = {
    "std::", "core::",   "alloc::",      "hashbrown::",     "__",       "_IO_", "_dl_",
    "_int_", "pthread_", "operator new", "operator delete", "runtime.", "[",    NULL};
static const char *const libc_functions[] = {"_start",    "start_thread",
                                             "clone",     "clone3",
                                             "syscall",   "read",
                                             "write",     "pread",
                                             "pwrite",    "poll",
                                             "select",    "epoll_wait",
                                             "accept",    "connect",
                                             "recv",      "send",
                                             "fsync",     "fdatasync",
                                             "sleep",     "usleep",
                                             "nanosleep", "clock_nanosleep",
                                             "wait4",     "waitpid",
                                             "malloc",    "free",
                                             NULL};

/* PostgreSQL does all of its waiting in these, so that only their callers tell what for. */
static const char *const waiting_functions[] = {"WaitEventSetWait", "WaitLatch", NULL};

static const char *const system_folders[] = {"/usr/lib", "/usr/bin/", "/usr/sbin/", "/lib/",
                                             "/lib64/",  "/bin/",     "/sbin/",     NULL};
static const char *const native_package_sources[] = {"/usr/include/", "cargo/registry/",
                                                     "cargo/git/", NULL};
/* Without debug information, these are the linked-in libraries that waits are mostly in. */
static const char *const native_packages[] = {
    "boost::", "asio::",   "absl::", "folly::",    "tbb::",       "grpc", "tokio::",
    "mio::",   "futures_", "rayon",  "crossbeam_", "parking_lot", NULL};

static const char *const python_packages[] = {"/site-packages/", "/dist-packages/", NULL};
static const char *const python_library[] = {"/lib/python3", "/lib64/python3", "<frozen ", NULL};
static const char *const java_library[] = {"java.",   "javax.", "jdk.", "sun.", "com.sun.",
                                           "kotlin.", "scala.", "[",    NULL};
/* A class's name does not tell whose it is, so these are the libraries that waits are mostly in. */
static const char *const java_packages[] = {"org.apache.",      "org.springframework.",
                                            "org.hibernate.",   "org.eclipse.",
                                            "org.jboss.",       "org.postgresql.",
                                            "org.mariadb.",     "org.sqlite.",
                                            "org.h2.",          "org.slf4j.",
                                            "com.mysql.",       "com.mongodb.",
                                            "com.zaxxer.",      "com.google.common.",
                                            "com.fasterxml.",   "com.amazonaws.",
                                            "software.amazon.", "oracle.jdbc.",
                                            "redis.clients.",   "io.lettuce.",
                                            "io.netty.",        "io.grpc.",
                                            "io.vertx.",        "ch.qos.",
                                            "okhttp3.",         "okio.",
                                            "reactor.",         "akka.",
                                            "kotlinx.",         "clojure.",
                                            "jakarta.",         NULL};
static const char *const go_packages[] = {"/pkg/mod/", "/vendor/", "@v", NULL};
static const char *const go_library[] = {
    "archive",  "bufio",    "bytes",   "cmp",     "compress", "container", "context",  "crypto",
    "database", "encoding", "errors",  "fmt",     "hash",     "html",      "internal", "io",
    "iter",     "log",      "maps",    "math",    "mime",     "net",       "os",       "path",
    "reflect",  "regexp",   "runtime", "slices",  "sort",     "strconv",   "strings",  "sync",
    "syscall",  "text",     "time",    "unicode", "vendor",   NULL};
static const char *const jit_packages[] = {"/node_modules/", NULL};
static const char *const jit_runtime[] = {
    "Builtin", "BytecodeHandler", "Stub",  "Handler:", "Interpreter", "call_stub",
    "Ljava/",  "Ljdk/",           "Lsun/", "[",        NULL};

static bool begins_with_any(const char *text, const char *const *prefixes)
{
    while (*prefixes && !(text[0] == (*prefixes)[0] && g_str_has_prefix(text, *prefixes)))
        prefixes++;
    return *prefixes;
}

static bool contains_any(const char *text, const char *const *parts)
{
    while (text && *parts && !strstr(text, *parts))
        parts++;
    return text && *parts;
}

bool is_runtime_module(const char *path)
{
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    return begins_with_any(name, runtime_libraries) || g_strv_contains(runtime_programs, name) ||
           strstr(path, "/lib-dynload/");
}

static bool is_installed(const Frame *frame)
{
    return frame->module && begins_with_any(frame->module, system_folders);
}

/* A Rust method belongs to the first crate that it names: "<&mut W as core::fmt::Write>::write".
 * One that names none, such as "<[u8]>::fill", is a primitive type's. */
static const char *from_first_crate(const char *function)
{
    const char *crate = function[0] == '<' ? strstr(function, "::") : NULL;
    if (!crate)
        return function;
    if (crate[-1] == '>')
        return "core::";
    while (g_ascii_isalnum(crate[-1]) || crate[-1] == '_')
        crate--;
    return crate;
}

static Rank rank_native(const Frame *frame)
{
    const char *name = from_first_crate(frame->function);
    if ((frame->module && is_runtime_module(frame->module)) ||
        contains_any(frame->file, runtime_sources) || begins_with_any(name, runtime_functions) ||
        begins_with_any(name, waiting_functions) ||
        (!frame->file && g_strv_contains(libc_functions, name)) || g_str_has_suffix(name, "@plt"))
        return RANK_RUNTIME;
    bool is_package =
        is_installed(frame) || (frame->file ? contains_any(frame->file, native_package_sources)
                                            : begins_with_any(name, native_packages));
    return is_package ? RANK_NATIVE_PACKAGE : RANK_NATIVE;
}

static Rank rank_python(const Frame *frame)
{
    if (contains_any(frame->file, python_packages))
        return RANK_PACKAGE;
    return contains_any(frame->file, python_library) ? RANK_RUNTIME : RANK_PROGRAM;
}

/* A lambda's class only passes the call on. */
static Rank rank_java(const Frame *frame)
{
    if (begins_with_any(frame->function, java_library) || strstr(frame->function, "$$Lambda"))
        return RANK_RUNTIME;
    return begins_with_any(frame->function, java_packages) ? RANK_PACKAGE : RANK_PROGRAM;
}

/* A name begins with its package's path: "net/http.(*Client).Do". Assembly may have none. */
static Rank rank_go(const Frame *frame)
{
    size_t length = strcspn(frame->function, "./");
    g_autofree char *root = g_strndup(frame->function, length);
    if (!frame->function[length] || g_strv_contains(go_library, root))
        return RANK_RUNTIME;
    return contains_any(frame->file, go_packages) ? RANK_PACKAGE : RANK_PROGRAM;
}

static Rank rank_jit(const Frame *frame)
{
    const char *place = frame->file ? frame->file : frame->function;
    if (begins_with_any(frame->function, jit_runtime) || strstr(place, "node:"))
        return RANK_RUNTIME;
    return contains_any(place, jit_packages) ? RANK_PACKAGE : RANK_PROGRAM;
}

static Rank rank_of(const Frame *frame)
{
    if (frame->kernel || !frame->function)
        return RANK_RUNTIME;
    switch (frame->language) {
    case LANGUAGE_PYTHON:
        return rank_python(frame);
    case LANGUAGE_JAVA:
        return rank_java(frame);
    case LANGUAGE_GO:
        return rank_go(frame);
    case LANGUAGE_JIT:
        return rank_jit(frame);
    default:
        return rank_native(frame);
    }
}

/* To its author, a comprehension is a part of the function that it is written in. */
static bool is_comprehension_in_caller(const StackTable *table, StackId stack)
{
    static const char *const names[] = {"<genexpr>", "<listcomp>", "<dictcomp>", "<setcomp>", NULL};
    Frame frame = stack_frame(table, stack);
    const char *dot = strrchr(frame.function, '.');
    if (!g_strv_contains(names, dot ? dot + 1 : frame.function))
        return false;
    Frame caller = {0};
    while (caller.language != LANGUAGE_PYTHON && (stack = stack_caller(table, stack)))
        caller = stack_frame(table, stack);
    return caller.function && g_strcmp0(caller.file, frame.file) == 0 &&
           (!dot || g_str_has_prefix(frame.function, caller.function));
}

StackId stack_own_frame(const StackTable *table, StackId stack)
{
    StackId best = 0;
    Rank best_rank = RANK_RUNTIME;
    for (; stack && best_rank != RANK_PROGRAM; stack = stack_caller(table, stack)) {
        Frame frame = stack_frame(table, stack);
        if (frame.language == LANGUAGE_NATIVE &&
            best_rank >= (is_installed(&frame) ? RANK_NATIVE_PACKAGE : RANK_NATIVE))
            continue;
        Rank rank = rank_of(&frame);
        if (rank > best_rank &&
            !(frame.language == LANGUAGE_PYTHON && is_comprehension_in_caller(table, stack))) {
            best = stack;
            best_rank = rank;
        }
    }
    return best;
}
