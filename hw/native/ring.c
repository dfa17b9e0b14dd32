#include "ring.h"

#include <stdlib.h>
#include <string.h>

#include "clock.h"

_Static_assert(ATOMIC_INT_LOCK_FREE == 2, "a push in a signal handler must not take a lock");

/* A message never wraps: one that would is put at the start, behind a filler that has only a size. */
#define FILLER 1u

typedef struct {
    atomic_uint size; /* zero until the push has finished: the consumer zeroes what it releases */
    uint32_t lost_before;
    int64_t stamp_ns;
    uint32_t length;
    uint16_t kind, source;
    char text[];
} slot;

_Static_assert(sizeof(slot) == KR_RING_SPACE(0), "KR_RING_SPACE must cover the slot");

static slot *slot_at(const kr_ring *ring, uint32_t position)
{
    return (slot *)(void *)(ring->bytes + (position & (ring->capacity - 1)));
}

bool kr_ring_init(kr_ring *ring, uint32_t capacity, uint32_t reserve)
{
    /* The spare slot at the end gives a filler in the last bytes a whole slot to be seen through. */
    *ring = (kr_ring){.bytes = calloc(1, capacity + sizeof(slot)), .capacity = capacity, .reserve = reserve};
    return ring->bytes != NULL;
}

void kr_ring_free(kr_ring *ring)
{
    free(ring->bytes);
    ring->bytes = NULL;
}

static slot *claim(kr_ring *ring, uint32_t size, uint32_t room)
{
    for (;;) {
        uint32_t released = atomic_load(&ring->released);
        uint32_t start = atomic_load(&ring->claimed);
        uint32_t to_end = ring->capacity - (start & (ring->capacity - 1));
        uint32_t filler = size > to_end ? to_end : 0;
        if (start - released + filler + size > room) {
            if (released == atomic_load(&ring->released))
                return NULL;
        } else if (atomic_compare_exchange_weak(&ring->claimed, &start, start + filler + size)) {
            if (filler)
                atomic_store_explicit(&slot_at(ring, start)->size, filler | FILLER, memory_order_release);
            return slot_at(ring, start + filler);
        }
    }
}

static bool push(kr_ring *ring, const kr_message *message, uint32_t room)
{
    uint32_t size = KR_RING_SPACE(message->length), lost_before = atomic_load(&ring->lost);
    slot *place = claim(ring, size, room);
    if (!place)
        return false;
    place->stamp_ns = message->stamp_ns == KR_STAMP_NOW ? kr_now_ns() : message->stamp_ns;
    place->lost_before = lost_before;
    place->length = message->length;
    place->kind = message->kind;
    place->source = message->source;
    if (message->length)
        memcpy(place->text, message->text, message->length);
    atomic_store_explicit(&place->size, size, memory_order_release);
    return true;
}

bool kr_ring_push(kr_ring *ring, kr_message message)
{
    atomic_fetch_add(&ring->offered, 1);
    if (push(ring, &message, ring->capacity - ring->reserve))
        return true;
    atomic_fetch_add(&ring->lost, 1);
    return false;
}

bool kr_ring_push_notice(kr_ring *ring, kr_message message) { return push(ring, &message, ring->capacity); }

void kr_ring_lose(kr_ring *ring, uint32_t count)
{
    atomic_fetch_add(&ring->offered, count);
    atomic_fetch_add(&ring->lost, count);
}

uint32_t kr_ring_room(kr_ring *ring)
{
    uint32_t released = atomic_load(&ring->released), used = atomic_load(&ring->claimed) - released;
    return used + ring->reserve < ring->capacity ? ring->capacity - ring->reserve - used : 0;
}

kr_mark kr_ring_mark(kr_ring *ring)
{
    /* Losses first: each that is counted here happened before the position below was claimed. */
    kr_mark mark = {.lost = atomic_load(&ring->lost)};
    mark.position = atomic_load(&ring->claimed);
    uint32_t offered = atomic_load(&ring->offered);
    ring->offered_total += offered - ring->offered_seen;
    ring->offered_seen = offered;
    return mark;
}

static uint32_t oldest(const kr_ring *ring)
{
    return atomic_load_explicit(&ring->released, memory_order_relaxed);
}

bool kr_ring_reached(const kr_ring *ring, kr_mark mark) { return (int32_t)(oldest(ring) - mark.position) >= 0; }

static void release(kr_ring *ring, uint32_t size)
{
    memset(slot_at(ring, oldest(ring)), 0, size);
    atomic_store_explicit(&ring->released, oldest(ring) + size, memory_order_release);
}

bool kr_ring_peek(kr_ring *ring, kr_message *message)
{
    for (;;) {
        slot *place = slot_at(ring, oldest(ring));
        uint32_t size = atomic_load_explicit(&place->size, memory_order_acquire);
        if (size == 0)
            return false;
        if (!(size & FILLER)) {
            *message = (kr_message){
                .stamp_ns = place->stamp_ns,
                .text = place->text,
                .lost_before = place->lost_before,
                .length = (uint16_t)place->length,
                .kind = (uint8_t)place->kind,
                .source = (uint8_t)place->source,
            };
            return true;
        }
        release(ring, size & ~FILLER);
    }
}

void kr_ring_pop(kr_ring *ring)
{
    release(ring, atomic_load_explicit(&slot_at(ring, oldest(ring))->size, memory_order_relaxed));
}

uint32_t kr_ring_new_losses(kr_ring *ring, uint32_t lost)
{
    /* A slow producer's message can carry an older count than the one before it. */
    int32_t count = (int32_t)(lost - ring->lost_seen);
    if (count <= 0)
        return 0;
    ring->lost_seen = lost;
    return (uint32_t)count;
}
