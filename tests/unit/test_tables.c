/* Seeded round trips of labelled tables, named columns, triplets and flat lists, and the matching of labels.
 */
#include "read_bytes.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

enum { ROUNDS = 600, SIDE_LIMIT = 7, LABEL_SIZE = 32 };

static unsigned short seed[3] = {4, 5, 6};

static int below(int limit)
{
    return (int)(nrand48(seed) % limit);
}

#define ONE_OF(...) ((const char *[]){__VA_ARGS__}[below(COUNT_OF(((const char *[]){__VA_ARGS__})))])

typedef struct {
    int side;
    double values[SIDE_LIMIT][SIDE_LIMIT];
    const char *separator, *end;
    char *bytes;
    size_t size;
    FILE *stream;
} Case;

static void case_begin(Case *c)
{
    *c = (Case){.side = 3 + below(SIDE_LIMIT - 2),
                .separator = ONE_OF(",", ";", "\t"),
                .end = ONE_OF("\n", "\r\n", "\n\n")};
    for (int i = 0; i < c->side; i++)
        for (int j = 0; j < c->side; j++)
            c->values[i][j] = (2 * below(200) - 199) / 4.0;
    c->stream = open_memstream(&c->bytes, &c->size);
}

static const Read *case_end(Case *c, const char *part, TextOptions text)
{
    static Read read;
    fclose(c->stream);
    if (read_bytes(c->bytes, c->size, part, (ReadOptions){.text = text}, 1 + below(20), &read) != STATUS_OK)
        fail_msg("%s\n%s", read.fault.message, c->bytes);
    bool is_same = read.shape.rows == c->side && read.shape.columns == c->side;
    for (int k = 0; k < c->side * c->side; k++)
        is_same &= read.values[k] == c->values[k / c->side][k % c->side];
    if (!is_same)
        fail_msg("misread:\n%s", c->bytes);
    free(c->bytes);
    return &read;
}

typedef enum { WORDS, NUMBERS, CODES_AMONG_NUMBERS, INTERVALS, STYLE_COUNT } Style;

static const char *spell(Style style, int i, char label[LABEL_SIZE])
{
    if (style == INTERVALS)
        snprintf(label, LABEL_SIZE, "%d - %d", 5 * i, 5 * i + 5);
    else
        snprintf(label, LABEL_SIZE, "%s%d%s", style == WORDS ? "sector " : "", 700 - 13 * i,
                 style == CODES_AMONG_NUMBERS && i % 3 == 1 ? "CA" : "");
    return label;
}

static void write_labelled(Case *c, Style style, const char *corner, const char *quote, bool has_remarks,
                           int mistyped)
{
    char label[LABEL_SIZE];
    for (int i = -1; i < c->side; i++) {
        fprintf(c->stream, "%s%s%s", quote, i < 0 ? corner : spell(style, i, label), quote);
        for (int j = 0; j < c->side; j++)
            if (i < 0)
                fprintf(c->stream, "%s%s%s%s", c->separator, quote, spell(style, j, label), quote);
            else if (i * c->side + j == mistyped)
                fprintf(c->stream, "%s%s", c->separator, ONE_OF("n.d.", "2x", "NA", "", "1.5.5", "<5"));
            else
                fprintf(c->stream, "%s%g", c->separator, c->values[i][j]);
        fprintf(c->stream, "%s%s%s", has_remarks ? c->separator : "", has_remarks ? "as given" : "", c->end);
    }
}

static void labels_of_any_style_read_back(void **state)
{
    for (int round = 0; round < ROUNDS; round++) {
        Case c;
        case_begin(&c);
        const Style style = (Style)below(STYLE_COUNT);
        const Stated one = {below(2), 1}, none = {0};
        const bool has_title = below(2);
        fprintf(c.stream, "%s%s", has_title ? "Flows of goods" : "", c.end);
        write_labelled(&c, style, style == NUMBERS && !one.is_stated ? "" : ONE_OF("", "id"),
                       ONE_OF("", "\""), below(2), -1);
        const TextOptions stated = {.header_rows = {true, 1 + has_title}, .label_columns = one};
        const Read *read = case_end(&c, NULL, one.is_stated ? stated : (TextOptions){.header_rows = none});
        char last[LABEL_SIZE];
        assert_string_equal(read->last_row_label, spell(style, c.side - 1, last));
        assert_string_equal(read->last_column_label, last);
    }
}

static void a_mistyped_value_is_never_dropped(void **state)
{
    for (int round = 0; round < ROUNDS; round++) {
        Case c;
        static Read read;
        case_begin(&c);
        write_labelled(&c, (Style)below(STYLE_COUNT), ONE_OF("", "id"), ONE_OF("", "\""), below(2),
                       below(c.side * c.side));
        fclose(c.stream);
        if (read_bytes(c.bytes, c.size, NULL, (ReadOptions){0}, 9, &read) != STATUS_INPUT)
            fail_msg("not refused:\n%s", c.bytes);
        free(c.bytes);
    }
}

static void shuffle(Index *order, int count)
{
    for (int i = 0; i < count; i++) {
        const int other = below(i + 1);
        order[i] = other < i ? order[other] : i;
        order[other] = i;
    }
}

