#include "feed.h"

#include "shapes.h"

#define SHOWN_BYTES 60

static void append(kr_reason *reason, kr_span text)
{
    size_t room = sizeof reason->text - reason->length, length = kr_length(text) < room ? kr_length(text) : room;
    memcpy(reason->text + reason->length, text.start, length);
    reason->length += length;
}

static void say(kr_reason *reason, const char *text) { append(reason, kr_span_of(text)); }

static void start_line(const kr_feed *feed, const char *event, int64_t stamp_ns, kr_writer *writer)
{
    kr_write_stamp(writer, stamp_ns);
    kr_write(writer, event);
    kr_write(writer, ",");
    kr_write_span(writer, feed->name);
}

static void write_reason(const kr_reason *reason, kr_writer *writer)
{
    kr_write(writer, ",");
    kr_write_text_cell(writer, (kr_span){reason->text, reason->text + reason->length});
}

void kr_feed_announce(const kr_feed *feed, int64_t stamp_ns, kr_writer *writer)
{
    static const char *const events[] = {NULL, "keyrig.FeedUp", "keyrig.FeedSilent", "keyrig.FeedDown"};
    if (feed->state == KR_FEED_STARTING)
        return;
    start_line(feed, events[feed->state], stamp_ns, writer);
    if (feed->state == KR_FEED_DOWN)
        write_reason(&feed->down_reason, writer);
    kr_write(writer, "\n");
}

static void enter(kr_feed *feed, kr_feed_state state, int64_t stamp_ns, kr_writer *writer)
{
    feed->state = state;
    kr_feed_announce(feed, stamp_ns, writer);
}

static void forget_values(kr_feed *feed)
{
    for (size_t index = 0; index < feed->layout.count; index++)
        feed->kept.cells[index].length = 0;
}

/* Starts the reason afresh: a report gives that of the latest loss. */
static kr_reason *lose(kr_feed *feed, uint32_t count, int64_t stamp_ns, const char *why)
{
    forget_values(feed); /* the lost line may have had a newer one */
    if (feed->unreported == 0)
        feed->lost_ns = stamp_ns;
    feed->lost += count;
    feed->unreported += count;
    feed->loss_reason.length = 0;
    say(&feed->loss_reason, why);
    return &feed->loss_reason;
}

static void quote_line(kr_reason *reason, kr_span line)
{
    say(reason, ": ");
    append(reason, (kr_span){line.start, kr_length(line) > SHOWN_BYTES ? line.start + SHOWN_BYTES : line.end});
    say(reason, kr_length(line) > SHOWN_BYTES ? "..." : "");
}

static void report_losses(kr_feed *feed, int64_t stamp_ns, kr_writer *writer)
{
    start_line(feed, "keyrig.FeedLoss", stamp_ns, writer);
    kr_write(writer, ",");
    kr_write_integer(writer, (int64_t)feed->unreported);
    write_reason(&feed->loss_reason, writer);
    kr_write(writer, "\n");
    feed->unreported = 0;
    feed->next_report_ns = stamp_ns + KR_LOSS_INTERVAL_NS;
}

void kr_feed_overflowed(kr_feed *feed, uint32_t count, int64_t stamp_ns)
{
    if (count)
        lose(feed, count, stamp_ns, "lines came faster than they could be used");
}

/* A sketch may print other things between its readings. But until one reading has come, a line that is
 * passed over more likely means a wrong label or pattern, and is explained. */
static void pass_over(kr_feed *feed, kr_span line, int64_t stamp_ns, const char *why)
{
    if (feed->has_read)
        feed->skipped++;
    else
        quote_line(lose(feed, 1, stamp_ns, why), line);
}

static void explain_misfit(kr_feed *feed, kr_fit fit, const kr_field *culprit, kr_span line, int64_t stamp_ns)
{
    static const char *const types[] = {"true or false", "a whole number", "a number", "text"};
    if (fit == KR_OTHER_LABELS) {
        pass_over(feed, line, stamp_ns, "no label in the line is one of the feed's fields or labels");
    } else if (fit == KR_WRONG_COUNT) {
        quote_line(lose(feed, 1, stamp_ns, "the line does not have one value for each field"), line);
    } else {
        kr_reason *reason = lose(feed, 1, stamp_ns, "expected ");
        say(reason, types[culprit->type]);
        say(reason, " for ");
        append(reason, culprit->label);
        quote_line(reason, line);
    }
}

