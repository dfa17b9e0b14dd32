#define _POSIX_C_SOURCE 200809L
#include "reader.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>

enum { CHANGED, GPIO, FIRST_PORT };

static int timeout_ms(int64_t deadline_ns, int64_t now_ns)
{
    if (deadline_ns == KR_NEVER)
        return -1;
    int64_t wait_ns = kr_earlier(kr_later(deadline_ns - now_ns, 0), KR_SECOND_NS);
    return (int)((wait_ns + KR_MILLISECOND_NS - 1) / KR_MILLISECOND_NS);
}

static void wait_and_read(kr_reader *reader)
{
    struct pollfd *waits = reader->waits;
    int64_t deadline_ns = KR_NEVER;
    waits[GPIO].fd = kr_gpio_waits_for(reader->gpio, &deadline_ns);
    bool has_recheck = deadline_ns != KR_NEVER;
    for (size_t index = 0; index < reader->port_count; index++)
        waits[FIRST_PORT + index].fd = kr_port_waits_for(&reader->ports[index], &deadline_ns);

    int64_t before_ns = kr_now_ns();
    int ready = poll(waits, FIRST_PORT + reader->port_count, timeout_ms(deadline_ns, before_ns));
    if (ready < 0)
        return;
    if (waits[CHANGED].revents)
        kr_wakeup_clear(&reader->changed);
    bool news = (waits[GPIO].revents || has_recheck) && kr_gpio_sweep(reader->gpio);
    for (size_t index = 0; index < reader->port_count; index++) {
        const struct pollfd *wait = &waits[FIRST_PORT + index];
        if (wait->revents) {
            kr_port_read(&reader->ports[index]);
            news = true;
        } else if (wait->fd >= 0) {
            news |= kr_port_was_drained(&reader->ports[index], before_ns);
        }
    }
    if (news)
        kr_wakeup_signal(reader->consumer);
}

static void *run(void *argument)
{
    kr_reader *reader = argument;
    while (!atomic_load(&reader->stopping))
        wait_and_read(reader);
    return NULL;
}

bool kr_reader_start(kr_reader *reader, kr_gpio *gpio, kr_port *ports, size_t port_count, kr_wakeup *consumer)
{
    *reader = (kr_reader){.gpio = gpio, .ports = ports, .port_count = port_count, .consumer = consumer};
    reader->waits = calloc(FIRST_PORT + port_count, sizeof *reader->waits);
    if (!reader->waits || !kr_wakeup_open(&reader->changed))
        return false;
    for (size_t index = 0; index < FIRST_PORT + port_count; index++)
        reader->waits[index].events = POLLIN;
    reader->waits[CHANGED].fd = reader->changed.fds[0];

    /* Signals are for the host's threads: one taken here would not wake the thread that handles it. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failure = pthread_create(&reader->thread, NULL, run, reader);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = failure;
    return reader->is_running = !failure;
}

void kr_reader_stop(kr_reader *reader)
{
    if (reader->is_running) {
        atomic_store(&reader->stopping, 1);
        kr_wakeup_signal(&reader->changed);
        pthread_join(reader->thread, NULL);
        reader->is_running = false;
    }
    kr_wakeup_close(&reader->changed);
    free(reader->waits);
    reader->waits = NULL;
}
