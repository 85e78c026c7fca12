/* The bulge chase of local/hermitian/chase.h in one launch, by work-groups that are all resident.
 *
 * Team j takes step j of every sweep, and keeps that step's two blocks: the left one in registers, and the
 * diagonal one in local memory. From sweep to sweep they move down by a row and a column. Index i of the
 * matrix has the place i % BAND, so the new last row and column just replace the old first ones. Only a
 * reflector goes to the next team, and a first row to the one before. */
#if FAMILY_TENSOR

/* A work-item has every 16th row and every 8th column of a block. The carried vectors are 8 more columns of
 * the left one. */
#define TILE_ROWS (BAND / 16)
#define TILE_COLUMNS (BAND / 8)
#define WIDE (BAND + CARRIED_VECTORS)
#define SEAT (LOCAL_ID % CHASE_TEAM_THREADS)
#define ROW(i) (SEAT / 8 + 16 * (i))
#define COLUMN(k) (SEAT % 8 + 8 * (k))
#define LEFT scalar left[TILE_ROWS][TILE_COLUMNS + 1]

/* The boxes that a team posts to: its reflector, its left block's first row, and the first diagonal entry. */
enum { REFLECTOR_BOX = 0, ROW_BOX = BAND, CORNER_BOX = BAND + WIDE, BOXES };

typedef struct {
    scalar diagonal[TILE_ROWS][TILE_COLUMNS][CHASE_TEAM_THREADS];
    scalar before[BAND], new_row[WIDE], new_column[BAND], new_corner;
    scalar x[BAND], head[WIDE], products[16][WIDE];
    scalar v[BAND], factors[WIDE], p[BAND], tau;
    real beta, forms[CHASE_TEAM_THREADS / 32];
} Team;

typedef struct {
    int sweep, number, first, last; /* the latter two are places */
    bool is_fed;                    /* by the next team, in the sweep before */
} Step;

INLINE void team_meet(void)
{
    __asm__ volatile("bar.sync %0, %1;" ::"r"(1 + LOCAL_ID / CHASE_TEAM_THREADS), "n"(CHASE_TEAM_THREADS)
                     : "memory");
}

INLINE real fetch_real(real value, int lane)
{
#if IS_DOUBLE
    return warp_fetch_double(value, lane);
#else
    return as_float(warp_fetch(as_uint(value), lane));
#endif
}

INLINE scalar fetch_scalar(scalar value, int lane)
{
    return make_scalar(fetch_real(real_part(value), lane),
                       IS_COMPLEX ? fetch_real(imaginary_part(value), lane) : 0);
}

INLINE void add_along_rows(scalar sums[TILE_ROWS])
{
    EACH (bit, 3)
        EACH (i, TILE_ROWS)
            sums[i] += fetch_scalar(sums[i], LOCAL_ID % 32 ^ 1 << bit);
}

/* Odd and even sweeps have their own boxes. */
INLINE global ulong2 *box_of(global ulong2 *mail, int team, int sweep, int box)
{
    return mail + ((2 * team + sweep % 2) * BOXES + box) * PARTS;
}

INLINE void send(global ulong2 *mail, Step step, int box, scalar value)
{
    EACH (part, PARTS)
        post(box_of(mail, step.number, step.sweep, box) + part,
             part ? imaginary_part(value) : real_part(value), step.sweep + 1);
}

INLINE scalar receive(global ulong2 *mail, int team, int sweep, int box, bool *has_waited_in_vain)
{
    ulong2 letters[PARTS];
    for (int patience = *has_waited_in_vain ? 1 : PATIENCE;;) {
        uint missing = 0;
        EACH (part, PARTS) {
            letters[part] = peek(box_of(mail, team, sweep, box) + part);
            missing |= tag_difference(letters[part], sweep + 1);
        }
        if (!missing)
            break;
        if (--patience == 0) {
            *has_waited_in_vain = true;
            break;
        }
    }
    return make_scalar(letter_value(letters[0]), letter_value(letters[PARTS - 1]));
}

/* The matrix's index of a place. */
INLINE int index_of(Step step, int place)
{
    return step.sweep + 1 + step.number * BAND + (place - step.first & BAND - 1);
}

