/* The stream alone, on as many ranks as it is started on. test_routes.py runs it over every route. */
#include "app/launcher.h"
#include "command/drivers.h"
#include "device/mark.h"
#include "device/workspace.h"
#include "local/entrywise/entries.h"
#include "runtime/stream.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <time.h>

#include <cmocka.h>

enum { LONGEST = 40000 }; /* entries: many times round the slots, with small pieces */

static Fault fault;
static Context cx;
static int rank, ranks;
static View slots[STREAM_DEPTH];
static Index host[LONGEST];

static Index entry_of(Index message, Index at)
{
    return 1000003 * (message + 1) + at;
}

static View slot_of(Index message, Index length)
{
    return view_reshaped(slots[message % STREAM_DEPTH], message % 3, 1, length);
}

static Message post(Index message, Index length, int root)
{
    for (Index at = 0; at < length; at++)
        host[at] = rank == root ? entry_of(message, at) : -1;
    queue_write(cx.bulk, slot_of(message, length), host);
    return stream_post(&cx, cx.bulk, slot_of(message, length), root);
}

static void expect_data(Index message, Index length)
{
    queue_read(cx.bulk, slot_of(message, length), host);
    for (Index at = 0; at < length; at++)
        assert_int_equal(host[at], entry_of(message, at));
}

static void a_message_of_any_length_arrives_from_any_root(void **state)
{
    (void)state;
    const Index lengths[] = {1, 2, 0, 127, 128, 129, 1024, 1025, LONGEST};
    Index message = 0;
    for (int root = 0; root < ranks; root++)
        for (size_t i = 0; i < COUNT_OF(lengths); i++, message++) {
            const Message sent = post(message, lengths[i], root);
            assert_int_equal(stream_read_head(&cx, sent), lengths[i] ? entry_of(message, 0) : 0);
            stream_await(&cx, sent, cx.bulk);
            expect_data(message, lengths[i]);
            stream_reclaim(&cx, sent, cx.bulk);
        }
    assert_int_equal(agree(&cx), STATUS_OK);
}

/* The root's rows and the others' differ in length, and pieces end in the middle of both. They cross the
 * multiples of their stride. */
static void rows_with_gaps_leave_and_arrive_as_they_lie(void **state)
{
    (void)state;
    enum { ENTRIES = 7 * 333, STRIDE = 401, SKIPPED = 5 };
    const Index columns = rank == 0 ? 333 : rank == 1 ? 37 : 259, rows = ENTRIES / columns;
    const View whole = view_reshaped(slots[0], STRIDE - 20, rows, STRIDE);
    for (int root = 0; root < ranks; root++) {
        for (Index at = 0; at < rows * STRIDE; at++)
            host[at] = -1;
        for (Index at = 0; rank == root && at < ENTRIES; at++)
            host[at / columns * STRIDE + SKIPPED + at % columns] = at;
        queue_write(cx.bulk, whole, host);
        const View data = view_columns(whole, range(SKIPPED, SKIPPED + columns));
        stream_reclaim(&cx, stream_post(&cx, cx.bulk, data, root), cx.bulk);
        queue_read(cx.bulk, whole, host);
        for (Index at = 0; at < rows * STRIDE; at++) {
            const Index column = at % STRIDE - SKIPPED;
            assert_int_equal(host[at], column >= 0 && column < columns ? at / STRIDE * columns + column : -1);
        }
    }
}

static Index length_of(Index message)
{
    return 1 + message * message * 37 % 3000;
}

/* The roots go up, down, and stand still, so the ring turns both ways with messages in it. */
static void several_messages_are_in_flight_at_once(void **state)
{
    (void)state;
    enum { COUNT = 90 };
    Message sent[COUNT];
    for (Index next = 0; next < COUNT + STREAM_DEPTH; next++) {
        const Index oldest = next - STREAM_DEPTH;
        if (oldest >= 0) {
            stream_await(&cx, sent[oldest], cx.bulk);
            expect_data(oldest, length_of(oldest));
            stream_reclaim(&cx, sent[oldest], cx.bulk);
        }
        const Index turn = next < 20 ? next : next < 40 ? 40 - next : next / 3;
        if (next < COUNT)
            sent[next] = post(next, length_of(next), (int)(turn % ranks));
        assert_int_equal(context_step(&cx, "test", 0, 1), STATUS_OK);
    }
    assert_int_equal(agree(&cx), STATUS_OK);
}

