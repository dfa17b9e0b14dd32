/* Runs the fuzz target over seeded damage to the files named, and prints a digest of all that was read.
 * It must be the same on every processor. */
#include <inttypes.h>
#include <stdio.h>

#define ROUNDS 10000

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
extern uint64_t last_digest;

static size_t random_below(size_t limit)
{
    static uint64_t state = 1;
    state = state * UINT64_C(6364136223846793005) + 1;
    return (size_t)(state >> 33) % limit;
}

int main(int argc, char **argv)
{
    static const char bytes[] = "0123456789012345678901234567890123456789.,;-e\"/()[ \t\r\n\x80\xc3\xff";
    uint64_t digest = 0;
    LLVMFuzzerInitialize(&argc, &argv);
    for (int name = 1; name < argc; name++) {
        FILE *file = fopen(argv[name], "rb");
        for (int round = 0; file && round < ROUNDS; round++) {
            uint8_t data[1024];
            rewind(file);
            size_t size = fread(data, 1, sizeof data, file);
            for (int change = 0; change < round % 6; change++) {
                size_t at = 1 + random_below(size - 1);
                data[at] = (uint8_t)bytes[random_below(sizeof bytes)];
            }
            LLVMFuzzerTestOneInput(data, size);
            digest = digest * 31 + last_digest;
        }
        if (!file || fclose(file))
            return 1;
    }
    printf("%016" PRIx64 "\n", digest);
    return argc < 2;
}
