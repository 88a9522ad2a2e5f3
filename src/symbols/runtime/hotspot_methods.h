/* The names and lines of a JVM's methods. */
#pragma once

#include "event/stack.h"
#include "symbols/runtime/hotspot_layout.h"

/* What is cached of a JVM is checked against its memory when it is older than this. */
enum { HOTSPOT_RECHECK_MICROSECONDS = 50000 };

typedef struct JavaMethods JavaMethods;

/* Both must outlive it. */
JavaMethods *java_methods_new(const Target *target, const VmLayout *layout);
void java_methods_free(JavaMethods *methods);
size_t java_methods_bytes(const JavaMethods *methods);

/* The method at this address, running the bytecode with this index, or -1 for an unknown one. Its
 * `function` is NULL if no method is there. `now` is on the monotonic clock. */
Frame java_method_frame(JavaMethods *methods, uint64_t method, int32_t bytecode, int64_t now);
/* The index of the bytecode at an address; -1 if it is not one of this method's. */
int32_t java_bytecode_index(JavaMethods *methods, uint64_t method, uint64_t address, int64_t now);
