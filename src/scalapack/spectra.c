/* p?syev, p?heev, p?syevd, p?heevd and p?gesvd. Their rules on alignment are many, so a workspace query has
 * the real routine apply them. It would destroy A, which here stays as it is. */
#include "scalapack/compute.h"
#include "scalapack/thresholds.h"

#include <string.h>

static size_t values_bytes(const Call *call, Index count)
{
    return (size_t)count * type_size(type_real(call->type));
}

static void deliver_values(const Call *call, Index count, void *values)
{
    call_share_vector(call, values_bytes(call, count));
    memcpy(values, call->vector, values_bytes(call, count));
}

typedef struct {
    Operand A, Z;
    bool wants_vectors;
    Triangle triangle;
    void *values;
    Work work[WORK_LIMIT];
} Eigenproblem;

#define EIGEN_PARAMETERS const char *jobz, const char *uplo, const int *n, MATRIX(a), void *w, MATRIX(z)
#define EIGEN_ARGUMENTS jobz, uplo, n, PASS(a), w, PASS(z)

/* The problem comes with its work arrays. */
static bool pose(Call *call, Eigenproblem *problem, EIGEN_PARAMETERS)
{
    if (!call_is_large(call, desca, (Extent){*n, *n, *n, *n >= LEAST_EIGENPROBLEM}))
        return false;
    problem->wants_vectors = letter(jobz) == 'V';
    problem->triangle = triangle_of(uplo);
    problem->values = w;
    problem->A = OPERAND(call, *n, *n, a);
    if (problem->wants_vectors)
        problem->Z = OPERAND(call, *n, *n, z);
    return call_is_sound(call, &(Arguments){{&problem->A, problem->wants_vectors ? &problem->Z : NULL},
                                            {letter(jobz), letter(uplo)},
                                            .is_wrong = !is_one_of(jobz, "NV") || !is_one_of(uplo, "UL"),
                                            .is_query = work_is_query(problem->work)});
}

/* Once the real routine has answered the query. The vectors take A's place in the stage. */
static bool diagonalise(Call *call, Eigenproblem *problem, int *info)
{
    Operand *A = &problem->A, *Z = problem->wants_vectors ? &problem->Z : NULL;
    const Index n = A->axes[0].size;
    if (!call_has_work(call, problem->work, *info, info))
        return *info != 0;
    if (Z)
        Z->takes_first_place = true;
    if (!call_prepare(call, (Operand *[]){A, Z, NULL}, values_bytes(call, n)))
        return false;
    stage_in(&call->redistribution, A, problem->triangle);
    if (compute_begin(call)) {
        staged_make_diagonal_real(call, A);
        echelon_matrix staged = compute_staged(call, A);
        echelon_result pairs =
            compute_run(call, "eigh", staged, NULL,
                        SETTINGS("triangle", triangle_name(problem->triangle), "values-only", switched(!Z)));
        compute_vector(call, pairs, "eigenvalues", type_real(call->type), n);
        if (Z)
            compute_copy(call, pairs, "eigenvectors", staged);
    }
    if (!call_conclude(call))
        return false;
    deliver_values(call, n, problem->values);
    if (Z)
        stage_out(&call->redistribution, Z, replacing(TRIANGLE_BOTH));
    work_answer(call, problem->work);
    return true;
}

#define WORK(name) void *(name), const int *l##name
#define QUERY(work) (work).answer, &WORK_QUERY

#define SYEV_PARAMETERS EIGEN_PARAMETERS, WORK(work), int *info
#define SYEV_ARGUMENTS EIGEN_ARGUMENTS, work, lwork, info

static bool take_syev(Call *call, SYEV_PARAMETERS)
{
    Eigenproblem p = {.work = {{work, lwork, .kind = WORK_SCALAR}}};
    if (!pose(call, &p, EIGEN_ARGUMENTS))
        return false;
    REAL(call, SYEV)(EIGEN_ARGUMENTS, QUERY(p.work[0]), info, 1, 1);
    return diagonalise(call, &p, info);
}

REAL_ENTRY_POINTS(syev, SYEV, take_syev)

#define HEEV_PARAMETERS EIGEN_PARAMETERS, WORK(work), WORK(rwork), int *info
#define HEEV_ARGUMENTS EIGEN_ARGUMENTS, work, lwork, rwork, lrwork, info

static bool take_heev(Call *call, HEEV_PARAMETERS)
{
    Eigenproblem p = {.work = {{work, lwork, .kind = WORK_SCALAR}, {rwork, lrwork, .kind = WORK_REAL}}};
    if (!pose(call, &p, EIGEN_ARGUMENTS))
        return false;
    REAL(call, HEEV)(EIGEN_ARGUMENTS, QUERY(p.work[0]), QUERY(p.work[1]), info, 1, 1);
    return diagonalise(call, &p, info);
}

COMPLEX_ENTRY_POINTS(heev, HEEV, take_heev)

#define SYEVD_PARAMETERS EIGEN_PARAMETERS, WORK(work), WORK(iwork), int *info
#define SYEVD_ARGUMENTS EIGEN_ARGUMENTS, work, lwork, iwork, liwork, info

static bool take_syevd(Call *call, SYEVD_PARAMETERS)
{
    Eigenproblem p = {.work = {{work, lwork, .kind = WORK_SCALAR}, {iwork, liwork, .kind = WORK_INTEGER}}};
    if (!pose(call, &p, EIGEN_ARGUMENTS))
        return false;
    REAL(call, SYEVD)(EIGEN_ARGUMENTS, QUERY(p.work[0]), QUERY(p.work[1]), info, 1, 1);
    return diagonalise(call, &p, info);
}

