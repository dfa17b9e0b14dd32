#define _DEFAULT_SOURCE
#include "gpio.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define EDGES_PER_READ 128
/* Twice what the kernel can hold: enough to empty it, yet a flood cannot keep a sweep from ending. */
#define READS_PER_SWEEP 16

_Static_assert(sizeof(kr_kernel_edge) == 48, "the kernel's layout");

static bool ask_kernel(int fd, uint64_t inputs, uint64_t *levels)
{
    struct line_values {
        uint64_t bits, mask;
    } values = {.mask = inputs};
    if (ioctl(fd, _IOWR(0xB4, 0x0E, struct line_values), &values) != 0) /* GPIO_V2_LINE_GET_VALUES_IOCTL */
        return false;
    *levels = values.bits;
    return true;
}

void kr_gpio_init(kr_gpio *gpio, kr_ring *ring)
{
    *gpio = (kr_gpio){.ring = ring, .read_levels = ask_kernel, .fd = -1};
    pthread_mutex_init(&gpio->sweeping, NULL);
}

void kr_gpio_free(kr_gpio *gpio) { pthread_mutex_destroy(&gpio->sweeping); }

void kr_gpio_watch(kr_gpio *gpio, int fd, const uint32_t *offsets, size_t count)
{
    fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) | O_NONBLOCK);
    pthread_mutex_lock(&gpio->sweeping);
    gpio->fd = fd;
    gpio->count = count;
    memcpy(gpio->offsets, offsets, count * sizeof *offsets);
    gpio->next_seqno = 1;
    gpio->unchecked = 0;
    pthread_mutex_unlock(&gpio->sweeping);
}

void kr_gpio_forget(kr_gpio *gpio)
{
    pthread_mutex_lock(&gpio->sweeping);
    gpio->fd = -1;
    gpio->unchecked = 0;
    pthread_mutex_unlock(&gpio->sweeping);
}

static uint64_t bit(size_t input) { return UINT64_C(1) << input; }

int kr_gpio_waits_for(kr_gpio *gpio, int64_t *deadline_ns)
{
    pthread_mutex_lock(&gpio->sweeping);
    for (size_t input = 0; input < gpio->count; input++)
        if (gpio->unchecked & bit(input))
            *deadline_ns = kr_earlier(*deadline_ns, gpio->last_edge_ns[input] + KR_RECHECK_NS);
    int fd = gpio->fd;
    pthread_mutex_unlock(&gpio->sweeping);
    return fd;
}

static void push_edge(kr_gpio *gpio, size_t input, bool on, int64_t stamp_ns)
{
    kr_message edge = {.stamp_ns = stamp_ns, .kind = on ? KR_WENT_ON : KR_WENT_OFF, .source = (uint8_t)input};
    kr_ring_push(gpio->ring, edge);
    gpio->levels = on ? gpio->levels | bit(input) : gpio->levels & ~bit(input);
    gpio->unchecked |= bit(input);
    gpio->last_edge_ns[input] = stamp_ns;
}

static void accept_edge(kr_gpio *gpio, const kr_kernel_edge *edge)
{
    /* Two lines can interrupt at once and be queued the other way round. The one that was thought lost then
     * turns up after all: the loss stands, which is the safe side, but the numbering must not go back. */
    int32_t gap = (int32_t)(edge->seqno - gpio->next_seqno);
    if (gap > 0)
        kr_ring_lose(gpio->ring, (uint32_t)gap);
    if (gap >= 0)
        gpio->next_seqno = edge->seqno + 1;
    for (size_t input = 0; input < gpio->count; input++)
        if (gpio->offsets[input] == edge->offset)
            push_edge(gpio, input, edge->id == KR_KERNEL_RISING, (int64_t)edge->stamp_ns);
}

/* Where such a pair arrives in one read, it is no loss at all. */
static void sort_by_seqno(kr_kernel_edge *edges, size_t count)
{
    for (size_t next = 1; next < count; next++)
        for (size_t at = next; at > 0 && (int32_t)(edges[at].seqno - edges[at - 1].seqno) < 0; at--) {
            kr_kernel_edge early = edges[at];
            edges[at] = edges[at - 1];
            edges[at - 1] = early;
        }
}

static bool read_edges(kr_gpio *gpio)
{
    bool news = false;
    for (int reads = 0; reads < READS_PER_SWEEP && gpio->fd >= 0; reads++) {
        kr_kernel_edge edges[EDGES_PER_READ];
        ssize_t size = read(gpio->fd, edges, sizeof edges);
        if (size < 0 && (errno == EAGAIN || errno == EINTR))
            break;
        if (size <= 0) {
            gpio->fd = -1;
            gpio->unchecked = 0;
            kr_ring_push_notice(gpio->ring, (kr_message){.stamp_ns = KR_STAMP_NOW, .kind = KR_CHIP_GONE});
            return true;
        }
        size_t count = (size_t)size / sizeof *edges;
        sort_by_seqno(edges, count);
        for (size_t index = 0; index < count; index++)
            accept_edge(gpio, &edges[index]);
        news = true;
        if (count < EDGES_PER_READ)
            break;
    }
    return news;
}

static uint64_t quiet_inputs(const kr_gpio *gpio, int64_t now_ns)
{
    uint64_t quiet = 0;
    for (size_t input = 0; input < gpio->count; input++)
        if (gpio->last_edge_ns[input] + KR_RECHECK_NS <= now_ns)
            quiet |= bit(input);
    return quiet & gpio->unchecked;
}

static bool recheck(kr_gpio *gpio, int64_t now_ns)
{
    uint64_t quiet = quiet_inputs(gpio, now_ns), levels;
    if (!quiet)
        return false;
    if (!gpio->read_levels(gpio->fd, quiet, &levels)) {
        gpio->unchecked &= ~quiet;
        return false;
    }
    /* A level that differs may only be a new edge, which speaks for itself. */
    bool news = read_edges(gpio);
    quiet &= quiet_inputs(gpio, now_ns);
    uint64_t wrong = quiet & (levels ^ gpio->levels);
    gpio->unchecked &= ~quiet;
    for (size_t input = 0; input < gpio->count; input++)
        if (wrong & bit(input))
            push_edge(gpio, input, levels & bit(input), gpio->last_edge_ns[input] + KR_RECHECK_NS);
    return news || wrong;
}

bool kr_gpio_sweep(kr_gpio *gpio)
{
    pthread_mutex_lock(&gpio->sweeping);
    int64_t now_ns = kr_now_ns();
    bool news = read_edges(gpio);
    news |= recheck(gpio, now_ns);
    pthread_mutex_unlock(&gpio->sweeping);
    return news;
}
