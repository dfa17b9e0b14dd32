/* Reading a line request: bounce is no loss, and every overflow is one. */
#define _DEFAULT_SOURCE
#include <string.h>
#include <unistd.h>

#include "check.h"
#include "gpio.h"
#include "gpio_kernel.h"

_Static_assert(sizeof(kr_kernel_edge) == sizeof(struct gpio_v2_line_event) &&
                   offsetof(kr_kernel_edge, id) == offsetof(struct gpio_v2_line_event, id) &&
                   offsetof(kr_kernel_edge, offset) == offsetof(struct gpio_v2_line_event, offset) &&
                   offsetof(kr_kernel_edge, seqno) == offsetof(struct gpio_v2_line_event, seqno) &&
                   offsetof(kr_kernel_edge, line_seqno) == offsetof(struct gpio_v2_line_event, line_seqno) &&
                   (int)KR_KERNEL_RISING == (int)GPIO_V2_LINE_EVENT_RISING_EDGE && KR_KERNEL_QUEUE == QUEUE_SIZE,
               "our copy of the kernel's record");

enum { A, B, C };
/* Stamps that the real clock has passed, or will not reach: so no test depends on how fast it runs. */
#define LONG_AGO_NS INT64_C(0)
#define JUST_NOW_NS (INT64_MAX / 2)

static gpio_kernel kernel;
static kr_gpio gpio;
static kr_ring ring;
static int unused_pipe[2];

static ssize_t read_model(int fd, void *records, size_t size)
{
    (void)fd;
    return kernel_read(&kernel, records, size);
}

static void start(size_t inputs, size_t outputs, int64_t now_ns)
{
    kernel = (gpio_kernel){{{.offset = 17}, {.offset = 27}, {.offset = 22}}, inputs + outputs, .now_ns = now_ns};
    CHECK(kr_ring_init(&ring, 1 << 20, 0) && pipe(unused_pipe) == 0);
    kr_gpio_init(&gpio, &ring);
    gpio.read_records = read_model;
    kr_gpio_watch(&gpio, unused_pipe[0], (uint32_t[]){17, 27, 22}, inputs);
}

/* As after a long run. */
static void set_numbers(uint32_t number)
{
    kernel.seqno = gpio.numbering.highest_seqno = number;
    for (size_t line = A; line <= C; line++) {
        kernel.lines[line].line_seqno = gpio.numbering.inputs[line].line_seqno = number;
        gpio.numbering.inputs[line].seqno = number;
    }
}

static void end(void)
{
    kr_gpio_free(&gpio);
    kr_ring_free(&ring);
    close(unused_pipe[0]), close(unused_pipe[1]);
}

/* Whether a sweep gives a loss of this size, and then this many edges with no other loss. */
static bool sweep_gives(uint32_t lost, uint32_t edges)
{
    kr_gpio_sweep(&gpio);
    uint32_t lost_first = 0, lost_later = 0, seen = 0;
    for (kr_message message; kr_ring_peek(&ring, &message); kr_ring_pop(&ring))
        *(seen++ ? &lost_later : &lost_first) += kr_ring_new_losses(&ring, message.lost_before);
    *(seen ? &lost_later : &lost_first) += kr_ring_new_losses(&ring, kr_ring_mark(&ring).lost);
    if (lost_first == lost && seen == edges && !lost_later)
        return true;
    fprintf(stderr, "%u lost, then %u edges and %u more lost\n", lost_first, seen, lost_later);
    return false;
}

static void bounce_that_outruns_the_thread_is_no_loss(void)
{
    start(3, 1, JUST_NOW_NS);
    for (int record = 0; record < QUEUE_SIZE - 1; record++)
        kernel_bounce(&kernel, A, 3);
    CHECK(kernel.seqno == 3 * (QUEUE_SIZE - 1) && sweep_gives(0, QUEUE_SIZE - 1));
    end();
}

