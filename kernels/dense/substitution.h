/* What the kernels of local/panel/substitution.h share with their launcher. */

/* Rows that one work-group of a GPU takes. */
#define SUBSTITUTION_TILE(scalar_bytes) ((scalar_bytes) > 8 ? 32 : 64)
#define SUBSTITUTION_MAIL_HEAD 32 /* scalars before the unknowns, which keep the counter apart from them */
