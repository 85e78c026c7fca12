/* Starting MPI, and what the environment says about the launcher that started this process. */
#include "comm/attach.h"

#include <mpi.h>
#include <stdlib.h>

#ifdef OPEN_MPI
#define LIBRARY_NAME "Open MPI"
#else
#define LIBRARY_NAME "an MPI library other than Open MPI"
#endif

typedef struct {
    const char *name, *size_variable, *rank_variable;
} Launcher;

/* Innermost first: an mpirun inside a Slurm step is the one that counts. */
static const Launcher launchers[] = {
    {"Open MPI's mpirun", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK"},
    {"a PMI launcher (the mpiexec of MPICH or Intel MPI, or srun --mpi=pmi2)", "PMI_SIZE", "PMI_RANK"},
    {"MVAPICH's mpirun_rsh", "MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_RANK"},
    {"srun", "SLURM_STEP_NUM_TASKS", "SLURM_PROCID"}};

static const Launcher *find_launcher(void)
{
    for (size_t i = 0; i < COUNT_OF(launchers); i++)
        if (getenv(launchers[i].size_variable))
            return &launchers[i];
    return NULL;
}

static int number_in(const char *variable)
{
    const char *text = getenv(variable);
    return text ? (int)strtol(text, NULL, 10) : 0;
}

int comm_launcher_rank(void)
{
    const Launcher *launcher = find_launcher();
    return launcher ? number_in(launcher->rank_variable) : 0;
}

/* Refuses a launch of several processes that each believe they are alone. */
static Status launcher_confirm(Fault *fault, int ranks)
{
    const Launcher *launcher = find_launcher();
    if (ranks > 1 || !launcher || number_in(launcher->size_variable) <= 1)
        return STATUS_OK;
    return fault_set(fault, STATUS_USAGE,
                     "the launcher does not match the MPI library: %s started %d processes, but each would "
                     "run alone as rank 0. echelon was built with " LIBRARY_NAME
                     "; start it with that library's mpirun, or with srun --mpi=pmix",
                     launcher->name, number_in(launcher->size_variable));
}

#ifdef OPEN_MPI
static bool has_process_manager(void)
{
    return getenv("OMPI_COMM_WORLD_SIZE") || getenv("PMIX_RANK") || getenv("PMI_RANK") ||
           getenv("ALPS_APP_PE");
}

/* A lone rank needs no daemon, no ssh, no search for networks, and nothing from Slurm. */
static void prepare_singleton(void)
{
    setenv("OMPI_MCA_ess_singleton_isolated", "1", 0);
    unsetenv("SLURM_NODELIST");
    setenv("OMPI_MCA_pml", "ob1", 0);
    setenv("OMPI_MCA_btl", "self", 0);
}
#endif

/* Sets up MPI's environment, and refuses a launch in which it would abort. */
static Status launcher_prepare(Fault *fault)
{
    /* Otherwise hwloc starts OpenCL inside MPI_Init, before this rank has set it up. */
    setenv("HWLOC_COMPONENTS", "-opencl", 0);
#ifdef OPEN_MPI
    if (!has_process_manager()) {
        TRY(launcher_confirm(fault, 1));
        prepare_singleton();
    }
#endif
    return fault->status;
}

Comm *comm_start(Fault *fault, Profile *profile)
{
    if (launcher_prepare(fault) != STATUS_OK)
        return NULL;
    int threading;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &threading);
    Comm *comm = comm_attach(MPI_COMM_WORLD, fault, profile);
    if (comm && launcher_confirm(fault, comm_size(comm)) == STATUS_OK)
        return comm;
    comm_finish(comm);
    return NULL;
}

void comm_finish(Comm *comm)
{
    comm_detach(comm);
    int was_started;
    MPI_Initialized(&was_started);
    if (was_started)
        MPI_Finalize();
}
