#include "comm/handle.h"

#include "comm/attach.h"

bool comm_mpi_is_running(void)
{
    int has_started = 0, has_ended = 0;
    MPI_Initialized(&has_started);
    MPI_Finalized(&has_ended);
    return has_started && !has_ended;
}

Comm *comm_attach_handle(int handle, Fault *fault, Profile *profile)
{
    if (!comm_mpi_is_running()) {
        fault_set(
            fault, STATUS_USAGE,
            "MPI is not running; initialize it first, with the MPI library that echelon was built with");
        return NULL;
    }
    MPI_Comm ranks = MPI_Comm_f2c(handle);
    int joins_two_groups = 0;
    if (ranks && ranks != MPI_COMM_NULL && MPI_Comm_test_inter(ranks, &joins_two_groups) == MPI_SUCCESS &&
        !joins_two_groups)
        return comm_attach(ranks, fault, profile);
    fault_set(fault, STATUS_USAGE, "the communicator is %s; give one that this rank belongs to",
              joins_two_groups ? "an intercommunicator" : "null");
    return NULL;
}