static void a_queue_that_is_just_full_is_no_loss_and_one_more_is(void)
{
    for (size_t lines = 1; lines <= 3; lines++)
        for (uint32_t extra = 0; extra <= 1; extra++) {
            start(lines, 0, LONG_AGO_NS);
            set_numbers(UINT32_MAX - 1);
            kernel_edges(&kernel, A, 10 + (int)extra);
            while (kernel.queued < QUEUE_SIZE + extra)
                kernel_bounce(&kernel, A, 3);
            CHECK(sweep_gives(extra, QUEUE_SIZE));
            end();
        }
}

static void a_full_queue_of_bounce_is_no_loss_if_every_line_shows_it(void)
{
    start(2, 1, JUST_NOW_NS);
    for (size_t record = 0; record < QUEUE_SIZE; record++)
        kernel_bounce(&kernel, record % 2, 3);
    CHECK(sweep_gives(0, QUEUE_SIZE));
    end();
}

static void a_line_whose_every_record_was_dropped_is_a_loss_at_once_and_only_once(void)
{
    start(3, 1, LONG_AGO_NS);
    kernel_edges(&kernel, B, 2);
    kernel_edges(&kernel, A, QUEUE_SIZE);
    CHECK(sweep_gives(2, QUEUE_SIZE));
    kernel_edges(&kernel, C, 1);
    kernel_edges(&kernel, B, 1);
    CHECK(sweep_gives(0, 2));
    end();
}

static void a_second_overflow_is_not_taken_for_the_rest_of_the_first(void)
{
    start(2, 0, LONG_AGO_NS);
    kernel_edges(&kernel, A, QUEUE_SIZE + 5);
    CHECK(sweep_gives(5, QUEUE_SIZE));
    kernel_edges(&kernel, B, QUEUE_SIZE + 2);
    kernel_edges(&kernel, A, 1);
    CHECK(sweep_gives(3, QUEUE_SIZE));
    end();
}

static void a_dropped_record_may_have_a_higher_number_than_the_next(void)
{
    start(2, 0, LONG_AGO_NS);
    kernel_interrupt(&kernel, A);
    kernel_edges(&kernel, B, 1);
    kernel_run_thread(&kernel, A);
    kernel_edges(&kernel, A, QUEUE_SIZE - 1);
    CHECK(sweep_gives(1, QUEUE_SIZE));
    end();
}

static void a_dropped_record_may_have_a_lower_number_than_the_last_one_read(void)
{
    start(2, 0, JUST_NOW_NS);
    kernel_interrupt(&kernel, B);
    kernel_edges(&kernel, A, 1);
    CHECK(sweep_gives(0, 1));
    kernel_run_thread(&kernel, B);
    kernel_edges(&kernel, A, QUEUE_SIZE);
    CHECK(sweep_gives(1, QUEUE_SIZE));
    end();
}

/* Its thread was milliseconds late, so the number that it took had passed for bounce. */
static void a_drop_that_no_other_number_shows_is_a_loss_at_the_lines_next_record(void)
{
    start(2, 0, LONG_AGO_NS);
    kernel_interrupt(&kernel, B);
    kernel_edges(&kernel, A, 1);
    CHECK(sweep_gives(0, 1));
    kernel_run_thread(&kernel, B);
    kernel_edges(&kernel, A, QUEUE_SIZE);
    CHECK(sweep_gives(0, QUEUE_SIZE));
    kernel_edges(&kernel, B, 1);
    CHECK(sweep_gives(1, 1));
    end();
}

static void a_repeated_number_does_not_make_up_for_a_missing_one(void)
{
    start(2, 0, LONG_AGO_NS);
    kernel_edges(&kernel, B, 1);
    kernel_interrupt(&kernel, A);
    kernel_begin_thread(&kernel, A);
    kernel_interrupt(&kernel, A);
    kernel_end_thread(&kernel, A);
    kernel_run_thread(&kernel, A);
    kernel_edges(&kernel, A, QUEUE_SIZE - 2);
    CHECK(sweep_gives(2, QUEUE_SIZE));
    end();
}

static uint32_t flood_at;

static void drop_a_record_of_b(void)
{
    if (kernel.taken < flood_at) {
        kernel_edges(&kernel, A, 1);
    } else if (kernel.taken == flood_at) {
        kernel_edges(&kernel, B, 1);
        kernel_edges(&kernel, A, QUEUE_SIZE);
    }
}

