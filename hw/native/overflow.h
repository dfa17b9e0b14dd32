/* Tells from the numbers on the kernel's edge records whether its queue has overflowed.
 *
 * What Linux does (drivers/gpio/gpiolib-cdev.c):
 *   - Each interrupt takes the next `seqno` and wakes the line's thread. The thread queues one record for all the
 *     interrupts since it last ran, and gives it the next `line_seqno`. So with fast bounce `seqno` skips,
 *     repeats and goes out of order across lines, although nothing was dropped.
 *   - A full queue drops its oldest record. That leaves a gap in `line_seqno`, but only once the line has another.
 *   - The queue is full after every drop. So a read that empties it in fewer than KR_KERNEL_QUEUE records has
 *     missed none, and the last KR_KERNEL_QUEUE records of any read that empties it have none missing between them.
 * All the numbers wrap at 32 bits. */
#ifndef KR_OVERFLOW_H
#define KR_OVERFLOW_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define KR_MAX_INPUTS 64     /* the most that one line request holds */
#define KR_KERNEL_QUEUE 1024 /* records: the most that it grants, and what gpiod_pins.py asks for */

/* struct gpio_v2_line_event, spelled out so that this builds where there is no such header. */
typedef struct {
    uint64_t stamp_ns;
    uint32_t id, offset, seqno, line_seqno, padding[6];
} kr_kernel_edge;
enum { KR_KERNEL_RISING = 1, KR_KERNEL_FALLING = 2 };

/* The numbers of the records that have been counted so far. */
typedef struct {
    size_t input_count;
    uint32_t highest_seqno;
    int64_t skipped_ns; /* the stamp of the last record that left a `seqno` out */
    struct {
        uint32_t offset, seqno, line_seqno;
        bool may_skip; /* its next gap is part of an overflow that has been reported */
    } inputs[KR_MAX_INPUTS];
} kr_numbering;

/* For a fresh request, whose lines are in input order. */
void kr_numbering_start(kr_numbering *numbering, const uint32_t *offsets, size_t count);
/* The input that a record is for, or `input_count` if it is for none. */
size_t kr_numbering_input(const kr_numbering *numbering, const kr_kernel_edge *edge);
/* Counts the next record. Returns how many of its line's are missing before it, and not yet reported. */
uint32_t kr_numbering_count(kr_numbering *numbering, const kr_kernel_edge *edge);

/* How many edges were dropped among the first `suspects` of `count` records, or just before or after them.
 * `count` is at least KR_KERNEL_QUEUE. Where a skipped `seqno` could be either bounce or a dropped record, it counts.
 * Any interrupt before `queued_until_ns` must have had its record read already. */
uint32_t kr_overflow_size(const kr_numbering *numbering, const kr_kernel_edge *edges, size_t count, size_t suspects,
                          int64_t queued_until_ns);
/* So that a line that has been quiet since does not report the same overflow with its next record. */
void kr_overflow_reported(kr_numbering *numbering);

#endif
