#define _DEFAULT_SOURCE
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "check.h"
#include "ring.h"

#define PRODUCERS 4
#define EACH 50000

static kr_ring ring;

/* The stamp is a serial number, and the text follows from it: a torn or misplaced message shows. */
static bool push_numbered(uint8_t source, int64_t number)
{
    char text[64];
    memset(text, (char)number, sizeof text);
    return kr_ring_push(&ring, (kr_message){number, text, .length = (uint16_t)(number % 61), .source = source});
}

typedef struct {
    int64_t next[PRODUCERS];
    uint64_t delivered, missing, reported;
} tally;

static bool drain(tally *seen)
{
    uint64_t before = seen->delivered;
    for (kr_message message; kr_ring_peek(&ring, &message); kr_ring_pop(&ring)) {
        CHECK(message.stamp_ns >= seen->next[message.source] && message.length == message.stamp_ns % 61);
        for (size_t index = 0; index < message.length; index++)
            CHECK(message.text[index] == (char)message.stamp_ns);
        seen->missing += (uint64_t)(message.stamp_ns - seen->next[message.source]);
        seen->reported += kr_ring_new_losses(&ring, message.lost_before);
        CHECK(seen->reported >= seen->missing); /* A gap is told no later than what follows it. */
        seen->next[message.source] = message.stamp_ns + 1;
        seen->delivered++;
    }
    return seen->delivered > before;
}

static void a_full_ring_refuses_and_counts_exactly(void)
{
    CHECK(kr_ring_init(&ring, 1024, 64));
    uint32_t fits = (1024 - 64) / KR_RING_SPACE(0);
    for (uint32_t number = 0; number < fits + 17; number++)
        CHECK(kr_ring_push(&ring, (kr_message){.stamp_ns = number}) == (number < fits));
    CHECK(kr_ring_room(&ring) == 0);
    CHECK(kr_ring_push_notice(&ring, (kr_message){.kind = 9}));

    kr_mark mark = kr_ring_mark(&ring);
    kr_message message;
    for (uint32_t number = 0; number < fits; number++, kr_ring_pop(&ring))
        CHECK(kr_ring_peek(&ring, &message) && message.stamp_ns == number && message.lost_before == 0);
    CHECK(kr_ring_peek(&ring, &message) && message.kind == 9);
    CHECK(kr_ring_new_losses(&ring, message.lost_before) == 17 && kr_ring_new_losses(&ring, mark.lost) == 0);
    kr_ring_pop(&ring);
    CHECK(kr_ring_reached(&ring, mark) && !kr_ring_peek(&ring, &message) && kr_ring_offered(&ring) == fits + 17);
    kr_ring_free(&ring);
}

static void positions_and_counts_wrap(void)
{
    CHECK(kr_ring_init(&ring, 1024, 0));
    ring.claimed = ring.released = UINT32_MAX - 2047;
    ring.offered = ring.lost = ring.offered_seen = ring.lost_seen = UINT32_MAX - 5;
    tally seen = {0};
    for (int64_t number = 0; number < 1000; number++) {
        push_numbered(0, number);
        if (number % 50 == 49)
            drain(&seen);
    }
    seen.reported += kr_ring_new_losses(&ring, kr_ring_mark(&ring).lost);
    CHECK(seen.reported > 5 && seen.delivered + seen.reported == 1000 && kr_ring_offered(&ring) == 1000);
    kr_ring_free(&ring);
}

static atomic_uint refused, finished;

static void *produce(void *source)
{
    for (int64_t number = 0; number < EACH; number++)
        if (!push_numbered((uint8_t)(uintptr_t)source, number) && ++refused % 4 == 0)
            sched_yield();
    finished++;
    return NULL;
}

static void several_producers_lose_nothing_uncounted(void)
{
    CHECK(kr_ring_init(&ring, 16384, 0));
    pthread_t threads[PRODUCERS];
    for (uintptr_t source = 0; source < PRODUCERS; source++)
        CHECK(pthread_create(&threads[source], NULL, produce, (void *)source) == 0);
    tally seen = {0};
    while (finished < PRODUCERS)
        if (!drain(&seen))
            sched_yield();
    for (size_t source = 0; source < PRODUCERS; source++)
        pthread_join(threads[source], NULL);
    drain(&seen);
    seen.reported += kr_ring_new_losses(&ring, kr_ring_mark(&ring).lost);
    CHECK(seen.reported == refused && seen.delivered + refused == PRODUCERS * EACH);
    CHECK(kr_ring_offered(&ring) == PRODUCERS * EACH && seen.delivered > 1000);
    kr_ring_free(&ring);
}

static char *guarded;
static atomic_uint pushed_in_handler, seen_in_handler;

static void push_from_handler(int signal)
{
    (void)signal;
    kr_message message;
    pushed_in_handler += kr_ring_push(&ring, (kr_message){.stamp_ns = KR_STAMP_NOW, .source = 2});
    seen_in_handler += kr_ring_peek(&ring, &message);
    mprotect(guarded, 1, PROT_READ);
}

/* The first push faults as it copies its text, so the handler runs between its claim and its end. */
static void a_signal_handler_can_push_in_the_middle_of_a_push(void)
{
    CHECK(kr_ring_init(&ring, 1024, 0));
    guarded = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct sigaction action = {.sa_handler = push_from_handler}, before;
    CHECK(guarded != MAP_FAILED && sigaction(SIGSEGV, &action, &before) == 0);
    CHECK(kr_ring_push(&ring, (kr_message){KR_STAMP_NOW, guarded, .length = 40, .source = 1}));
    sigaction(SIGSEGV, &before, NULL);
    CHECK(pushed_in_handler == 1 && seen_in_handler == 0);

    kr_message first, second;
    CHECK(kr_ring_peek(&ring, &first) && first.source == 1 && first.length == 40);
    kr_ring_pop(&ring);
    CHECK(kr_ring_peek(&ring, &second) && second.source == 2 && second.stamp_ns >= first.stamp_ns);
    munmap(guarded, 1);
    kr_ring_free(&ring);
}

void test_ring(void)
{
    RUN(a_full_ring_refuses_and_counts_exactly);
    RUN(positions_and_counts_wrap);
    RUN(several_producers_lose_nothing_uncounted);
    RUN(a_signal_handler_can_push_in_the_middle_of_a_push);
}
