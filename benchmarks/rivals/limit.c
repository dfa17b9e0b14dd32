/* The limit: C for one rule and one file layout, with no checks.  limit two_key|sensors FILE */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SECOND INT64_C(1000000000)
#define MAX_SENSORS 10000
#define MAX_WAITING 256

static long matches;

/* The digits up to `end`, with any point left out. */
static int64_t digits(const char **at, char end)
{
    int64_t number = 0;
    for (char c; (c = *(*at)++) != end;)
        if (c != '.')
            number = number * 10 + (c - '0');
    return number;
}

static const char *two_key(const char *at)
{
    static int64_t latest[3] = {-SECOND, -SECOND, -SECOND};
    int64_t now = digits(&at, ',');
    int is_fire = *at == 'f';
    latest[is_fire ? 2 : at[4] - 'a'] = now;
    if ((now - latest[0] < SECOND) & (now - latest[1] < SECOND) & (now - latest[2] < SECOND)) {
        matches++;
        latest[0] = latest[1] = latest[2] = -SECOND;
    }
    return at + 6 - is_fire;
}

static const char *sensors(const char *at)
{
    static double normal[MAX_SENSORS][2];
    static int64_t waiting[MAX_SENSORS][MAX_WAITING];
    static int waiting_count[MAX_SENSORS];
    int64_t now = digits(&at, ',');
    if (*at == 'A') {
        at += sizeof "AddSensor,";
        double *targets = normal[digits(&at, ',')];
        targets[0] = (double)digits(&at, ',');
        targets[1] = (double)digits(&at, '\n');
        return at;
    }
    int is_pressure = at[9] == 'P';
    at += is_pressure ? sizeof "Factory1/Pressure," : sizeof "Factory1/Temperature,";
    int64_t sensor = digits(&at, ',');
    double value = (double)digits(&at, '\n') / 100, target = normal[sensor][is_pressure];
    if (value < target * (is_pressure ? 1.05 : 1.02))
        return at;
    matches += value >= target * 1.10;
    if (!is_pressure)
        waiting[sensor][waiting_count[sensor]++ % MAX_WAITING] = now;
    while (is_pressure && waiting_count[sensor])
        matches += now - waiting[sensor][--waiting_count[sensor] % MAX_WAITING] < 3 * SECOND;
    return at;
}

int main(int count, char **arguments)
{
    static char buffer[1 << 16];
    FILE *file = count == 3 ? fopen(arguments[2], "rb") : NULL;
    if (!file)
        return EXIT_FAILURE;
    int keys = strcmp(arguments[1], "two_key") == 0;
    for (size_t kept = 0, got; (got = fread(buffer + kept, 1, sizeof buffer - kept, file));) {
        const char *at = buffer, *end = buffer + kept + got, *whole = end;
        while (whole[-1] != '\n')
            whole--;
        while (at < whole)
            at = keys ? two_key(at) : sensors(at);
        kept = (size_t)(end - whole);
        memmove(buffer, whole, kept);
    }
    printf("%ld\n", matches);
}