static void named_columns_come_in_the_order_asked(void **state)
{
    for (int round = 0; round < ROUNDS; round++) {
        Case c;
        case_begin(&c);
        Index order[SIDE_LIMIT];
        shuffle(order, c.side);
        for (int i = -1; i < c.side; i++)
            for (int j = 0; j < c.side; j++) {
                fprintf(c.stream, "%s%s", j == 1 ? "text" : "", j == 1 ? c.separator : "");
                if (i < 0)
                    fputc('a' + (int)order[j], c.stream);
                else
                    fprintf(c.stream, "%g", c.values[i][order[j]]);
                fputs(j + 1 < c.side ? c.separator : c.end, c.stream);
            }
        char list[] = "a,b,c,d,e,f,g";
        list[2 * c.side - 1] = '\0';
        case_end(&c, list, (TextOptions){0});
    }
}

static void triplets_in_any_order_read_back(void **state)
{
    for (int round = 0; round < ROUNDS; round++) {
        Case c;
        case_begin(&c);
        Index order[SIDE_LIMIT * SIDE_LIMIT];
        shuffle(order, c.side * c.side);
        const int origin = below(2);
        for (int k = 0; k < c.side * c.side; k++) {
            const int i = (int)order[k] / c.side, j = (int)order[k] % c.side;
            fprintf(c.stream, "%d%s%d%s%g%s", i + origin, c.separator, j + origin, c.separator,
                    c.values[i][j], c.end);
        }
        case_end(&c, NULL, (TextOptions){.layout = TEXT_TRIPLETS});
    }
}

static void flat_lists_of_any_line_length_read_back(void **state)
{
    for (int round = 0; round < ROUNDS; round++) {
        Case c;
        case_begin(&c);
        const int per_line = 1 + below(10);
        if (below(2))
            fprintf(c.stream, "%d%s", c.side, c.end);
        for (int k = 0; k < c.side * c.side; k++)
            fprintf(c.stream, "%g%s", c.values[k / c.side][k % c.side],
                    (k + 1) % per_line ? c.separator : c.end);
        case_end(&c, NULL, (TextOptions){.layout = TEXT_FLAT});
    }
}

static void long_numbers_keep_their_remainders(void **state)
{
    static const struct {
        TextLayout layout;
        const char *part, *text;
    } cases[] = {{TEXT_TABLE, NULL, "id,t\n7,1760000000000000100\n"},
                 {TEXT_TABLE, "t", "x,t\n7,1760000000000000100\n"},
                 {TEXT_TABLE, NULL, "1760000000000000100.0\n"},
                 {TEXT_FLAT, NULL, "1760000000000000100\n"},
                 {TEXT_TRIPLETS, NULL, "1 1 1760000000000000100\n"},
                 {TEXT_TRIPLETS, NULL, "a,a,1760000000000000100\n"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const int descriptor = memfd_create("matrix", 0);
        dprintf(descriptor, "%s", cases[i].text);
        MatrixName name = {.part = cases[i].part};
        snprintf(name.path, sizeof name.path, "/proc/self/fd/%d", descriptor);
        Fault fault = {0};
        Reader reader;
        Entry entries[2] = {0};
        assert_int_equal(reader_open(&reader, &fault, &name, (ReadOptions){.text.layout = cases[i].layout}),
                         STATUS_OK);
        reader_start(&reader);
        if (reader_is_sparse(&reader))
            reader_read_entries(&reader, 1, TYPE_COMPLEX128, entries);
        else
            reader_read_tile(&reader, (Tile){{0, 1}, {0, 1}}, TYPE_COMPLEX128, &entries[0].value);
        assert_true(entries[0].value == 1.76e18 && reader_remainder(&reader, 0) == 100);
        reader_close(&reader);
        close(descriptor);
    }
}

static void comparing_labels_finds_their_order(void **state)
{
    enum { COUNT = 40 };
    for (int round = 0; round < ROUNDS; round++) {
        Fault fault = {0};
        Labels found = {0};
        Index order[COUNT], recovered[COUNT];
        char label[LABEL_SIZE];
        for (int i = 0; i < COUNT; i++)
            labels_add(&fault, &found, label, strlen(spell((Style)below(STYLE_COUNT), i, label)));
        shuffle(order, COUNT);
        Labels wanted = labels_copy(&fault, &found, order);
        assert_int_equal(labels_compare(&fault, &wanted, &found, recovered).relation, LABELS_REORDERED);
        assert_memory_equal(recovered, order, sizeof order);
        labels_extend(&fault, &wanted, "b", 1);
        assert_int_equal(labels_compare(&fault, &wanted, &found, recovered).relation, LABELS_OTHER);
        labels_destroy(&wanted);
        labels_destroy(&found);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(labels_of_any_style_read_back),
        cmocka_unit_test(a_mistyped_value_is_never_dropped),
        cmocka_unit_test(named_columns_come_in_the_order_asked),
        cmocka_unit_test(triplets_in_any_order_read_back),
        cmocka_unit_test(flat_lists_of_any_line_length_read_back),
        cmocka_unit_test(long_numbers_keep_their_remainders),
        cmocka_unit_test(comparing_labels_finds_their_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
