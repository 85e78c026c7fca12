/* Seeded round trips: whatever is written at random must read back to the same bits. */
#include "read_bytes.h"

#include "file/hdf5/lzf.h"
#include "file/text/number.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

enum { ROUNDS = 1500, SIDE_LIMIT = 7 };

static unsigned short seed[3] = {1, 2, 3};

static int below(int limit)
{
    return (int)(nrand48(seed) % limit);
}

#define ONE_OF(...) ((const char *[]){__VA_ARGS__}[below(COUNT_OF(((const char *[]){__VA_ARGS__})))])

static double random_double(void)
{
    const uint64_t bits = (uint64_t)jrand48(seed) << 32 ^ (uint32_t)jrand48(seed);
    double value;
    memcpy(&value, &bits, sizeof value);
    return isfinite(value) && below(2) ? value : (below(2001) - 1000) / 16.0;
}

typedef struct {
    int rows, columns;
    bool is_complex;
    Scalar values[SIDE_LIMIT * SIDE_LIMIT];
    char *bytes;
    size_t size;
    FILE *stream;
} Case;

static void case_begin(Case *c, int fewest_columns)
{
    *c = (Case){.rows = 1 + below(SIDE_LIMIT),
                .columns = fewest_columns + below(SIDE_LIMIT - fewest_columns + 1),
                .is_complex = below(3) == 0};
    for (int k = 0; k < c->rows * c->columns; k++)
        c->values[k] = random_double() + (c->is_complex ? random_double() * I : 0);
    c->stream = open_memstream(&c->bytes, &c->size);
}

static void case_end(Case *c)
{
    static Read read;
    fclose(c->stream);
    if (read_bytes(c->bytes, c->size, NULL, (ReadOptions){0}, 1 + below(20), &read) != STATUS_OK)
        fail_msg("%s\n%s", read.fault.message, c->bytes);
    bool is_same = read.shape.rows == c->rows && read.shape.columns == c->columns;
    for (int k = 0; k < c->rows * c->columns; k++)
        is_same &= read.values[k] == c->values[k];
    if (!is_same)
        fail_msg("misread:\n%s", c->bytes);
    free(c->bytes);
}

static void numbers_keep_their_bits(void **state)
{
    for (int round = 0; round < 20 * ROUNDS; round++) {
        const double value = round == 0 ? -0.0 : random_double();
        char text[NUMBER_TEXT_SIZE];
        Number number;
        assert_true(
            number_parse(text, number_format(text, value), (NumberRules){.is_wanted = true}, &number));
        assert_memory_equal(&value, &number.value, sizeof value);
    }
}

static void write_cell(Case *c, Scalar value, char decimal_mark, char exponent_mark, const char *quote)
{
    char text[80];
    snprintf(text, sizeof text, c->is_complex ? "%.16e%+.16e%s" : "%.16e", creal(value), cimag(value),
             ONE_OF("i", "j"));
    for (char *at = text; *at; at++)
        *at = (char)(*at == '.' ? decimal_mark : *at == 'e' ? exponent_mark : *at);
    fprintf(c->stream, "%s%s%s", quote, text, quote);
}

static void short_decimals_round_as_strtod_does(void **state)
{
    for (int round = 0; round < 100 * ROUNDS; round++) {
        char text[20] = "";
        const Index length = 2 + below(17);
        for (Index i = 0; i < length; i++)
            text[i] = (char)('0' + below(10));
        text[below(length)] = below(4) ? '.' : '9';
        Number number;
        assert_true(number_parse(text, text + length, (NumberRules){.is_wanted = true}, &number));
        assert_true(number.value == strtod(text, NULL));
    }
}

static void tables_of_any_dialect_read_back(void **state)
{
    for (int round = 0; round < ROUNDS; round++) {
        Case c;
        case_begin(&c, 2);
        const char *separator = ONE_OF(",", ", ", ";", "\t", " ", "   "), *end = ONE_OF("\n", "\r\n", "\r");
        const char *quote = ONE_OF("", "", "\"");
        const char decimal_mark = *separator != ',' && below(2) ? ',' : '.',
                   exponent_mark = *ONE_OF("e", "E", "D");
        const bool has_labels = below(3) == 0, has_header = below(2);
        fputs(ONE_OF("", "\xEF\xBB\xBF"), c.stream);
        if (below(3) == 0)
            fprintf(c.stream, "%s%s", ONE_OF("My results", "# 1 2 3", "Model of May 2024, final; really"),
                    end);
        for (int j = -has_labels; has_header && j < c.columns; j++)
            fprintf(c.stream, "%sx%d%s%s", quote, j + 1, quote, j + 1 < c.columns ? separator : end);
        for (int i = 0; i < c.rows; i++) {
            if (below(5) == 0)
                fprintf(c.stream, "%s%s", ONE_OF("", separator, "% note"), end);
            if (has_labels)
                fprintf(c.stream, "row%d%s", i, separator);
            for (int j = 0; j < c.columns; j++) {
                write_cell(&c, c.values[i * c.columns + j], decimal_mark, exponent_mark, quote);
                fputs(j + 1 < c.columns ? separator : i + 1 < c.rows || below(2) ? end : "", c.stream);
            }
        }
        case_end(&c);
    }
}

