/* The advice names the cause that took the time, and is silent about a healthy run. */
#include "app/report/advice.h"
#include "command/catalog.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

typedef struct {
    Index rows;
    double read, write, update[2], wait, message;
    const char *expected; /* NULL for no advice */
} Case;

/* Two ranks compute for 10 seconds, in blocks of 512 rows. */
static void check(Case c)
{
    Usage usages[2];
    for (int rank = 0; rank < 2; rank++)
        usages[rank] =
            (Usage){.stage_seconds = {[STAGE_READ] = c.read, [STAGE_COMPUTE] = 10, [STAGE_WRITE] = c.write},
                    .phase_seconds = {
                        [PHASE_UPDATE] = c.update[rank], [PHASE_WAIT] = c.wait, [PHASE_MESSAGE] = c.message}};
    const Command command = {.operation = operation_named("lu")};
    const Record record = {.command = &command,
                           .outcome = {.rows = c.rows, .columns = c.rows, .block = 512},
                           .usages = usages,
                           .ranks = 2};
    Notes advice = {.count = 0};
    advise(&record, &advice);
    assert_int_equal(advice.count, c.expected != NULL);
    if (c.expected)
        assert_non_null(strstr(advice.lines[0], c.expected));
}

static void each_cause_has_its_advice(void **state)
{
    (void)state;
    check((Case){.rows = 20000, .update = {9, 9}, .read = 1, .write = 1, .wait = 1});
    check((Case){.rows = 100, .update = {9, 1}, .read = 30});
    check((Case){.rows = 20000, .update = {9, 9}, .read = 30, .expected = "reading took 75%"});
    check((Case){.rows = 20000, .update = {9, 9}, .write = 10, .expected = "writing took 50%"});
    check((Case){.rows = 2000, .update = {9, 3}, .expected = MARKED("smaller --block")});
    check((Case){.rows = 20000, .update = {9, 3}, .expected = "slower than others"});
    check((Case){.rows = 20000, .update = {4, 4}, .wait = 6, .expected = "fewer ranks"});
    check((Case){.rows = 20000, .update = {4, 4}, .message = 6, .expected = "messages took 60%"});
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_cause_has_its_advice)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
