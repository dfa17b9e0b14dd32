/* The consumer's side of the keys: edges, levels, losses and the host's own lines, sorted by stamp and
 * held until the horizon reaches them. */
#ifndef KR_EDGES_H
#define KR_EDGES_H

#include "gpio.h"
#include "writer.h"

#define KR_EDGE_RING_BYTES (UINT32_C(1) << 19)
#define KR_EDGE_RING_RESERVE UINT32_C(128)

typedef struct kr_held kr_held;

typedef struct {
    kr_ring ring;
    kr_span names[KR_MAX_INPUTS]; /* borrowed; the owner sets them */
    size_t input_count;

    kr_held *held;
    size_t first, end, capacity;
    int64_t newest_ns, last_loss_ns;
    uint64_t levels, known; /* a bit for each input, as of the last line written */
    uint64_t delivered, lost, late;
    bool needs_levels, chip_gone; /* for the owner to act on, and clear */
    bool out_of_memory;
} kr_edges;

bool kr_edges_init(kr_edges *edges);
void kr_edges_free(kr_edges *edges);

/* Empties the ring up to now. An edge stamped before `horizon_ns` is moved up to it and counted as late.
 * False if a push is still under way: its stamp is not known yet, so the horizon must stay where it is. */
bool kr_edges_collect(kr_edges *edges, int64_t horizon_ns);
void kr_edges_hold_level(kr_edges *edges, size_t input, bool on, int64_t stamp_ns);
/* A line, less its time and its end. It is copied. */
void kr_edges_hold_text(kr_edges *edges, kr_span text, int64_t stamp_ns);

/* The stamp of the next line, or KR_NEVER; and writing that line. */
int64_t kr_edges_next(const kr_edges *edges);
void kr_edges_write_next(kr_edges *edges, kr_writer *writer);

/* Writes is_on or is_off for each input whose level is known. */
void kr_edges_announce(const kr_edges *edges, int64_t stamp_ns, kr_writer *writer);

#endif
