/* Any bytes from a port, in any chunks, make the same well-formed timeline lines, and every line is counted. */
#include "check.h"
#include "feed.h"

static kr_port port;
static kr_feed feed;

static void describe_feed(uint8_t choice)
{
    static const char *const labels[] = {"temp", "light", "name", "text"};
    feed = (kr_feed){.name = kr_span_of("oven"), .layout = {kr_span_of("T"), .count = 1 + choice % 4}};
    for (size_t index = 0; index < feed.layout.count; index++)
        feed.layout.fields[index] = (kr_field){
            .label = kr_span_of(labels[index]),
            .type = (kr_field_type)((index + choice / 4) % 4),
            .is_hex = choice & 16,
            .position = choice & 32 ? index + 2 : 0,
            .takes_line = index == 3 && choice & 64,
            .keeps = choice & 128 && (index + choice / 4) % 4 != KR_AS_STRING,
        };
}

static void feed_line(kr_message message, kr_writer *writer)
{
    /* A copy of the exact size, since the sanitizer cannot see a read past a message inside the ring. */
    char *copy = malloc(message.length);
    message.text = memcpy(copy, message.text, message.length);
    kr_feed_accept(&feed, &message, 0, writer);
    if (feed.unreported)
        kr_feed_expire(&feed, KR_SECOND_NS * (int64_t)feed.lost * 2, writer);
    free(copy);
}

static kr_writer run(uint8_t choice, const char *bytes, size_t size, size_t chunk)
{
    kr_writer writer = {0};
    describe_feed(choice);
    for (size_t at = 0; at < size; at += chunk)
        kr_port_frame(&port, bytes + at, size - at < chunk ? size - at : chunk);
    kr_port_frame(&port, "\n", 1);
    uint64_t lines = 0;
    for (kr_message message; kr_ring_peek(&port.ring, &message); kr_ring_pop(&port.ring), lines++)
        feed_line(message, &writer);
    CHECK(feed.delivered + feed.skipped + feed.lost == lines);
    return writer;
}

static void check_lines(kr_span text)
{
    CHECK(kr_is_text(text));
    bool quoted = false;
    size_t commas = 0;
    for (const char *at = text.start, *line = at; at < text.end; at++) {
        CHECK((unsigned char)*at >= ' ' || (*at == '\t' && quoted) || (*at == '\n' && !quoted));
        quoted ^= *at == '"';
        commas += *at == ',' && !quoted;
        if (*at == '\n') {
            CHECK(strchr(line, ',')[1] != 'T' || commas == 1 + feed.layout.count);
            commas = 0;
            line = at + 1;
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!port.ring.bytes)
        CHECK(kr_port_init(&port));
    if (size < 2)
        return 0;
    kr_writer whole = run(data[0], (const char *)data + 1, size - 1, size);
    kr_writer pieces = run(data[0], (const char *)data + 1, size - 1, 1 + size % 7);
    CHECK(whole.length == pieces.length);
    if (whole.length) {
        CHECK(memcmp(whole.bytes, pieces.bytes, whole.length) == 0);
        check_lines((kr_span){whole.bytes, whole.bytes + whole.length});
    }
    kr_writer_free(&whole);
    kr_writer_free(&pieces);
    return 0;
}
