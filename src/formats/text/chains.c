#include "formats/text/chains.h"

#include "formats/text/lines.h"

enum { MAX_KEPT_BYTES = 4 << 20 };

struct Chain {
    Text text; /* a copy, which follows the frames */
    FrameParser parse;
    guint hash;
    StackId stack; /* with no caller; 0 until it is asked for */
    size_t depth;
    Frame frames[];
};

struct Chains {
    GHashTable *set;
    GArray *frames; /* scratch */
    size_t bytes;
};

/* Two independent sums, so that the multiplications overlap. */
static guint hash_text(Text text)
{
    const uint64_t odd = 0x9e3779b97f4a7c15U;
    uint64_t a = text_length(text);
    uint64_t b = 0;
    for (; text_length(text) >= 32; text.at += 32) {
        a = (a ^ a >> 29 ^ word_at(text.at)) * odd + word_at(text.at + 8);
        b = (b ^ b >> 29 ^ word_at(text.at + 16)) * odd + word_at(text.at + 24);
    }
    for (; !text_empty(text); text.at++)
        a = a * 33 + (uint8_t)*text.at;
    return (guint)(((a ^ a >> 32) * odd + (b ^ b >> 32)) * odd >> 32);
}

static guint chain_hash(const void *chain)
{
    return ((const Chain *)chain)->hash;
}

static gboolean chain_equal(const void *left, const void *right)
{
    const Chain *a = left;
    const Chain *b = right;
    return a->parse == b->parse && text_length(a->text) == text_length(b->text) &&
           memcmp(a->text.at, b->text.at, text_length(a->text)) == 0;
}

Chains *chains_new(void)
{
    Chains *chains = g_new0(Chains, 1);
    chains->set = g_hash_table_new_full(chain_hash, chain_equal, g_free, NULL);
    chains->frames = g_array_new(false, false, sizeof(Frame));
    return chains;
}

void chains_free(Chains *chains)
{
    g_hash_table_unref(chains->set);
    g_array_unref(chains->frames);
    g_free(chains);
}

void chains_limit(Chains *chains)
{
    if (chains->bytes > MAX_KEPT_BYTES) {
        g_hash_table_remove_all(chains->set);
        chains->bytes = 0;
    }
}

static void parse_frames(GArray *frames, Text text, FrameParser parse)
{
    g_array_set_size(frames, 0);
    while (!text_empty(text) && frames->len < MAX_CHAIN_DEPTH) {
        Text line = {text.at, find_byte(text, '\n')};
        Frame frame = {0};
        if (parse(trim_line_end(line), &frame))
            g_array_append_val(frames, frame);
        text.at = line.end;
        take(&text, "\n");
    }
}

Chain *chains_find(Chains *chains, Text text, FrameParser parse)
{
    Chain wanted = {.text = text, .parse = parse, .hash = hash_text(text)};
    Chain *chain = g_hash_table_lookup(chains->set, &wanted);
    if (chain)
        return chain;
    parse_frames(chains->frames, text, parse);
    size_t frames_size = chains->frames->len * sizeof(Frame);
    size_t size = sizeof *chain + frames_size + text_length(text);
    chain = g_malloc(size);
    *chain = wanted;
    chain->depth = chains->frames->len;
    if (frames_size)
        memcpy(chain->frames, chains->frames->data, frames_size);
    char *copy = memcpy(chain->frames + chain->depth, text.at, text_length(text));
    chain->text = (Text){copy, copy + text_length(text)};
    chains->bytes += size;
    g_hash_table_add(chains->set, chain);
    return chain;
}

StackId chain_stack(Chain *chain, StackTable *table, StackId caller)
{
    if (!caller && chain->stack)
        return chain->stack;
    StackId stack = caller;
    for (size_t i = chain->depth; i-- > 0;)
        stack = stack_push(table, stack, &chain->frames[i]);
    if (!caller)
        chain->stack = stack;
    return stack;
}