/* The others join the collective only when they have the message, so its root must send from within it. */
static void a_collective_keeps_messages_moving(void **state)
{
    (void)state;
    for (int root = 0; root < ranks; root++) {
        const Message sent = post(root, LONGEST, root);
        if (rank != root)
            stream_await(&cx, sent, cx.bulk);
        comm_meet(cx.comm);
        expect_data(root, LONGEST);
        stream_reclaim(&cx, sent, cx.bulk);
    }
}

static void a_message_follows_the_work_queued_before_it(void **state)
{
    (void)state;
    const int root = ranks - 1;
    const View data = view_dense(slots[0].buffer, TYPE_FLOAT64, 1, LONGEST);
    for (int fill = 1; fill <= 50; fill++)
        local_fill(cx.fast, data, MASK_ALL, rank == root ? fill : -fill);
    const Message sent = stream_post(&cx, cx.fast, data, root);
    stream_await(&cx, sent, cx.bulk);
    static double values[LONGEST];
    queue_read(cx.bulk, data, values);
    stream_reclaim(&cx, sent, cx.bulk);
    for (Index at = 0; at < LONGEST; at++)
        assert_true(values[at] == 50);
}

static void an_earlier_gate_does_not_cancel_a_later_one(void **state)
{
    (void)state;
    enum { FILLS = 50 };
    const View data = view_dense(slots[0].buffer, TYPE_FLOAT64, 1, LONGEST);
    Mark earlier = {0};
    queue_finish(cx.link);
    for (int fill = 1; fill <= 2 * FILLS; fill++) {
        local_fill(cx.bulk, data, MASK_ALL, fill);
        if (fill == FILLS)
            earlier = queue_mark(cx.bulk);
    }
    queue_after(cx.link, cx.bulk);
    queue_after_mark(cx.link, earlier);
    static double values[LONGEST];
    queue_read(cx.link, data, values);
    mark_release(&earlier);
    for (Index at = 0; at < LONGEST; at++)
        assert_true(values[at] == 2 * FILLS);
}

static void a_faulted_root_sends_zeros(void **state)
{
    (void)state;
    const int root = ranks / 2;
    stream_reclaim(&cx, post(0, LONGEST, root), cx.bulk);
    if (rank == root)
        fault_set(&fault, STATUS_RESOURCE, "the root's fault");
    const Message sent = post(0, LONGEST, root);
    assert_int_equal(stream_read_head(&cx, sent), 0);
    stream_reclaim(&cx, sent, cx.bulk);
    queue_read(cx.bulk, slot_of(0, LONGEST), host);
    for (Index at = 0; at < LONGEST; at++)
        assert_int_equal(host[at], 0);
    fault_set(&fault, STATUS_NO_RESULT, "a failure caused by those zeros");
    assert_int_equal(agree(&cx), STATUS_RESOURCE);
    assert_string_equal(fault.message, "the root's fault");
    fault_clear(&fault);
}

static void a_faulted_rank_passes_messages_on(void **state)
{
    (void)state;
    for (int victim = 1; victim < ranks; victim++) {
        if (rank == victim)
            fault_set(&fault, STATUS_RESOURCE, "a receiver's fault");
        const Message sent = post(victim, LONGEST, 0);
        assert_int_equal(stream_read_head(&cx, sent), entry_of(victim, 0));
        stream_reclaim(&cx, sent, cx.bulk);
        if (rank != victim)
            expect_data(victim, LONGEST);
        assert_int_equal(agree(&cx), STATUS_RESOURCE);
        fault_clear(&fault);
    }
}

