/* One call of a routine. Its ranks take the same steps, and each step gives them all the same answer. The
 * caller's arrays change only after the last step that can fail. */
#pragma once

#include "scalapack/redistribute.h"

typedef void RealRoutine(void);

typedef struct {
    const char *name, *symbol;
    ScalarType type;
    RealRoutine *real; /* once it has been looked up */
} Routine;

enum { HANDLE_LIMIT = 8 };

typedef struct {
    Routine *routine;
    ScalarType type;
    Grid *grid;
    int rows, columns; /* for the log */
    double began;
    const char *reason; /* why it is passed on */
    bool must_tell;     /* also without a log */
    char message[REASON_SIZE];
    Redistribution redistribution;
    void *vector; /* zeroed, for pivots or values */

    /* On a computing rank. After a failure, the further steps of compute.h do nothing. */
    echelon_status status;
    cpu_set_t own_cores;
    echelon_matrix matrices[HANDLE_LIMIT];
    echelon_result results[HANDLE_LIMIT];
    int matrix_count, result_count;
} Call;

typedef struct {
    int rows, columns;
    int order;     /* that ECHELON_SCALAPACK_MIN is compared with */
    bool pays_off; /* by the measured thresholds */
} Extent;

/* These give false if the call is to be passed on. */

/* The first step, and as a rule local, so that a small call costs no message. */
bool call_is_large(Call *call, const int *descriptor, Extent extent);

typedef struct {
    Operand *operands[4]; /* they end with NULL */
    char letters[2];      /* of the options, which all ranks must agree on */
    bool is_wrong;        /* beyond what each operand knows of itself */
    bool is_query;
} Arguments;

bool call_is_sound(Call *call, const Arguments *arguments);

/* Opens the devices, and gives the operands their places in the stages. */
bool call_prepare(Call *call, Operand *const *operands, size_t vector_bytes);

/* Local. Records the reason, and gives false. */
bool call_decline(Call *call, const char *reason);

/* One of a routine's work arrays. Its first entry is where a query answers. */
typedef struct {
    void *values; /* NULL if the routine has no such array */
    const int *length;
    enum { WORK_SCALAR, WORK_REAL, WORK_INTEGER } kind;
    Scalar answer[4];
} Work;

enum { WORK_LIMIT = 3 };
extern const int WORK_QUERY;

bool work_is_query(const Work *work);
/* After the real routine has answered a query into `work`, with `info`. Programs size their arrays for that
 * routine, which must be able to take over. If it has refused an argument, it has said so already: then
 * *refusal is its INFO, and the call is over. */
bool call_has_work(Call *call, const Work *work, int info, int *refusal);
/* Local. Leaves the answers where the real routine would. */
void work_answer(const Call *call, const Work *work);

void call_begin(Call *call, Routine *routine);
/* Until call_end, what the real routine calls is not taken either. */
RealRoutine *call_real(Call *call);
void call_end(Call *call);

static inline char letter(const char *option)
{
    return (char)(*option >= 'a' && *option <= 'z' ? *option - 'a' + 'A' : *option);
}

static inline bool is_one_of(const char *option, const char *letters)
{
    while (*letters && *letters != letter(option))
        letters++;
    return *letters;
}

static inline Triangle triangle_of(const char *uplo)
{
    return letter(uplo) == 'U' ? TRIANGLE_UPPER : TRIANGLE_LOWER;
}

/* A routine's signature is a pair of macros, SIGNATURE_PARAMETERS and SIGNATURE_ARGUMENTS. Fortran adds the
 * length of each letter at the end. No routine has more than two, and one with fewer never sees the rest. */
#define REAL(call, SIGNATURE) ((void (*)(SIGNATURE##_PARAMETERS, size_t, size_t))call_real(call))

/* `take` gives false to have the call passed on. */
#define ENTRY_POINT(name, type, SIGNATURE, take)                                                             \
    __attribute__((visibility("default"))) void name##_(SIGNATURE##_PARAMETERS);                             \
    void name##_(SIGNATURE##_PARAMETERS)                                                                     \
    {                                                                                                        \
        static Routine routine = {#name, #name "_", type, NULL};                                             \
        Call call;                                                                                           \
        call_begin(&call, &routine);                                                                         \
        if (!take(&call, SIGNATURE##_ARGUMENTS))                                                             \
            REAL(&call, SIGNATURE)(SIGNATURE##_ARGUMENTS, 1, 1);                                             \
        call_end(&call);                                                                                     \
    }

#define REAL_ENTRY_POINTS(name, SIGNATURE, take)                                                             \
    ENTRY_POINT(ps##name, TYPE_FLOAT32, SIGNATURE, take)                                                     \
    ENTRY_POINT(pd##name, TYPE_FLOAT64, SIGNATURE, take)
#define COMPLEX_ENTRY_POINTS(name, SIGNATURE, take)                                                          \
    ENTRY_POINT(pc##name, TYPE_COMPLEX64, SIGNATURE, take)                                                   \
    ENTRY_POINT(pz##name, TYPE_COMPLEX128, SIGNATURE, take)
#define ENTRY_POINTS(name, SIGNATURE, take)                                                                  \
    REAL_ENTRY_POINTS(name, SIGNATURE, take) COMPLEX_ENTRY_POINTS(name, SIGNATURE, take)

/* A sub-matrix among the parameters, and among the arguments. */
#define MATRIX(a) void *(a), const int *i##a, const int *j##a, const int *desc##a
#define PASS(a) a, i##a, j##a, desc##a
#define OPERAND(call, rows, columns, a)                                                                      \
    operand_of((call)->grid, rows, columns, a, *i##a, *j##a, desc##a, false)
