/* Any bytes from a port, in any chunks, make the same well-formed timeline lines, and every line is counted. */
#include "check.h"
#include "feed.h"
#include "shape.h"

static kr_port port;
static kr_feed feed;

/* Stands in for Python, which cannot be trusted to pick only numbers: the fields take the pieces between
 * the blanks of the shape, and the line's length picks its kind and which fields it leaves out. */
static void read_pieces(void *context, kr_span line, kr_meaning *meaning)
{
    static kr_shape shape;
    (void)context;
    kr_shape_of(line, (kr_number_style){feed.layout.comma, feed.layout.fields[0].is_hex}, &shape);
    CHECK(shape.in_line[0] == line.start && shape.in_line[shape.length] == line.end);
    size_t size = kr_length(line), field = 0;
    *meaning = (kr_meaning){.kind = size % 8 < 4 ? (kr_line_kind)(size % 8) : KR_READING, .reason = line};
    meaning->reading.measured = size / 8;
    for (size_t start = 0, end = 0; end <= shape.length && field < feed.layout.count; end++)
        if (end == shape.length || shape.text[end] == ' ') {
            meaning->reading.given |= (uint64_t)(end > start) << field;
            meaning->reading.values[field++] = kr_shape_part(&shape, start, end);
            start = end + 1;
        }
}

static bool is_unit(void *context, kr_span text) { return !context && kr_is_letter(*text.start); }
static void opened(void *context) { (void)context; }
static void withheld(void *context, uint64_t fields) { CHECK(!context && fields); }

static void describe_feed(uint8_t choice)
{
    feed = (kr_feed){
        .name = kr_span_of("oven"),
        .layout = {kr_span_of("T"), .count = 1 + choice % 4, .comma = (kr_comma)(choice / 32 % 3),
                   .keep_is_stated = choice & 128, .silent_ns = KR_SECOND_NS, .is_unit = is_unit},
        .hooks = {read_pieces, opened, withheld, NULL},
        .retracts = true,
    };
    for (size_t index = 0; index < feed.layout.count; index++)
        feed.layout.fields[index] = (kr_field){
            .name = kr_span_of("field"),
            .type = (kr_field_type)((index + choice / 4) % 4),
            .is_hex = choice & 16,
            .takes_line = index == 3 && choice & 64,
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
    kr_feed_accept(&feed, &(kr_message){.kind = KR_PORT_UP, .text = ""}, 0, &writer);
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