static void impose_symmetry(Case *c, char symmetry)
{
    c->rows = c->columns = c->rows < c->columns ? c->rows : c->columns;
    for (int i = 0; i < c->rows; i++)
        for (int j = 0; j <= i; j++) {
            Scalar *lower = &c->values[i * c->rows + j];
            if (i == j && symmetry != 'y')
                *lower = symmetry == 'k' ? 0 : creal(*lower);
            c->values[j * c->rows + i] = symmetry == 'y' ? *lower : symmetry == 'k' ? -*lower : conj(*lower);
        }
}

static void matrix_market_reads_back(void **state)
{
    for (int round = 0; round < ROUNDS; round++) {
        Case c;
        case_begin(&c, 1);
        const char *symmetry = ONE_OF("general", "symmetric", "skew-symmetric", "hermitian");
        const bool is_general = *symmetry == 'g', is_skew = symmetry[1] == 'k', has_coordinates = below(2);
        if (!is_general)
            impose_symmetry(&c, symmetry[1]);
        fprintf(c.stream, "%%%%MatrixMarket matrix %s %s %s\n%d %d", has_coordinates ? "coordinate" : "array",
                c.is_complex ? "complex" : "real", symmetry, c.rows, c.columns);
        if (has_coordinates)
            fprintf(c.stream, " %d",
                    is_general ? c.rows * c.columns : c.rows * (c.rows + 1 - 2 * is_skew) / 2);
        for (int j = 0; j < c.columns; j++)
            for (int i = is_general ? 0 : j + is_skew; i < c.rows; i++) {
                const Scalar value = c.values[i * c.columns + j];
                fputs(ONE_OF("\n", "\r\n", "\n\n  ", "\n% note\n"), c.stream);
                if (has_coordinates)
                    fprintf(c.stream, "%d\t%d ", i + 1, j + 1);
                fprintf(c.stream, c.is_complex ? "%.17g %.17g" : "%.17g", creal(value), cimag(value));
            }
        case_end(&c);
    }
}

static void write_double(FILE *stream, double value, bool is_big_endian)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    for (int i = 0; i < 8; i++)
        fputc((int)(bits >> 8 * (is_big_endian ? 7 - i : i) & 255), stream);
}

static void npy_reads_back_and_no_prefix_does(void **state)
{
    for (int round = 0; round < ROUNDS; round++) {
        Case c;
        case_begin(&c, 1);
        const bool is_big_endian = below(2), is_fortran = below(2);
        const int length = 80 + below(100);
        char header[80];
        snprintf(header, sizeof header, "{'shape': (%d, %d), 'descr': '%c%s', 'fortran_order': %s}", c.rows,
                 c.columns, is_big_endian ? '>' : '<', c.is_complex ? "c16" : "f8",
                 is_fortran ? "True" : "False");
        fprintf(c.stream, "\x93NUMPY%c%c%c%c%-*s\n", 1, 0, length, 0, length - 1, header);
        for (int k = 0; k < c.rows * c.columns; k++) {
            const Scalar value = c.values[is_fortran ? k % c.rows * c.columns + k / c.rows : k];
            write_double(c.stream, creal(value), is_big_endian);
            if (c.is_complex)
                write_double(c.stream, cimag(value), is_big_endian);
        }
        static Read read;
        fflush(c.stream);
        assert_int_equal(read_bytes(c.bytes, (size_t)below((int)c.size), NULL, (ReadOptions){0}, 9, &read),
                         STATUS_INPUT);
        case_end(&c);
    }
}

