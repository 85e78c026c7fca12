/* What `echelon inspect` lists. All local. */
#pragma once

#include "base/fault.h"
#include "base/storage.h"

/* The texts last for the call only. `name` and `remark` quote the file, so they may hold any bytes. */
typedef struct {
    const char *name;   /* what follows "FILE:" to name it; empty for the whole file */
    const char *shape;  /* as echelon reads it: "2 x 3", "309", "4 slices of 2 x 3"; empty if unknown */
    const char *type;   /* as stored: "float64", "int16", "sparse complex128"; empty if unknown */
    const char *writer; /* "MATLAB", "Matrix Market", "unmarked HDF5" */
    const char *order;  /* "row", "column", "row (assumed)"; empty where it has no meaning */
    bool is_readable;
    const char *remark; /* why it is not readable, or else what is skipped or doubtful; may be empty */
} Listing;

typedef void ShowListing(void *listener, const Listing *listing);

/* Calls `show` for each matrix of a file, or for the one that a fuller name picks. */
Status inspect_file(Fault *fault, const char *name, Order order, TextOptions text, ShowListing *show,
                    void *listener);
