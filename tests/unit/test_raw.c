#include "file/raw.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include <cmocka.h>

enum {
    ORDER = 3000,
    ROW_BYTES = ORDER * 8,
    ROWS = 400,
    OFFSET = 1234,
    BYTES = ROWS * ROW_BYTES,
    UNWRITTEN = 0x55
};

/* The file is filled first, so that it shows which bytes were left out. */
static void only_long_runs_of_zeros_are_left_out(void **state)
{
    (void)state;
    static char data[BYTES], found[BYTES];
    Index zeros = 0;
    for (Index row = 0; row < ROWS; row++) {
        const Index run = row * ROW_BYTES / ROWS;
        memset(data + row * ROW_BYTES + run, 1, (size_t)(ROW_BYTES - run));
        zeros += run;
    }
    for (int threads = 1; threads <= 4; threads += 3) {
        FILE *file = tmpfile();
        assert_non_null(file);
        memset(found, UNWRITTEN, BYTES);
        assert_int_equal(raw_write(fileno(file), OFFSET, found, BYTES, 1), 0);
        assert_int_equal(raw_write_nonzero(fileno(file), OFFSET, data, BYTES, threads), 0);
        assert_int_equal(raw_read(fileno(file), OFFSET, found, BYTES, 1), 0);
        Index skipped = 0, wrong = 0;
        for (Index at = 0; at < BYTES; at++) {
            skipped += found[at] == UNWRITTEN;
            wrong += data[at] != (found[at] == UNWRITTEN ? 0 : found[at]);
        }
        assert_int_equal(wrong, 0);
        assert_in_range(skipped, zeros / 5, zeros);
        fclose(file);
    }
}

static void too_large_a_reservation_takes_nothing(void **state)
{
    (void)state;
    FILE *file = tmpfile();
    assert_non_null(file);
    struct statvfs disk;
    struct stat after;
    assert_int_equal(fstatvfs(fileno(file), &disk), 0);
    raw_reserve(fileno(file), 2 * (Index)disk.f_blocks * (Index)disk.f_frsize);
    assert_int_equal(fstat(fileno(file), &after), 0);
    assert_in_range(after.st_blocks, 0, 2048);
    fclose(file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(only_long_runs_of_zeros_are_left_out),
                                       cmocka_unit_test(too_large_a_reservation_takes_nothing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