INLINE void load_blocks(LEFT, local Team *team, Step step, global const scalar *band,
                        global const scalar *carried, long order)
{
    EACH (i, TILE_ROWS) {
        const long row = index_of(step, ROW(i));
        EACH (k, TILE_COLUMNS) {
            const long column = index_of(step, COLUMN(k));
            left[i][k] = step.number > 0 || COLUMN(k) == step.last ? *IN_BAND(row, column - BAND) : ZERO;
            team->diagonal[i][k][SEAT] =
                conjugate_if(row < column, *IN_BAND(max(row, column), min(row, column)));
        }
        left[i][TILE_COLUMNS] = carried ? carried[SEAT % 8 * CARRIED_STRIDE + row] : ZERO;
    }
}

/* The first team's column is in the band already. */
INLINE void store_blocks(LEFT, local const Team *team, Step step, global scalar *band, global scalar *carried,
                         long order)
{
    EACH (i, TILE_ROWS) {
        const long row = index_of(step, ROW(i));
        EACH (k, TILE_COLUMNS) {
            const long column = index_of(step, COLUMN(k));
            if (step.number > 0)
                *IN_BAND(row, column - BAND) = COLUMN(k) != step.first
                                                   ? left[i][k]
                                                   : make_scalar(ROW(i) == step.first ? team->beta : 0, 0);
            if (row >= column)
                *IN_BAND(row, column) = team->diagonal[i][k][SEAT];
        }
        if (carried)
            carried[SEAT % 8 * CARRIED_STRIDE + row] = left[i][TILE_COLUMNS];
    }
}

INLINE void renew_left(LEFT, local const Team *team, Step step)
{
    EACH (i, TILE_ROWS)
        if (ROW(i) == step.last) {
            EACH (k, TILE_COLUMNS)
                left[i][k] = ZERO;
            left[i][TILE_COLUMNS] = team->new_row[COLUMN(TILE_COLUMNS)];
        }
    EACH (k, TILE_COLUMNS)
        if (COLUMN(k) == step.last)
            EACH (i, TILE_ROWS)
                left[i][k] = ROW(i) == step.last ? team->new_row[step.last] : team->new_column[ROW(i)];
}

INLINE void renew_diagonal(local Team *team, Step step)
{
    if (SEAT / 8 == step.last % 16)
        EACH (k, TILE_COLUMNS)
            team->diagonal[step.last / 16][k][SEAT] = team->new_row[COLUMN(k)];
    if (SEAT % 8 == step.last % 8)
        EACH (i, TILE_ROWS)
            team->diagonal[i][step.last / 8][SEAT] =
                ROW(i) == step.last ? team->new_corner : conjugate(team->new_row[ROW(i)]);
}

/* The step before acts on the left block's columns. */
INLINE void make_bulge(LEFT, local const Team *team, Step step)
{
    scalar v[TILE_COLUMNS], sums[TILE_ROWS];
    EACH (k, TILE_COLUMNS)
        v[k] = COLUMN(k) == step.first ? ONE : team->before[COLUMN(k)];
    EACH (i, TILE_ROWS) {
        sums[i] = ZERO;
        EACH (k, TILE_COLUMNS)
            sums[i] = multiply_add(left[i][k], v[k], sums[i]);
    }
    add_along_rows(sums);
    EACH (i, TILE_ROWS) {
        const scalar factor = -multiply(team->before[step.first], sums[i]);
        EACH (k, TILE_COLUMNS)
            left[i][k] = multiply_add(factor, conjugate(v[k]), left[i][k]);
    }
}

/* x is the target column under its first row. Shows it, that row, and the terms of x^H times each column. */
INLINE void show_products(LEFT, local Team *team, Step step, int target)
{
    scalar x[TILE_ROWS];
    EACH (i, TILE_ROWS) {
        x[i] = left[i][0];
        EACH (k, TILE_COLUMNS)
            x[i] = k == target / 8 ? left[i][k] : x[i];
        x[i] = fetch_scalar(ROW(i) == step.first ? ZERO : x[i], LOCAL_ID % 32 / 8 * 8 + target % 8);
        if (SEAT % 8 == 0)
            team->x[ROW(i)] = x[i];
        if (ROW(i) == step.first)
            EACH (k, TILE_COLUMNS + 1)
                team->head[COLUMN(k)] = left[i][k];
    }
    EACH (k, TILE_COLUMNS + 1) {
        scalar sum = ZERO;
        EACH (i, TILE_ROWS)
            sum = multiply_add(conjugate(x[i]), left[i][k], sum);
        team->products[SEAT / 8][COLUMN(k)] = sum;
    }
}

