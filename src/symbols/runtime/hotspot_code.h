/* A JVM's code cache: the interpreter, stubs, and compiled methods with what they have inlined. */
#pragma once

#include "symbols/runtime/hotspot_layout.h"

enum { JAVA_MAX_INLINED = 64 };

typedef enum { BLOB_INTERPRETER, BLOB_STUB, BLOB_METHOD } BlobKind;

/* One piece of generated code. */
typedef struct {
    BlobKind kind;
    uint64_t code;           /* the address of its first instruction */
    uint64_t frame_complete; /* the address from which its frame is whole; 0 if it does not say */
    uint64_t frame_size;     /* in bytes, with the return address; 0 if it does not say */
    const char *name;        /* of a stub; interned */
    uint64_t method;
} Blob;

typedef struct {
    uint64_t method;
    int32_t bytecode; /* its index, or -1 */
} JavaScope;

typedef struct CodeCache CodeCache;

/* Both must outlive it. */
CodeCache *code_cache_new(const Target *target, const VmLayout *layout);
void code_cache_free(CodeCache *cache);
size_t code_cache_bytes(const CodeCache *cache);

/* False if it was read while the JVM was starting, and had yet to make its interpreter. */
bool code_cache_is_complete(const CodeCache *cache);
bool code_cache_contains(const CodeCache *cache, uint64_t address);
/* `now` is on the monotonic clock. */
bool code_cache_find(CodeCache *cache, uint64_t address, int64_t now, Blob *blob);
/* The methods that run at an address in a compiled one, innermost first; gives their number. The
 * compiler describes only calls and safepoints: an interrupted instruction counts with the next. */
size_t code_cache_scopes(CodeCache *cache, uint64_t address, bool is_return, int64_t now,
                         JavaScope scopes[JAVA_MAX_INLINED]);
