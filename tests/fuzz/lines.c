/* libFuzzer's target for the line readers. The first two bytes choose the format and the chunk size.
 *
 * Beyond what the sanitizers see, it holds the parser to record.h, and to giving the same records and
 * faults whether the input comes whole, in chunks, or from a file through the thread. */
#define _GNU_SOURCE
#undef NDEBUG
#include <assert.h>
#include <sanitizer/asan_interface.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "ahead.h"

static const struct {
    const char *name, *kinds;
    uint64_t nullable;
} types[] = {
    {"key_a", NULL, 0},
    {"Tick", "", 0},
    {"Temperature", "sf", 0},
    {"Mixed", "bifs", 15},
    {"plant.line.Path", "oio", 4},
    {"W", "ssssssssssssssssssssssssssssssssoooooooooooooooooooooooooooooooo", UINT64_MAX},
};
#define TYPES (sizeof types / sizeof *types)
static kr_shape shapes[TYPES];
static kr_names names;
uint64_t last_digest; /* for lines_sweep.c */

typedef struct {
    kr_parser parser;
    kr_block *block;
    int64_t last_ns;
    uint64_t digest, digest_to_fault;
    bool faulted;
} run;

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    static const char letters[] = "-bifso";
    (void)argc, (void)argv;
    assert(kr_names_init(&names, TYPES));
    for (uint32_t type = 0; type < TYPES; type++) {
        const char *name = types[type].name, *kinds = types[type].kinds;
        kr_shape *shape = &shapes[type];
        *shape = (kr_shape){.type = type, .is_input = !kinds, .nullable = types[type].nullable};
        for (; kinds && *kinds; kinds++)
            shape->kinds[shape->field_count++] = (uint8_t)(strchr(letters, *kinds) - letters);
        assert(kr_names_add(&names, (kr_span){name, name + strlen(name)}, !types[type].kinds, shape));
    }
    return 0;
}

static void mix(run *run, uint64_t number)
{
    run->digest = (run->digest ^ number) * UINT64_C(0x100000001b3) + 1;
}

static void mix_text(run *run, kr_span text)
{
    mix(run, kr_length(text));
    for (; text.start < text.end; text.start++)
        mix(run, (uint8_t)*text.start);
}

static void mix_value(run *run, const kr_value *value)
{
    mix(run, value->kind);
    if (value->kind == KR_TEXT) {
        kr_span text = {value->text, value->text + value->length};
        assert(kr_is_utf8(text));
        mix_text(run, text);
    } else if (value->kind != KR_OBJECT) {
        assert(value->kind != KR_BOOLEAN || value->integer == 0 || value->integer == 1);
        mix(run, (uint64_t)value->integer);
    }
}

static void examine(run *run, const kr_block *block)
{
    const kr_object *object = block->objects;
    for (size_t at = 0; at < block->record_count; at++) {
        const kr_record *record = &block->records[at];
        assert(record->stamp_ns >= run->last_ns && record->stamp_ns <= KR_MAX_TIME_NS &&
               record->type < TYPES);
        mix(run, (uint64_t)(run->last_ns = record->stamp_ns));
        mix(run, record->type * 8 + record->form);
        if (record->channel)
            mix_value(run, record->channel);
        const kr_shape *shape = &shapes[record->type];
        assert(record->form >= KR_TIME || shape->is_input == (record->form != KR_EVENT));
        for (int field = 0; record->form == KR_EVENT && field < shape->field_count; field++) {
            const kr_value *value = &record->values[field];
            assert(value->kind == shape->kinds[field] ||
                   (value->kind == KR_NULL && shape->nullable >> field & 1));
            mix_value(run, value);
            if (value->kind == KR_OBJECT) {
                assert(object->value == value && object->record == at && kr_is_utf8(object->spot.cell));
                mix_text(run, object++->spot.cell);
            }
        }
    }
    assert(object == block->objects + block->object_count);
    if (block->fault) {
        const kr_spot *spot = &block->fault_spot;
        assert(spot->line >= block->text && spot->line < block->text + block->size);
        assert(spot->field < 0 || spot->field < shapes[spot->type].field_count);
        mix(run, spot->line_number);
        mix_text(run, spot->cell);
        mix_text(run, (kr_span){block->fault, block->fault + strlen(block->fault)});
    }
    if (!run->faulted)
        run->digest_to_fault = run->digest;
    run->faulted |= block->fault != NULL;
}

static run start(uint8_t choice)
{
    static kr_block *block; /* kept between runs, since under ASan a new one costs more than a run */
    if (block && block->capacity > 8192) {
        kr_block_free(block);
        block = NULL;
    }
    assert(block || (block = kr_block_new()));
    block->parsed = block->complete = block->size = 0;
    run run = {.parser.names = names, .block = block};
    kr_parser_init(&run.parser, "\0,;\t"[choice % 4], 1, 0, choice & 4 ? KR_SECOND_NS : INT64_MAX);
    run.parser.recorded = choice % 4 == 1 && !(choice & 4);
    return run;
}

static void push(run *run, const char *bytes, size_t size)
{
    assert(kr_block_append(run->block, bytes, size));
    do {
        kr_block *block = run->block;
        size_t spare = block->capacity - block->size;
        ASAN_POISON_MEMORY_REGION(block->text + block->size + KR_PADDING, spare);
        ASAN_POISON_MEMORY_REGION(block->scratch + block->size + KR_PADDING, spare);
        kr_parse(&run->parser, block);
        ASAN_UNPOISON_MEMORY_REGION(block->text + block->size + KR_PADDING, spare);
        ASAN_UNPOISON_MEMORY_REGION(block->scratch + block->size + KR_PADDING, spare);
        examine(run, run->block);
    } while (run->block->parsed < run->block->complete);
}

static run finish(run run)
{
    push(&run, "\n", 1);
    return run;
}

static run in_chunks(uint8_t choice, const char *bytes, size_t size, size_t chunk)
{
    run run = start(choice);
    for (size_t at = 0; at < size; at += chunk)
        push(&run, bytes + at, size - at < chunk ? size - at : chunk);
    return finish(run);
}

static run from_file(uint8_t choice, const char *bytes, size_t size)
{
    run run = start(choice);
    int file = memfd_create("lines", 0);
    assert(file >= 0 && pwrite(file, bytes, size, 0) == (ssize_t)size);
    kr_ahead *ahead = kr_ahead_start(&run.parser, run.block, file);
    assert(ahead);
    for (const kr_block *block; (block = kr_ahead_next(ahead));)
        examine(&run, block);
    assert(!kr_ahead_stop(ahead));
    close(file);
    return finish(run);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 3)
        return 0;
    const char *bytes = (const char *)data + 2;
    size -= 2;
    run whole = in_chunks(data[0], bytes, size, size);
    assert(in_chunks(data[0], bytes, size, (size_t)data[1] + 1).digest == whole.digest);
    last_digest = whole.digest;
    mix_text(&whole, (kr_span){bytes - 2, bytes + size});
    /* Seldom, since these are slow: the input many times over fills whole batches and the thread's blocks. */
    if (whole.digest % 1021 == 1) {
        size_t long_size = size * (1 + 200000 / size);
        char *repeated = malloc(long_size);
        for (size_t at = 0; at < long_size; at += size)
            memcpy(repeated + at, bytes, size);
        assert(from_file(data[0], repeated, long_size).digest_to_fault ==
               in_chunks(data[0], repeated, long_size, long_size).digest_to_fault);
        free(repeated);
    }
    return 0;
}
