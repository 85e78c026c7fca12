#include "base/facts.h"
#include "base/layout.h"
#include "base/profile.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static void layout_agrees_with_distributing_rows_by_hand(void **state)
{
    for (Index block = 1; block <= 7; block++)
        for (Index ranks = 1; ranks <= 5; ranks++) {
            Index held[5] = {0}, owner = 0, left_in_block = block;
            for (Index row = 0; row < 100; row++) {
                const Layout layout = {block, ranks, owner};
                for (Index rank = 0; rank < ranks; rank++) {
                    assert_int_equal(layout_rows_before(layout_of_rank(layout, rank), row), held[rank]);
                    assert_int_equal(layout_owns(layout_of_rank(layout, rank), row), rank == owner);
                }
                assert_int_equal(layout_global_row(layout, held[owner]++), row);
                if (--left_in_block == 0) {
                    left_in_block = block;
                    owner = (owner + 1) % ranks;
                }
            }
        }
}

static void layout_counts_past_32_bits(void **state)
{
    const Layout layout = {512, 4, 3};
    const Index row = ((Index)1 << 40) + layout.rank * layout.block + 7;
    assert_int_equal(layout_owner(layout, row), 3);
    assert_int_equal(layout_rows_before(layout, row), ((Index)1 << 38) + 7);
    assert_int_equal(layout_global_row(layout, ((Index)1 << 38) + 7), row);
}

static void ranges_are_never_negative(void **state)
{
    assert_int_equal(range_size(range(5, 2)), 0);
    assert_int_equal(range_size(range_intersection(range(0, 3), range(7, 9))), 0);
    assert_int_equal(range_size(range_intersection(range(0, 8), range(5, 20))), 3);
    assert_int_equal(range_size(layout_local_range((Layout){4, 3, 2}, range(0, 8))), 0);
}

static void the_first_fault_is_kept(void **state)
{
    Fault fault = {0};
    assert_int_equal(fault_set(&fault, STATUS_INPUT, "row %d", 3), STATUS_INPUT);
    assert_int_equal(fault_set(&fault, STATUS_RESOURCE, "later"), STATUS_INPUT);
    assert_string_equal(fault.message, "row 3");
    fault_clear(&fault);
    assert_false(faulted(&fault));
    fault_set(&fault, STATUS_USAGE, "%*s", 2 * MESSAGE_SIZE, "too long");
    assert_int_equal(strlen(fault.message), MESSAGE_SIZE - 1);
}

static void only_the_chosen_call_fails(void **state)
{
    Fault fault = {.injected_site = SITE_ALLOCATION, .injected_countdown = 3};
    for (int call = 1; call <= 5; call++) {
        assert_false(fault_is_due(&fault, SITE_DEVICE));
        void *memory = allocate(&fault, 0, 8);
        const bool failed = memory == NULL;
        free(memory);
        assert_int_equal(failed, call == 3);
        assert_int_equal(fault.status, call < 3 ? STATUS_OK : STATUS_RESOURCE);
    }
}

static void scalars_round_to_their_type(void **state)
{
    const Scalar expected[] = {0.1F, 0.1, 0.1F - 0.3F * I, 0.1 - 0.3 * I};
    for (ScalarType type = TYPE_FLOAT32; type <= TYPE_COMPLEX128; type++) {
        void *array = test_calloc(3, type_size(type));
        scalar_put(type, array, 1, 0.1 - 0.3 * I);
        assert_true(scalar_get(type, array, 1) == expected[type]);
        assert_true(scalar_get(type, array, 0) == 0 && scalar_get(type, array, 2) == 0);
        test_free(array);
    }
}

static void the_common_type_holds_both(void **state)
{
    assert_int_equal(type_common(TYPE_FLOAT64, TYPE_COMPLEX64), TYPE_COMPLEX128);
    assert_int_equal(type_common(TYPE_FLOAT32, TYPE_COMPLEX64), TYPE_COMPLEX64);
    assert_int_equal(type_common(TYPE_FLOAT32, TYPE_FLOAT64), TYPE_FLOAT64);
    assert_true(type_epsilon(TYPE_COMPLEX64) == 0x1p-24 && type_epsilon(TYPE_FLOAT64) == 0x1p-53);
}

static void a_fact_replaces_its_namesake(void **state)
{
    Facts facts = {0};
    facts_set_real(&facts, "shift", 0);
    facts_set_integer(&facts, "rank", 2);
    facts_set_real(&facts, "shift", 0.5);
    assert_int_equal(facts.count, 2);
    assert_true(facts.items[0].real[0] == 0.5);
}

static void notes_drop_repeats_and_overflow(void **state)
{
    Notes notes = {0};
    for (int line = 0; line < 4 * NOTE_LIMIT; line++)
        notes_add(&notes, "line %d", line / 2);
    assert_int_equal(notes.count, NOTE_LIMIT);
    assert_string_equal(notes.lines[1], "line 1");
}

static void stages_add_up_and_phases_count_only_the_computation(void **state)
{
    Profile profile = {.tracing = true};
    const double began = clock_seconds() - 1;
    profile_restart(&profile, began);
    assert_int_equal(profile_enter(&profile, STAGE_COMPUTE), STAGE_STARTUP);
    for (int span = 0; span < 3000; span++)
        profile_record(
            &profile,
            (Span){.phase = PHASE_UPDATE, .stage = span % 2 ? STAGE_COMPUTE : STAGE_VERIFY, .end = 2});
    assert_int_equal(profile_enter(&profile, STAGE_WRITE), STAGE_COMPUTE);

    const double total = profile.stage_seconds[STAGE_STARTUP] + profile.stage_seconds[STAGE_COMPUTE];
    const double error = total - (profile.stage_began - began);
    assert_true(total >= 1 && error * error < 1e-18);
    assert_true(profile.phase_seconds[PHASE_UPDATE] == 3000);
    assert_int_equal(profile.span_count, 3002);
    profile_destroy(&profile);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(layout_agrees_with_distributing_rows_by_hand),
        cmocka_unit_test(layout_counts_past_32_bits),
        cmocka_unit_test(ranges_are_never_negative),
        cmocka_unit_test(the_first_fault_is_kept),
        cmocka_unit_test(only_the_chosen_call_fails),
        cmocka_unit_test(scalars_round_to_their_type),
        cmocka_unit_test(the_common_type_holds_both),
        cmocka_unit_test(a_fact_replaces_its_namesake),
        cmocka_unit_test(notes_drop_repeats_and_overflow),
        cmocka_unit_test(stages_add_up_and_phases_count_only_the_computation),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