/* Makes the plain and the packed form side by side, by random literals and back references. */
static size_t pack_at_random(unsigned char *packed, unsigned char *plain, size_t *made)
{
    size_t at = 0;
    for (int runs = 1 + below(60); runs > 0; runs--) {
        const bool is_literal = *made == 0 || below(2);
        const int length = is_literal ? 1 + below(32) : 3 + below(below(2) ? 7 : 262);
        const int distance = is_literal ? 0 : 1 + below((int)index_min((Index)*made, 8192));
        packed[at++] = (unsigned char)(is_literal ? length - 1
                                                  : (length < 9 ? length - 2 : 7) << 5 | (distance - 1) >> 8);
        if (!is_literal && length >= 9)
            packed[at++] = (unsigned char)(length - 9);
        if (!is_literal)
            packed[at++] = (unsigned char)(distance - 1);
        for (int i = 0; i < length; i++, ++*made)
            plain[*made] =
                is_literal ? packed[at++] = (unsigned char)below(256) : plain[*made - (size_t)distance];
    }
    return at;
}

static void lzf_unpacks_what_was_packed(void **state)
{
    static unsigned char packed[60 * 33], plain[60 * 264], unpacked[sizeof plain];
    for (int round = 0; round < ROUNDS; round++) {
        size_t made = 0;
        const size_t bytes = pack_at_random(packed, plain, &made);
        assert_int_equal(lzf_unpack(packed, bytes, unpacked, made), made);
        assert_memory_equal(unpacked, plain, made);
        assert_int_equal(lzf_unpack(packed, bytes, unpacked, made - 1), 0);
        assert_int_equal(lzf_unpack(packed, bytes - 1, unpacked, made), 0);
    }
}

static void random_word(char *word, const char *letters)
{
    for (int length = 1 + below(8); length > 0; length--)
        *word++ = letters[below((int)strlen(letters))];
    *word = '\0';
}

static void names_split_where_they_were_joined(void **state)
{
    char folder[] = "/tmp/echelon-names-XXXXXX";
    assert_non_null(mkdtemp(folder));
    for (int round = 0; round < ROUNDS; round++) {
        char file[16], part[16], path[64], name[128];
        random_word(file, "ab:[]1 ");
        random_word(part, "cd:/[ ");
        const int slice = below(3) ? below(1000) : -1;
        snprintf(path, sizeof path, "%s/%s", folder, file);
        snprintf(name, sizeof name, slice < 0 ? "%s:%s" : "%s:%s[%d]", path, part, slice);
        fclose(fopen(path, "w"));
        const MatrixName split = name_split(name), whole = name_split(path);
        remove(path);
        Index found;
        assert_string_equal(split.path, path);
        assert_int_equal(name_slice(split.part, &found), strlen(part));
        assert_memory_equal(split.part, part, strlen(part));
        assert_int_equal(found, slice);
        assert_string_equal(whole.path, path);
        assert_null(whole.part);
    }
    rmdir(folder);
}

static void tiles_cover_once_and_never_return_to_a_chunk(void **state)
{
    enum { SIDE = 24 };
    for (int round = 0; round < ROUNDS; round++) {
        const Extent whole = {1 + below(SIDE), 1 + below(SIDE)}, chunk = {1 + below(SIDE), 1 + below(SIDE)};
        const Index capacity = 1 + below(300);
        const Tiling tiling = tiling_plan(whole, chunk, capacity);
        Index visits[SIDE][SIDE] = {0}, last_visit[SIDE][SIDE] = {0}, time = 0;
        for (Index k = 0; k < tiling_count(tiling); k++) {
            const Tile tile = tiling_tile(tiling, k);
            assert_true(tile_size(tile) <= capacity);
            time += tile_size(tile) > 0;
            for (Index i = tile.rows.begin; i < tile.rows.end; i++)
                for (Index j = tile.columns.begin; j < tile.columns.end; j++) {
                    Index *last = &last_visit[i / chunk.rows][j / chunk.columns];
                    assert_true(*last == 0 || *last >= time - 1);
                    *last = time;
                    visits[i][j]++;
                }
        }
        for (Index i = 0; i < SIDE; i++)
            for (Index j = 0; j < SIDE; j++)
                assert_int_equal(visits[i][j], i < whole.rows && j < whole.columns);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_keep_their_bits),
        cmocka_unit_test(short_decimals_round_as_strtod_does),
        cmocka_unit_test(tables_of_any_dialect_read_back),
        cmocka_unit_test(matrix_market_reads_back),
        cmocka_unit_test(npy_reads_back_and_no_prefix_does),
        cmocka_unit_test(lzf_unpacks_what_was_packed),
        cmocka_unit_test(names_split_where_they_were_joined),
        cmocka_unit_test(tiles_cover_once_and_never_return_to_a_chunk),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