REAL_ENTRY_POINTS(syevd, SYEVD, take_syevd)

#define HEEVD_PARAMETERS EIGEN_PARAMETERS, WORK(work), WORK(rwork), WORK(iwork), int *info
#define HEEVD_ARGUMENTS EIGEN_ARGUMENTS, work, lwork, rwork, lrwork, iwork, liwork, info

static bool take_heevd(Call *call, HEEVD_PARAMETERS)
{
    Eigenproblem p = {.work = {{work, lwork, .kind = WORK_SCALAR},
                               {rwork, lrwork, .kind = WORK_REAL},
                               {iwork, liwork, .kind = WORK_INTEGER}}};
    if (!pose(call, &p, EIGEN_ARGUMENTS))
        return false;
    REAL(call, HEEVD)(EIGEN_ARGUMENTS, QUERY(p.work[0]), QUERY(p.work[1]), QUERY(p.work[2]), info, 1, 1);
    return diagonalise(call, &p, info);
}

COMPLEX_ENTRY_POINTS(heevd, HEEVD, take_heevd)

typedef struct {
    Operand A, U, Vh;
    bool wants_left, wants_right;
    void *values;
    Arguments arguments;
    Work work[WORK_LIMIT];
} Decomposition;

#define SVD_PARAMETERS                                                                                       \
    const char *jobu, const char *jobvt, const int *m, const int *n, MATRIX(a), void *s, MATRIX(u), MATRIX(vt)
#define SVD_ARGUMENTS jobu, jobvt, m, n, PASS(a), s, PASS(u), PASS(vt)

static bool pose_svd(Call *call, Decomposition *svd, SVD_PARAMETERS)
{
    const int k = *m < *n ? *m : *n;
    if (!call_is_large(call, desca, (Extent){*m, *n, k, k >= LEAST_SVD}))
        return false;
    svd->wants_left = letter(jobu) == 'V';
    svd->wants_right = letter(jobvt) == 'V';
    svd->values = s;
    svd->A = OPERAND(call, *m, *n, a);
    svd->arguments = (Arguments){{&svd->A},
                                 {letter(jobu), letter(jobvt)},
                                 .is_wrong = !is_one_of(jobu, "NV") || !is_one_of(jobvt, "NV"),
                                 .is_query = work_is_query(svd->work)};
    if (svd->wants_left) {
        svd->U = OPERAND(call, *m, k, u);
        svd->arguments.operands[1] = &svd->U;
    }
    if (svd->wants_right) {
        svd->Vh = OPERAND(call, k, *n, vt);
        svd->arguments.operands[1 + svd->wants_left] = &svd->Vh;
    }
    (*m < *n ? &svd->Vh : &svd->U)->takes_first_place = true;
    return call_is_sound(call, &svd->arguments);
}

static bool decompose(Call *call, Decomposition *svd, int *info)
{
    const Index k = index_min(svd->A.axes[0].size, svd->A.axes[1].size);
    if (!call_has_work(call, svd->work, *info, info))
        return *info != 0;
    if (!call_prepare(call, svd->arguments.operands, values_bytes(call, k)))
        return false;
    stage_in(&call->redistribution, &svd->A, TRIANGLE_BOTH);
    if (compute_begin(call)) {
        echelon_result triples =
            compute_run(call, "svd", compute_staged(call, &svd->A), NULL,
                        SETTINGS("values-only", switched(!svd->wants_left && !svd->wants_right)));
        compute_vector(call, triples, "S", type_real(call->type), k);
        if (svd->wants_left)
            compute_copy(call, triples, "U", compute_staged(call, &svd->U));
        if (svd->wants_right)
            compute_copy(call, triples, "Vh", compute_staged(call, &svd->Vh));
    }
    if (!call_conclude(call))
        return false;
    deliver_values(call, k, svd->values);
    for (Operand *const *vectors = svd->arguments.operands + 1; *vectors; vectors++)
        stage_out(&call->redistribution, *vectors, replacing(TRIANGLE_BOTH));
    work_answer(call, svd->work);
    return true;
}

#define REAL_GESVD_PARAMETERS SVD_PARAMETERS, WORK(work), int *info
#define REAL_GESVD_ARGUMENTS SVD_ARGUMENTS, work, lwork, info

static bool take_real_gesvd(Call *call, REAL_GESVD_PARAMETERS)
{
    Decomposition svd = {.work = {{work, lwork, .kind = WORK_SCALAR}}};
    if (!pose_svd(call, &svd, SVD_ARGUMENTS))
        return false;
    REAL(call, REAL_GESVD)(SVD_ARGUMENTS, QUERY(svd.work[0]), info, 1, 1);
    return decompose(call, &svd, info);
}

REAL_ENTRY_POINTS(gesvd, REAL_GESVD, take_real_gesvd)

#define COMPLEX_GESVD_PARAMETERS SVD_PARAMETERS, WORK(work), void *rwork, int *info
#define COMPLEX_GESVD_ARGUMENTS SVD_ARGUMENTS, work, lwork, rwork, info

static bool take_complex_gesvd(Call *call, COMPLEX_GESVD_PARAMETERS)
{
    Decomposition svd = {.work = {{work, lwork, .kind = WORK_SCALAR}, {rwork, NULL, .kind = WORK_REAL}}};
    if (!pose_svd(call, &svd, SVD_ARGUMENTS))
        return false;
    REAL(call, COMPLEX_GESVD)(SVD_ARGUMENTS, QUERY(svd.work[0]), svd.work[1].answer, info, 1, 1);
    return decompose(call, &svd, info);
}

COMPLEX_ENTRY_POINTS(gesvd, COMPLEX_GESVD, take_complex_gesvd)