static void an_overflow_in_the_middle_of_a_read_or_between_two_comes_before_all_that_is_kept(void)
{
    const uint32_t one_read = 2 * QUEUE_SIZE, places[] = {10, QUEUE_SIZE - 1, QUEUE_SIZE, 1500, one_read};
    for (size_t index = 0; index < sizeof places / sizeof *places; index++) {
        start(2, 0, LONG_AGO_NS);
        kernel.during_read = drop_a_record_of_b;
        flood_at = places[index];
        kernel_edges(&kernel, B, 1);
        if (flood_at < QUEUE_SIZE) {
            CHECK(sweep_gives(flood_at + 1, QUEUE_SIZE));
        } else if (flood_at < one_read) { /* the read did not empty the queue, so none of it is known to be whole */
            CHECK(sweep_gives(one_read + 1, flood_at - QUEUE_SIZE));
        } else {
            kr_gpio_sweep(&gpio);
            kr_message message;
            for (int kept = 0; kept < QUEUE_SIZE; kept++, kr_ring_pop(&ring))
                CHECK(kr_ring_peek(&ring, &message) && message.lost_before == 0);
            CHECK(sweep_gives(one_read + 1, 0));
        }
        end();
    }
}

static void refill(void) { kernel_edges(&kernel, A, 1); }

static void a_flood_that_drops_nothing_is_no_loss_and_no_sweep_is_endless(void)
{
    start(2, 0, LONG_AGO_NS);
    kernel.during_read = refill;
    kernel_edges(&kernel, A, 1);
    CHECK(sweep_gives(0, 3 * QUEUE_SIZE));
    int64_t deadline_ns = KR_NEVER;
    kr_gpio_waits_for(&gpio, &deadline_ns);
    CHECK(deadline_ns <= kr_now_ns());
    kernel.during_read = NULL;
    CHECK(sweep_gives(0, QUEUE_SIZE + 1));
    end();
}

static void records_that_are_waiting_when_the_request_is_let_go_are_lost(void)
{
    start(2, 0, LONG_AGO_NS);
    kernel.during_read = refill;
    kernel_edges(&kernel, A, 1);
    CHECK(sweep_gives(0, 3 * QUEUE_SIZE));
    kr_gpio_forget(&gpio);
    CHECK(sweep_gives(QUEUE_SIZE, 0));
    end();
}

static bool all_off(int fd, uint64_t inputs, uint64_t *levels)
{
    (void)fd, (void)inputs;
    *levels = 0;
    return true;
}

static void no_edge_is_made_up_for_a_release_that_was_dropped(void)
{
    start(2, 0, JUST_NOW_NS);
    gpio.read_levels = all_off;
    kernel_edges(&kernel, B, 1);
    CHECK(sweep_gives(0, 1));
    gpio.last_edge_ns[B] = LONG_AGO_NS;
    kernel_edges(&kernel, B, 1);
    kernel_edges(&kernel, A, QUEUE_SIZE);
    CHECK(sweep_gives(1, QUEUE_SIZE));
    end();
}

/* Random runs. Each record is known by its stamp, which no other has. */

#define MOST_RECORDS 40000

static uint64_t random_state;
static int64_t queued_stamps_ns[MOST_RECORDS];
static uint32_t flood_chance, busy_lines;

static uint32_t below(uint32_t limit)
{
    random_state = random_state * UINT64_C(6364136223846793005) + 1;
    return (uint32_t)(random_state >> 33) % limit;
}

static void queue_records(uint32_t count, uint32_t lines)
{
    bool keeps_up = below(2);
    for (uint32_t goal = kernel.queued + count; kernel.queued < goal && kernel.queued < MOST_RECORDS;) {
        uint32_t line = below(lines), before = kernel.queued, step = below(3);
        if (keeps_up || step == 0)
            kernel_interrupt(&kernel, line);
        if (keeps_up || step == 1)
            kernel_begin_thread(&kernel, line);
        if (keeps_up || step == 2)
            kernel_end_thread(&kernel, line);
        if (kernel.queued > before)
            queued_stamps_ns[before] = (int64_t)kernel.lines[line].record.timestamp_ns;
    }
}