INLINE scalar add_products(local const Team *team, int column)
{
    scalar sums[4];
    EACH (n, 4)
        sums[n] = (team->products[4 * n][column] + team->products[4 * n + 1][column]) +
                  (team->products[4 * n + 2][column] + team->products[4 * n + 3][column]);
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

/* A work-item for each column. The first team's first row is finished, and leaves for the band. */
INLINE void make_reflector(local Team *team, Step step, int target, global ulong2 *mail, global scalar *band,
                           global scalar *carried, long order)
{
    const scalar product = add_products(team, SEAT);
    const Reflector h = reflector_of(team->head[target], real_part(add_products(team, target)));
    if (SEAT < BAND) {
        const scalar entry = multiply(team->x[SEAT], h.scale);
        send(mail, step, REFLECTOR_BOX + SEAT, SEAT == step.first ? h.tau : entry);
        team->v[SEAT] = SEAT == step.first ? ONE : entry;
    }
    const scalar factor =
        -multiply(conjugate(h.tau), multiply_add(conjugate(h.scale), product, team->head[SEAT]));
    const scalar in_row = SEAT == target ? make_scalar(h.beta, 0) : team->head[SEAT] + factor;
    if (step.number > 0)
        send(mail, step, ROW_BOX + SEAT, in_row);
    else if (SEAT == target)
        *IN_BAND(step.sweep + 1L, (long)step.sweep) = in_row;
    else if (SEAT >= BAND && carried)
        carried[(SEAT - BAND) * CARRIED_STRIDE + step.sweep + 1] = in_row;
    team->factors[SEAT] = factor;
    if (SEAT == 0) {
        team->tau = h.tau;
        team->beta = h.beta;
    }
}

/* D -= v w^H + w v^H, with p = tau D v and w = p - v conj(tau) (v^H p) / 2. */
INLINE void reflect_diagonal(local Team *team, const scalar v[TILE_ROWS])
{
    scalar p[TILE_ROWS];
    EACH (i, TILE_ROWS)
        p[i] = ZERO;
    EACH (k, TILE_COLUMNS)
        EACH (i, TILE_ROWS)
            p[i] = multiply_add(team->diagonal[i][k][SEAT], team->v[COLUMN(k)], p[i]);
    add_along_rows(p);
    real form = 0;
    EACH (i, TILE_ROWS) {
        p[i] = multiply(team->tau, p[i]);
        form += real_part(multiply(conjugate(multiply(team->tau, v[i])), p[i]));
        if (SEAT % 8 == 0)
            team->p[ROW(i)] = p[i];
    }
    EACH (bit, 2)
        form += fetch_real(form, LOCAL_ID % 32 ^ 8 << bit);
    if (SEAT % 32 == 0)
        team->forms[SEAT / 32] = form;
    team_meet();
    form = (team->forms[0] + team->forms[1]) + (team->forms[2] + team->forms[3]);
    EACH (i, TILE_ROWS)
        p[i] -= form * v[i];
    EACH (k, TILE_COLUMNS) {
        const scalar v_bar = conjugate(team->v[COLUMN(k)]), p_bar = conjugate(team->p[COLUMN(k)]);
        EACH (i, TILE_ROWS)
            team->diagonal[i][k][SEAT] =
                multiply_add(-p[i], v_bar, multiply_add(-v[i], p_bar, team->diagonal[i][k][SEAT]));
    }
}

/* The diagonal block's first column is the left one's last in the next sweep. */
INLINE void hand_on_first_column(local Team *team, Step step, global ulong2 *mail, global scalar *band)
{
    if (SEAT % 8 != step.first % 8)
        return;
    EACH (i, TILE_ROWS) {
        const scalar entry = team->new_column[ROW(i)] = team->diagonal[i][step.first / 8][SEAT];
        if (ROW(i) == step.first && step.number > 0)
            send(mail, step, CORNER_BOX, entry);
        else if (ROW(i) == step.first)
            *IN_BAND(step.sweep + 1L, step.sweep + 1L) = entry;
    }
}

INLINE Step step_of(int sweep, int number, long first_sweep, long order)
{
    return (Step){sweep, number, (sweep + 1) % BAND, sweep % BAND,
                  sweep > first_sweep && sweep + (number + 1) * BAND < order};
}

/* No letter in the mail is from one of these sweeps. */
#define RESIDENT CHASE, global ulong2 *mail, global int *has_stalled

INLINE void chase_in_teams(RESIDENT, local Team *teams)
{
    local Team *team = teams + LOCAL_ID / CHASE_TEAM_THREADS;
    const int j = LOCAL_ID / CHASE_TEAM_THREADS * get_num_groups(0) + get_group_id(0);
    const int end = min(end_sweep, order - 1 - j * BAND);
    if (first_sweep >= end)
        return;
    LEFT;
    load_blocks(left, team, step_of(first_sweep, j, first_sweep, order), band, carried, order);
    bool is_in_vain = false;
    ROLLED
    for (int s = first_sweep; s < end; s++) {
        const Step step = step_of(s, j, first_sweep, order);
        const int target = j > 0 ? step.first : step.last;
        /* One call serves both messages, so that no work-item waits twice. */
        const bool takes_row = SEAT >= BAND;
        if (SEAT < 2 * BAND)
            (takes_row ? team->new_row : team->before)[SEAT % BAND] =
                (takes_row ? step.is_fed : j > 0)
                    ? receive(mail, takes_row ? j + 1 : j - 1, s - takes_row, SEAT, &is_in_vain)
                    : ZERO;
        if (SEAT < CARRIED_VECTORS)
            team->new_row[BAND + SEAT] = step.is_fed && carried
                                             ? receive(mail, j + 1, s - 1, ROW_BOX + BAND + SEAT, &is_in_vain)
                                             : ZERO;
        team_meet();

        if (s > first_sweep)
            renew_left(left, team, step);
        if (j > 0)
            make_bulge(left, team, step);
        show_products(left, team, step, target);
        team_meet();

        if (SEAT < WIDE)
            make_reflector(team, step, target, mail, band, carried, order);
        if (SEAT == CHASE_TEAM_THREADS - 1)
            team->new_corner = step.is_fed ? receive(mail, j + 1, s - 1, CORNER_BOX, &is_in_vain) : ZERO;
        team_meet();

        scalar v[TILE_ROWS];
        EACH (i, TILE_ROWS)
            v[i] = team->v[ROW(i)];
        EACH (k, TILE_COLUMNS + 1)
            EACH (i, TILE_ROWS)
                left[i][k] = multiply_add(v[i], team->factors[COLUMN(k)], left[i][k]);
        if (s > first_sweep)
            renew_diagonal(team, step);
        reflect_diagonal(team, v);
        hand_on_first_column(team, step, mail, band);
        if (SEAT < BAND && index_of(step, SEAT) < kept_shape.columns)
            AT(kept, s - first_sweep, index_of(step, SEAT)) = SEAT == step.first ? team->tau : team->v[SEAT];
    }
    if (end == end_sweep)
        store_blocks(left, team, step_of(end - 1, j, first_sweep, order), band, carried, order);
    if (is_in_vain)
        *has_stalled = 1;
}

/* With fewer teams, each has registers enough. */
#define CHASE_KERNEL(name, count)                                                                            \
    kernel THREADS(count *CHASE_TEAM_THREADS) void name(RESIDENT)                                            \
    {                                                                                                        \
        local Team teams[count];                                                                             \
        chase_in_teams(band, carried, PASS(kept), order, first_sweep, end_sweep, mail, has_stalled, teams);  \
    }

CHASE_KERNEL(chase_resident, CHASE_FEW_TEAMS)
CHASE_KERNEL(chase_resident_crowded, CHASE_MOST_TEAMS)

#endif
