/* How a matrix lies in a file. */
#pragma once

typedef enum { ORDER_UNSTATED, ORDER_ROW, ORDER_COLUMN } Order;
typedef enum { TRIANGLE_BOTH, TRIANGLE_UPPER, TRIANGLE_LOWER } Triangle;
