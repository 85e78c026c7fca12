/* Covariances of points, on one device. */
#pragma once

#include "covariance/covariances.h"
#include "local/row_map.h"

/* The type in which a device holds points, and computes their covariances. */
ScalarType coordinate_type(const Device *device);

/* A[i][j] becomes the covariance of the points in column i of `down` and column j of `across`, whose rows
 * are padded to a multiple of COVARIANCE_ROWS. `factors` is one row: each coordinate's reciprocal length, and
 * then the variance. Points with twice as many rows have their coordinates' remainders in the rest. */
void local_covariance(Queue *queue, CovarianceKind kind, View down, View across, View factors, View A);
