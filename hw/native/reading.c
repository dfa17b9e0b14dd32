#include "reading.h"

/* Floats reach 1.8e308. No sensor means anything beyond this, in either direction. */
#define MAX_MAGNITUDE 300

/* A list, not any letters: noise that turns `1023` into `10z` must not read as 10. */
static const char UNITS[] =
    "c f k degc degf deg degree degrees celsius fahrenheit kelvin rad rh percent pct "
    "mm cm m km in inch inches ft feet meter meters metre metres mph kph kmh km/h m/s cm/s m/s2 m/s^2 rad/s "
    "deg/s dps rpm ns us ms s sec secs seconds min mins minutes h hours hz khz mhz bpm "
    "mv v volt volts ua ma a amps mw w kw wh kwh mah ohm ohms kohm ut mt gauss "
    "pa hpa kpa mbar mb bar psi atm mmhg inhg mg g kg grams lb lbs oz n ml l l/min l/h "
    "lx lux db dba dbm ppm ppb ug/m3 mg/m3 ntu bytes kb steps ";

bool kr_is_unit(kr_span word)
{
    static const char *const signs[] = {"%", "*", "\xC2\xB0", "\xC2\xBA", "\xC2\xB5", "\xCE\xBC", "\xCE\xA9",
                                        "k\xCE\xA9", "\xE2\x84"}; /* degree twice, micro twice, ohm, letterlike */
    if (kr_length(word) == 0 || kr_is_digit(*word.start))
        return false;
    for (size_t index = 0; index < sizeof signs / sizeof *signs; index++) {
        size_t length = strlen(signs[index]);
        if (kr_length(word) >= length && memcmp(word.start, signs[index], length) == 0)
            return kr_length(word) == length || !kr_is_digit(word.start[length]);
    }
    return kr_is_one_of(word, UNITS);
}

static const char *skip_digits(const char *at, const char *end)
{
    while (at < end && kr_is_digit(*at))
        at++;
    return at;
}

static const char *skip_sign(kr_span text)
{
    return text.start + (text.start < text.end && (*text.start == '-' || *text.start == '+'));
}

typedef struct {
    kr_span whole, fraction, exponent; /* the exponent with its `e`; its end is the end of the number */
    bool is_negative;
} decimal;

static decimal split_decimal(kr_span text)
{
    const char *at = skip_sign(text);
    decimal parts = {.is_negative = at > text.start && *text.start == '-'};
    parts.whole = (kr_span){at, skip_digits(at, text.end)};
    at = parts.whole.end + (parts.whole.end < text.end && *parts.whole.end == '.');
    parts.fraction = (kr_span){at, skip_digits(at, text.end)};
    at = parts.fraction.end;
    parts.exponent = (kr_span){at, at};
    if (at < text.end && kr_lower(*at) == 'e') {
        const char *digits = skip_sign((kr_span){at + 1, text.end});
        if (skip_digits(digits, text.end) > digits)
            parts.exponent.end = skip_digits(digits, text.end);
    }
    return parts;
}

static bool is_in_range(const decimal *parts)
{
    size_t magnitude = 0;
    for (const char *at = parts->exponent.start; at < parts->exponent.end && magnitude <= MAX_MAGNITUDE; at++)
        if (kr_is_digit(*at))
            magnitude = magnitude * 10 + (size_t)(*at - '0');
    return magnitude + kr_length(parts->whole) <= MAX_MAGNITUDE;
}

static bool read_digits(kr_span digits, int base, bool is_negative, int64_t *value)
{
    uint64_t size = 0, limit = (uint64_t)INT64_MAX + is_negative;
    for (const char *at = digits.start; at < digits.end; at++) {
        int digit = kr_hex_digit(*at);
        if (digit < 0 || __builtin_mul_overflow(size, (uint64_t)base, &size) || size > limit - (uint64_t)digit)
            return false;
        size += (uint64_t)digit;
    }
    *value = (int64_t)(is_negative ? -size : size);
    return true;
}

static bool has_hex_prefix(kr_span text)
{
    return kr_length(text) > 2 && text.start[0] == '0' && kr_lower(text.start[1]) == 'x';
}

static bool read_hex(kr_span text, int64_t *value)
{
    return read_digits((kr_span){text.start + (has_hex_prefix(text) ? 2 : 0), text.end}, 16, false, value);
}

