/* The kinds of test matrix, shared by the kernel and its launcher. */
typedef enum {
    GENERATOR_RANDOM,
    GENERATOR_NORMAL,
    GENERATOR_INTEGERS,
    GENERATOR_SPD,
    GENERATOR_IDENTITY,
    GENERATOR_HILBERT,
    GENERATOR_RAMP,
    GENERATOR_FOURIER,
    GENERATOR_COUNT
} GeneratorKind;