static void deliver(kr_feed *feed, kr_span line, int64_t stamp_ns, kr_writer *writer)
{
    size_t length_before = writer->length;
    kr_feed_state state_before = feed->state;
    if (feed->state != KR_FEED_UP)
        enter(feed, KR_FEED_UP, stamp_ns, writer);
    kr_write_stamp(writer, stamp_ns);
    const kr_field *culprit = NULL;
    feed->kept.now_ns = stamp_ns;
    feed->kept.lifetime_ns = feed->silent_ns;
    kr_fit fit = kr_write_event(writer, &feed->layout, line, &feed->readings, &feed->kept, &culprit);
    if (fit != KR_FITS) {
        writer->length = length_before;
        feed->state = state_before;
        explain_misfit(feed, fit, culprit, line, stamp_ns);
        return;
    }
    kr_write(writer, "\n");
    feed->delivered++;
    feed->has_read = true;
    feed->heard_ns = stamp_ns;
}

static void accept_line(kr_feed *feed, kr_span line, int64_t stamp_ns, kr_writer *writer)
{
    kr_match match = feed->match ? feed->match(feed->context, line, &feed->readings) : KR_USE_SHAPES;
    const char *problem;
    line = kr_trim(line);
    if (!kr_is_text(line))
        lose(feed, 1, stamp_ns, "bytes that are not UTF-8 text: check that the baud rate is the sketch's");
    else if (kr_length(line) == 0)
        feed->skipped++;
    else if (match == KR_TOO_SLOW)
        quote_line(lose(feed, 1, stamp_ns, "the pattern is too slow, so simplify it"), line);
    else if (match == KR_NOT_MATCHED)
        pass_over(feed, line, stamp_ns, "the pattern does not match");
    else if (match == KR_USE_SHAPES && (problem = kr_read_line(line, kr_has_hex(&feed->layout), &feed->readings)))
        quote_line(lose(feed, 1, stamp_ns, problem), line);
    else
        deliver(feed, line, stamp_ns, writer);
}

void kr_feed_accept(kr_feed *feed, const kr_message *message, int64_t stamp_ns, kr_writer *writer)
{
    kr_span text = {message->text, message->text + message->length};
    switch (message->kind) {
    case KR_LINE:
        accept_line(feed, text, stamp_ns, writer);
        break;
    case KR_LINE_WITHOUT_START:
        lose(feed, 1, stamp_ns, "the port was opened in the middle of a line");
        break;
    case KR_LINE_WITHOUT_END:
        lose(feed, 1, stamp_ns, "the port went away in the middle of a line");
        break;
    case KR_LINE_TOO_LONG:
        lose(feed, 1, stamp_ns, "no line end in 1024 bytes: check the baud rate, and that the sketch uses println");
        break;
    case KR_PORT_UP:
        forget_values(feed);
        feed->has_read = false;
        feed->heard_ns = stamp_ns;
        enter(feed, KR_FEED_UP, stamp_ns, writer);
        break;
    case KR_PORT_DOWN:
        if (feed->unreported)
            report_losses(feed, stamp_ns, writer);
        feed->down_reason.length = 0;
        append(&feed->down_reason, text);
        enter(feed, KR_FEED_DOWN, stamp_ns, writer);
        break;
    }
}

static int64_t report_deadline(const kr_feed *feed)
{
    return feed->unreported ? kr_later(feed->lost_ns, feed->next_report_ns) : KR_NEVER;
}

int64_t kr_feed_deadline(const kr_feed *feed)
{
    return kr_earlier(report_deadline(feed), feed->state == KR_FEED_UP ? feed->heard_ns + feed->silent_ns : KR_NEVER);
}

void kr_feed_expire(kr_feed *feed, int64_t stamp_ns, kr_writer *writer)
{
    if (report_deadline(feed) <= stamp_ns)
        report_losses(feed, stamp_ns, writer);
    else
        enter(feed, KR_FEED_SILENT, stamp_ns, writer);
}