static bool ends_well(const char *number_end, kr_span text)
{
    return number_end == text.end || kr_is_unit(kr_trim((kr_span){number_end, text.end}));
}

static bool is_unknown(kr_span text)
{
    kr_span word = {skip_sign(text), text.end};
    if (kr_is_one_of(word, "none null infinity "))
        return true;
    return kr_length(word) >= 3 && kr_is_one_of((kr_span){word.start, word.start + 3}, "nan inf ovf ") &&
           ends_well(word.start + 3, text);
}

kr_reading kr_reading_of(kr_span label, kr_span text)
{
    kr_reading reading = {.label = label, .text = text, .number = text, .kind = KR_READ_TEXT};
    decimal parts = split_decimal(text);
    kr_span number = {text.start, parts.exponent.end};
    if (kr_length(text) == 0) {
        reading.kind = KR_READ_NOTHING;
    } else if (has_hex_prefix(text)) {
        reading = kr_reading_as_bare_hex(reading);
    } else if (kr_length(parts.whole) + kr_length(parts.fraction) == 0) {
        reading.kind = is_unknown(text) ? KR_READ_UNKNOWN : KR_READ_TEXT;
    } else if (kr_length(number) <= KR_MAX_NUMBER_BYTES && ends_well(number.end, text)) {
        reading.kind = is_in_range(&parts) ? KR_READ_DECIMAL : KR_READ_UNKNOWN;
        reading.number = number;
    }
    return reading;
}

kr_reading kr_reading_as_bare_hex(kr_reading reading)
{
    int64_t value;
    if (reading.kind == KR_READ_NOTHING)
        return reading;
    if (read_hex(reading.text, &value))
        reading.kind = KR_READ_HEX;
    else if (reading.kind != KR_READ_UNKNOWN)
        reading.kind = KR_READ_TEXT;
    reading.number = reading.text;
    return reading;
}

bool kr_readings_add(kr_readings *readings, kr_reading reading)
{
    if (readings->count == KR_MAX_READINGS)
        return false;
    readings->items[readings->count++] = reading;
    return true;
}

static bool as_integer(const kr_reading *reading, int64_t *value)
{
    if (reading->kind != KR_READ_DECIMAL)
        return reading->kind == KR_READ_HEX && read_hex(reading->number, value);
    /* Arduino prints a whole float as 21.00. */
    decimal parts = split_decimal(reading->number);
    for (const char *at = parts.fraction.start; at < parts.fraction.end; at++)
        if (*at != '0')
            return false;
    return kr_length(parts.exponent) == 0 && read_digits(parts.whole, 10, parts.is_negative, value);
}

/* The digits are passed on as printed, so they are rounded once, by whoever reads the timeline. */
static void write_decimal(kr_writer *writer, kr_span number)
{
    decimal parts = split_decimal(number);
    while (parts.whole.start < parts.whole.end && *parts.whole.start == '0')
        parts.whole.start++;
    if (parts.is_negative)
        kr_write(writer, "-");
    kr_write_span(writer, kr_length(parts.whole) ? parts.whole : kr_span_of("0"));
    if (kr_length(parts.fraction))
        kr_write_span(writer, (kr_span){parts.fraction.start - 1, parts.fraction.end});
    kr_write_span(writer, parts.exponent);
}

static bool write_boolean(kr_writer *writer, kr_span word)
{
    bool is_true = kr_is_one_of(word, "1 true on high yes ");
    if (!is_true && !kr_is_one_of(word, "0 false off low no "))
        return false;
    kr_write(writer, is_true ? "true" : "false");
    return true;
}

bool kr_write_reading(kr_writer *writer, const kr_reading *reading, kr_field_type type)
{
    int64_t value;
    if (type == KR_AS_STRING) {
        if (reading->kind != KR_READ_NOTHING || reading->was_quoted)
            kr_write_text_cell(writer, reading->text);
        return true;
    }
    if (reading->kind == KR_READ_NOTHING || reading->kind == KR_READ_UNKNOWN)
        return true;
    if (type == KR_AS_BOOLEAN)
        return write_boolean(writer, reading->text);
    if (type == KR_AS_FLOAT && reading->kind == KR_READ_DECIMAL)
        write_decimal(writer, reading->number);
    else if (as_integer(reading, &value))
        kr_write_integer(writer, value);
    else
        return false;
    return true;
}
