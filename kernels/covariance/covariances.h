/* What the covariance kernel and its launcher share. */
typedef enum {
    COVARIANCE_GAUSSIAN,
    COVARIANCE_EXPONENTIAL,
    COVARIANCE_MATERN32,
    COVARIANCE_MATERN52,
    COVARIANCE_COUNT
} CovarianceKind;

/* The tile of one work-group: a band of rows that share each load of a column's coordinate. */
#define COVARIANCE_ROWS 8
#define COVARIANCE_COLUMNS GROUP_THREADS
