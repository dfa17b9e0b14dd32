/* A line request as Linux keeps it (drivers/gpio/gpiolib-cdev.c), a step at a time, so that a test can put an
 * interrupt in the middle of a thread's run or of a read. tests/models/gpio_kernel.py is the same for Python. */
#ifndef GPIO_KERNEL_H
#define GPIO_KERNEL_H

#include <errno.h>
#include <linux/gpio.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define QUEUE_SIZE (GPIO_V2_LINES_MAX * 16)

typedef struct {
    uint32_t offset, seqno, line_seqno;
    int64_t stamp_ns; /* of the last interrupt, or 0 once the thread has taken it */
    bool on, is_due, is_running;
    struct gpio_v2_line_event record;
} kernel_line;

typedef struct {
    kernel_line lines[4];
    size_t line_count; /* outputs too */
    uint32_t seqno;
    int64_t now_ns;
    struct gpio_v2_line_event queue[QUEUE_SIZE];
    uint32_t taken, queued, dropped; /* totals; a dropped record is taken too */
    void (*during_read)(void);       /* after each record, when the queue is unlocked */
} gpio_kernel;

static inline void take_stamp_and_number(gpio_kernel *kernel, kernel_line *line)
{
    line->stamp_ns = ++kernel->now_ns;
    if (kernel->line_count > 1)
        line->seqno = ++kernel->seqno;
}

/* The line changes over. */
static inline void kernel_interrupt(gpio_kernel *kernel, size_t number)
{
    kernel_line *line = &kernel->lines[number];
    line->on = !line->on;
    line->is_due = true;
    take_stamp_and_number(kernel, line);
}

/* The first half of a run of the line's thread, if one is due: it takes the stamp and reads the level. */
static inline void kernel_begin_thread(gpio_kernel *kernel, size_t number)
{
    kernel_line *line = &kernel->lines[number];
    if (line->is_running || !line->is_due)
        return;
    if (!line->stamp_ns)
        take_stamp_and_number(kernel, line);
    line->record = (struct gpio_v2_line_event){
        .timestamp_ns = (uint64_t)line->stamp_ns,
        .id = line->on ? GPIO_V2_LINE_EVENT_RISING_EDGE : GPIO_V2_LINE_EVENT_FALLING_EDGE,
        .offset = line->offset,
    };
    line->stamp_ns = 0;
    line->is_due = false;
    line->is_running = true;
}

/* The second half: it numbers the record and queues it. */
static inline void kernel_end_thread(gpio_kernel *kernel, size_t number)
{
    kernel_line *line = &kernel->lines[number];
    if (!line->is_running)
        return;
    line->is_running = false;
    line->record.line_seqno = ++line->line_seqno;
    line->record.seqno = kernel->line_count > 1 ? line->seqno : line->line_seqno;
    if (kernel->queued - kernel->taken == QUEUE_SIZE)
        kernel->taken++, kernel->dropped++;
    kernel->queue[kernel->queued++ % QUEUE_SIZE] = line->record;
}

static inline void kernel_run_thread(gpio_kernel *kernel, size_t number)
{
    kernel_begin_thread(kernel, number);
    kernel_end_thread(kernel, number);
}

/* Edges that the thread keeps up with. */
static inline void kernel_edges(gpio_kernel *kernel, size_t number, int count)
{
    while (count-- > 0) {
        kernel_interrupt(kernel, number);
        kernel_run_thread(kernel, number);
    }
}

/* Edges that outrun the thread, and so make one record. */
static inline void kernel_bounce(gpio_kernel *kernel, size_t number, int count)
{
    while (count-- > 0)
        kernel_interrupt(kernel, number);
    kernel_run_thread(kernel, number);
}

static inline ssize_t kernel_read(gpio_kernel *kernel, void *buffer, size_t size)
{
    struct gpio_v2_line_event *records = buffer;
    size_t count = 0;
    while (count < size / sizeof *records && kernel->taken != kernel->queued) {
        records[count++] = kernel->queue[kernel->taken++ % QUEUE_SIZE];
        if (kernel->during_read)
            kernel->during_read();
    }
    errno = EAGAIN;
    return count ? (ssize_t)(count * sizeof *records) : -1;
}

#endif