/* A few edges of any line, and then often a flood that fills the queue to within a record or two. */
static void move_contacts(void)
{
    queue_records(below(4), (uint32_t)gpio.numbering.input_count);
    if (below(2))
        queue_records(below(3) ? QUEUE_SIZE - 3 + below(5) : below(2 * QUEUE_SIZE), busy_lines);
}

static void maybe_move_contacts(void)
{
    if (flood_chance && below(flood_chance) == 0)
        move_contacts();
}

static void check_random_run(uint32_t seed, uint32_t *overflows, uint32_t *bouncy_sweeps)
{
    random_state = seed;
    uint32_t inputs = 1 + below(3), next = 0;
    start(inputs, below(2), JUST_NOW_NS);
    set_numbers(below(2) ? 0 : UINT32_MAX - below(3000));
    busy_lines = 1 + below(inputs);
    flood_chance = below(2) * (300 + below(2000));
    kernel.during_read = maybe_move_contacts;
    for (int round = 0; round < 8; round++) {
        uint32_t taken = kernel.taken, dropped = kernel.dropped, seqno = kernel.seqno, losses = 0;
        move_contacts();
        do
            kr_gpio_sweep(&gpio);
        while (gpio.waiting_count || kernel.taken != kernel.queued);
        for (kr_message message; kr_ring_peek(&ring, &message); kr_ring_pop(&ring), next++) {
            uint32_t lost = kr_ring_new_losses(&ring, message.lost_before), missing = 0;
            for (; queued_stamps_ns[next] != message.stamp_ns; next++, missing++)
                CHECK(next + 1 < kernel.queued);
            CHECK(lost > 0 || missing == 0);
            losses += lost > 0;
        }
        if (kr_ring_new_losses(&ring, kr_ring_mark(&ring).lost))
            losses++, next = kernel.queued;
        CHECK(next == kernel.queued);
        CHECK(losses == 0 || kernel.taken - taken >= QUEUE_SIZE);
        CHECK(losses <= 1 || flood_chance);
        CHECK(losses == 0 || kernel.dropped > dropped || inputs > 1);
        *overflows += kernel.dropped > dropped;
        *bouncy_sweeps += !losses && kernel.seqno - seqno > kernel.taken - taken;
    }
    end();
}

static void in_random_runs_every_gap_has_its_loss_and_only_a_full_queue_has_one(void)
{
    uint32_t overflows = 0, bouncy_sweeps = 0;
    for (uint32_t seed = 0; seed < 400; seed++)
        check_random_run(seed, &overflows, &bouncy_sweeps);
    CHECK(overflows > 400 && bouncy_sweeps > 400);
}

void test_overflow(void)
{
    RUN(bounce_that_outruns_the_thread_is_no_loss);
    RUN(a_queue_that_is_just_full_is_no_loss_and_one_more_is);
    RUN(a_full_queue_of_bounce_is_no_loss_if_every_line_shows_it);
    RUN(a_line_whose_every_record_was_dropped_is_a_loss_at_once_and_only_once);
    RUN(a_second_overflow_is_not_taken_for_the_rest_of_the_first);
    RUN(a_dropped_record_may_have_a_higher_number_than_the_next);
    RUN(a_dropped_record_may_have_a_lower_number_than_the_last_one_read);
    RUN(a_drop_that_no_other_number_shows_is_a_loss_at_the_lines_next_record);
    RUN(a_repeated_number_does_not_make_up_for_a_missing_one);
    RUN(an_overflow_in_the_middle_of_a_read_or_between_two_comes_before_all_that_is_kept);
    RUN(a_flood_that_drops_nothing_is_no_loss_and_no_sweep_is_endless);
    RUN(records_that_are_waiting_when_the_request_is_let_go_are_lost);
    RUN(no_edge_is_made_up_for_a_release_that_was_dropped);
    RUN(in_random_runs_every_gap_has_its_loss_and_only_a_full_queue_has_one);
}