static void a_stop_on_one_rank_ends_the_same_step_on_all(void **state)
{
    (void)state;
    enum { STOP_STEP = 5 };
    for (int victim = 0; victim < ranks; victim++) {
        volatile sig_atomic_t stop = 0;
        cx.stop = &stop;
        Message sent[2] = {{0}, {0}};
        Status status = STATUS_OK;
        Index step = 0;
        for (; status == STATUS_OK && step < 100; step++) {
            stream_reclaim(&cx, sent[step % 2], cx.bulk);
            sent[step % 2] = post(step, 3000, (int)(step % ranks));
            stop = rank == victim && step >= STOP_STEP ? SIGTERM : 0;
            status = context_step(&cx, "test", 0, 1);
        }
        stream_reclaim(&cx, sent[0], cx.bulk);
        stream_reclaim(&cx, sent[1], cx.bulk);
        cx.stop = NULL;
        assert_int_equal(status, STATUS_INTERRUPTED);
        assert_in_range(step, STOP_STEP + 1, STOP_STEP + 3);
        double latest = (double)step;
        comm_reduce_all(cx.comm, &latest, 1, REDUCE_MAX);
        assert_int_equal(step, (Index)latest);
        fault_clear(&fault);
    }
}

static void slow_steps_do_not_lag(void **state)
{
    (void)state;
    assert_int_equal(context_step(&cx, "test", 0, 1), STATUS_OK);
    assert_int_equal(agree(&cx), STATUS_OK);
    for (int step = 0; step < 3 && ranks > 1; step++) {
        if (rank == 0 && step == 0)
            nanosleep(&(struct timespec){.tv_nsec = 600000000}, NULL);
        assert_int_equal(context_step(&cx, "test", 0, 1), STATUS_OK);
    }
    if (rank == ranks - 1)
        fault_set(&fault, STATUS_INPUT, "a fault after a slow step was heard of");
    assert_int_equal(context_step(&cx, "test", 0, 1), STATUS_INPUT);
    fault_clear(&fault);
}

static void the_last_step_agrees_at_once(void **state)
{
    (void)state;
    if (rank == ranks - 1)
        fault_set(&fault, STATUS_INPUT, "a late fault");
    assert_int_equal(context_step(&cx, "test", 1, 1), STATUS_INPUT);
    fault_clear(&fault);
}

int main(void)
{
    static Profile profile;
    static Notes warnings;
    cx = (Context){.fault = &fault,
                   .profile = &profile,
                   .warnings = &warnings,
                   .before_drivers = drivers_set_environment};
    cx.comm = launcher_join(false, &fault, &profile);
    if (!cx.comm ||
        context_attach(&cx, (DeviceChoice){getenv("ECHELON_TEST_DEVICE"), FAMILY_AUTO}) != STATUS_OK) {
        print_error("%s\n", fault.message);
        return 1;
    }
    rank = comm_rank(cx.comm);
    ranks = comm_size(cx.comm);
    Workspace work = workspace_on(cx.device);
    for (int i = 0; i < STREAM_DEPTH; i++)
        slots[i] = workspace_take(&work, TYPE_INDEX, 1, LONGEST + 2);

    const struct CMUnitTest tests[] = {cmocka_unit_test(a_message_of_any_length_arrives_from_any_root),
                                       cmocka_unit_test(rows_with_gaps_leave_and_arrive_as_they_lie),
                                       cmocka_unit_test(several_messages_are_in_flight_at_once),
                                       cmocka_unit_test(a_collective_keeps_messages_moving),
                                       cmocka_unit_test(a_message_follows_the_work_queued_before_it),
                                       cmocka_unit_test(an_earlier_gate_does_not_cancel_a_later_one),
                                       cmocka_unit_test(a_faulted_root_sends_zeros),
                                       cmocka_unit_test(a_faulted_rank_passes_messages_on),
                                       cmocka_unit_test(a_stop_on_one_rank_ends_the_same_step_on_all),
                                       cmocka_unit_test(slow_steps_do_not_lag),
                                       cmocka_unit_test(the_last_step_agrees_at_once)};
    if (ranks > 1)
        setenv("CMOCKA_TEST_ABORT", "1", 1); /* the other ranks would wait for a failed one for ever */
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    workspace_release(&work);
    context_detach(&cx);
    launcher_leave(cx.comm);
    return failures;
}
