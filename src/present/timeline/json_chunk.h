/* A chunk that holds a JSON object. Its fields are compressed as they are added, and its lists
 * element by element: as one tree, the threads of a large build would take 7 kB each. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdint.h>

typedef struct JsonChunk JsonChunk;
typedef json_t *MakeElement(void *data, uint32_t index);

JsonChunk *json_chunk_new(void);
/* Releases `value`. `key` needs no escaping. */
void json_chunk_add(JsonChunk *chunk, const char *key, json_t *value);
/* Calls `make` for each index in turn. */
void json_chunk_add_list(JsonChunk *chunk, const char *key, uint32_t count, MakeElement *make,
                         void *data);
/* Releases `chunk`. */
GBytes *json_chunk_finish(JsonChunk *chunk);
