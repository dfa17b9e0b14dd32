#include "edges.h"

#include <stdlib.h>

struct kr_held {
    int64_t stamp_ns;
    enum { EDGE, LEVEL, LOSS, TEXT } kind;
    uint32_t number; /* the input, the count of a loss, or the length of the text */
    bool on;
    char *text;
};

bool kr_edges_init(kr_edges *edges)
{
    *edges = (kr_edges){.newest_ns = INT64_MIN, .last_loss_ns = INT64_MIN};
    return kr_ring_init(&edges->ring, KR_EDGE_RING_BYTES, KR_EDGE_RING_RESERVE);
}

void kr_edges_free(kr_edges *edges)
{
    for (size_t index = edges->first; index < edges->end; index++)
        free(edges->held[index].text);
    free(edges->held);
    kr_ring_free(&edges->ring);
}

static bool make_room(kr_edges *edges)
{
    size_t count = edges->end - edges->first;
    if (count >= edges->capacity / 2) {
        size_t capacity = 2 * edges->capacity + 64;
        kr_held *held = realloc(edges->held, capacity * sizeof *held);
        if (!held)
            return false;
        edges->held = held;
        edges->capacity = capacity;
    }
    memmove(edges->held, edges->held + edges->first, count * sizeof *edges->held);
    edges->first = 0;
    edges->end = count;
    return true;
}

/* Things come nearly in order, so this looks at one or two. Equal stamps keep their order of arrival. */
static void hold(kr_edges *edges, kr_held item)
{
    if (edges->end == edges->capacity && !make_room(edges)) {
        edges->out_of_memory = true;
        free(item.text);
        return;
    }
    size_t at = edges->end++;
    for (; at > edges->first && edges->held[at - 1].stamp_ns > item.stamp_ns; at--)
        edges->held[at] = edges->held[at - 1];
    edges->held[at] = item;
}

void kr_edges_hold_level(kr_edges *edges, size_t input, bool on, int64_t stamp_ns)
{
    hold(edges, (kr_held){.stamp_ns = stamp_ns, .kind = LEVEL, .number = (uint32_t)input, .on = on});
}

void kr_edges_hold_text(kr_edges *edges, kr_span text, int64_t stamp_ns)
{
    char *copy = malloc(kr_length(text) + 1);
    if (!copy) {
        edges->out_of_memory = true;
        return;
    }
    memcpy(copy, text.start, kr_length(text));
    hold(edges, (kr_held){.stamp_ns = stamp_ns, .kind = TEXT, .number = (uint32_t)kr_length(text), .text = copy});
}

/* A loss goes at the start of the gap. At its end, a press whose release was lost would have had time to
 * settle, and could complete an order. */
static void hold_loss(kr_edges *edges, uint32_t count, int64_t horizon_ns)
{
    edges->last_loss_ns = kr_later(edges->newest_ns, horizon_ns);
    edges->needs_levels = true;
    hold(edges, (kr_held){.stamp_ns = edges->last_loss_ns, .kind = LOSS, .number = count});
}

static void hold_new_losses(kr_edges *edges, uint32_t lost, int64_t horizon_ns)
{
    uint32_t count = kr_ring_new_losses(&edges->ring, lost);
    if (count)
        hold_loss(edges, count, horizon_ns);
}

static void hold_edge(kr_edges *edges, const kr_message *message, int64_t horizon_ns)
{
    int64_t stamp_ns = kr_later(message->stamp_ns, kr_later(horizon_ns, edges->last_loss_ns));
    edges->late += message->stamp_ns < horizon_ns;
    edges->newest_ns = kr_later(edges->newest_ns, stamp_ns);
    bool on = message->kind == KR_WENT_ON;
    hold(edges, (kr_held){.stamp_ns = stamp_ns, .kind = EDGE, .number = message->source, .on = on});
}

bool kr_edges_collect(kr_edges *edges, int64_t horizon_ns)
{
    kr_mark mark = kr_ring_mark(&edges->ring);
    for (kr_message message; !kr_ring_reached(&edges->ring, mark); kr_ring_pop(&edges->ring)) {
        if (!kr_ring_peek(&edges->ring, &message))
            return false;
        hold_new_losses(edges, message.lost_before, horizon_ns);
        if (message.kind == KR_CHIP_GONE) {
            hold_loss(edges, 0, horizon_ns);
            edges->chip_gone = true;
        } else {
            hold_edge(edges, &message, horizon_ns);
        }
    }
    hold_new_losses(edges, mark.lost, horizon_ns);
    return true;
}

int64_t kr_edges_next(const kr_edges *edges)
{
    return edges->first < edges->end ? edges->held[edges->first].stamp_ns : KR_NEVER;
}

static void write_level(const kr_edges *edges, size_t input, const char *prefix, kr_writer *writer)
{
    kr_write_span(writer, edges->names[input]);
    kr_write(writer, prefix);
    kr_write(writer, edges->levels >> input & 1 ? "on\n" : "off\n");
}

void kr_edges_write_next(kr_edges *edges, kr_writer *writer)
{
    kr_held item = edges->held[edges->first++];
    kr_write_stamp(writer, item.stamp_ns);
    if (item.kind == TEXT) {
        kr_write_span(writer, (kr_span){item.text, item.text + item.number});
        kr_write(writer, "\n");
        free(item.text);
    } else if (item.kind == LOSS) {
        kr_write(writer, "keyrig.Loss,");
        kr_write_integer(writer, item.number);
        kr_write(writer, "\n");
        edges->lost += item.number;
        edges->known = 0;
    } else {
        uint64_t bit = UINT64_C(1) << item.number;
        edges->levels = item.on ? edges->levels | bit : edges->levels & ~bit;
        edges->known |= bit;
        edges->delivered += item.kind == EDGE;
        write_level(edges, item.number, item.kind == EDGE ? "," : ",is_", writer);
    }
}

void kr_edges_announce(const kr_edges *edges, int64_t stamp_ns, kr_writer *writer)
{
    for (size_t input = 0; input < edges->input_count; input++)
        if (edges->known >> input & 1) {
            kr_write_stamp(writer, stamp_ns);
            write_level(edges, input, ",is_", writer);
        }
}
