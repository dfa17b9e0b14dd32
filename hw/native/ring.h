/* A preallocated queue of stamped messages: any number of producers, one consumer.
 *
 * A push takes no lock and never waits for another, so a signal handler may push in the middle of one.
 * A push claims its place first and reads the clock second. So if the consumer reads the clock and then
 * takes a mark, every message past the mark is stamped no earlier than what the consumer read.
 *
 * All atomics are 32 bits wide, which every Pi does without a lock. Positions and counts wrap. */
#ifndef KR_RING_H
#define KR_RING_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define KR_STAMP_NOW INT64_MIN

typedef struct {
    int64_t stamp_ns; /* or KR_STAMP_NOW, when pushing */
    const char *text;
    uint32_t lost_before; /* set by the ring: its count of losses when this was pushed */
    uint16_t length;      /* of text */
    uint8_t kind;         /* the producer's and consumer's own business, like source */
    uint8_t source;
} kr_message;

typedef struct {
    char *bytes;
    uint32_t capacity, reserve;
    atomic_uint claimed, released;
    atomic_uint offered, lost;
    uint32_t offered_seen, lost_seen; /* the consumer's */
    uint64_t offered_total;
} kr_ring;

/* What had been pushed or lost at one moment. */
typedef struct {
    uint32_t position, lost;
} kr_mark;

/* The bytes that a message with `length` bytes of text takes up. */
#define KR_RING_SPACE(length) (((uint32_t)(length) + 24 + 7) & ~UINT32_C(7))

/* `capacity` is a power of two. Its last `reserve` bytes are kept for notices. False if out of memory. */
bool kr_ring_init(kr_ring *ring, uint32_t capacity, uint32_t reserve);
void kr_ring_free(kr_ring *ring);

/* Producers. Each of these is safe in a signal handler. */

/* Copies the message in. When there is no room, counts it as lost and returns false. */
bool kr_ring_push(kr_ring *ring, kr_message message);
/* News about a source, not one of its events: it may use the reserve, and is not counted. */
bool kr_ring_push_notice(kr_ring *ring, kr_message message);
/* Counts events that were lost before they got here. */
void kr_ring_lose(kr_ring *ring, uint32_t count);

/* The bytes that pushes can still use. */
uint32_t kr_ring_room(kr_ring *ring);

/* The consumer. */

kr_mark kr_ring_mark(kr_ring *ring);
bool kr_ring_reached(const kr_ring *ring, kr_mark mark);
/* The oldest message, valid until it is popped. False if there is none, or its push has not finished. */
bool kr_ring_peek(kr_ring *ring, kr_message *message);
/* Only after a peek that gave a message. */
void kr_ring_pop(kr_ring *ring);
/* How many of the losses up to a message's `lost_before` or a mark's `lost` have not been asked for yet. */
uint32_t kr_ring_new_losses(kr_ring *ring, uint32_t lost);
/* Pushed plus lost, as of the last mark. */
static inline uint64_t kr_ring_offered(const kr_ring *ring) { return ring->offered_total; }

#endif
