#include "app/launcher.h"

#include "comm/attach.h"

#include <stdlib.h>
#include <unistd.h>

#ifdef OPEN_MPI
#define LIBRARY_NAME "Open MPI"
#define SLURM_PLUGIN "pmix"
#else
#define LIBRARY_NAME "MPICH or one of its relatives"
#define SLURM_PLUGIN "pmi2"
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

static int number_in(const char *variable)
{
    const char *text = getenv(variable);
    return text ? (int)strtol(text, NULL, 10) : 0;
}

/* The shell of `srun -n 4 --pty bash` is the first of four tasks, but what is typed there runs once. */
static bool is_task_with_terminal(void)
{
    return getenv("SLURM_PTY_PORT") && number_in("SLURM_PROCID") == 0;
}

/* That shell also hands on the variables of Slurm's MPI plug-in, and MPI would wait for the other tasks. It
 * gives each command a process group of its own, which a script that is the task does not. */
static bool is_typed_in_task(void)
{
    const bool has_inner_launcher =
        getenv("OMPI_COMM_WORLD_SIZE") || getenv("MPI_LOCALNRANKS") || getenv("MV2_COMM_WORLD_SIZE");
    const pid_t shell = number_in("SLURM_TASK_PID");
    return is_task_with_terminal() && !has_inner_launcher && getsid(0) == shell && getpgrp() != shell;
}

static const Launcher *find_launcher(void)
{
    const Launcher *srun = &launchers[COUNT_OF(launchers) - 1];
    for (const Launcher *launcher = launchers; launcher <= srun; launcher++)
        if (getenv(launcher->size_variable))
            return launcher == srun && is_task_with_terminal() ? NULL : launcher;
    return NULL;
}

int launcher_rank(void)
{
    const Launcher *launcher = find_launcher();
    return launcher ? number_in(launcher->rank_variable) : 0;
}

/* Refuses a launch of several processes that each believe they are alone. */
static Status confirm(Fault *fault, int ranks)
{
    const Launcher *launcher = find_launcher();
    if (ranks > 1 || !launcher || number_in(launcher->size_variable) <= 1)
        return STATUS_OK;
    return fault_set(fault, STATUS_USAGE,
                     "the launcher does not match the MPI library: %s started %d processes, but each would "
                     "run alone as rank 0. echelon was built with " LIBRARY_NAME
                     "; start it with that library's mpirun, or with srun --mpi=" SLURM_PLUGIN
                     ". If each is to work by itself, give --alone",
                     launcher->name, number_in(launcher->size_variable));
}

/* By itself Open MPI is slow to start, and fails now and then over a folder that all such runs share. */
static bool may_have_peers(void)
{
#ifdef OPEN_MPI
    return getenv("OMPI_COMM_WORLD_SIZE") || getenv("PMIX_RANK") || getenv("PMI_RANK") ||
           getenv("ALPS_APP_PE");
#else
    return true; /* each of MPICH's relatives has launchers of its own */
#endif
}

Comm *launcher_join(bool alone, Fault *fault, Profile *profile)
{
    /* Otherwise hwloc, inside MPI or PoCL, starts OpenCL before this rank has set it up. */
    setenv("HWLOC_COMPONENTS", "-opencl", 0);
    if (alone || is_typed_in_task())
        return comm_alone(fault, profile);
    if (!may_have_peers())
        return confirm(fault, 1) == STATUS_OK ? comm_alone(fault, profile) : NULL;
    int threading;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &threading);
    Comm *comm = comm_attach(MPI_COMM_WORLD, fault, profile);
    if (comm && confirm(fault, comm_size(comm)) == STATUS_OK)
        return comm;
    launcher_leave(comm);
    return NULL;
}

void launcher_leave(Comm *comm)
{
    comm_detach(comm);
    int was_started, has_ended;
    MPI_Initialized(&was_started);
    MPI_Finalized(&has_ended);
    if (was_started && !has_ended)
        MPI_Finalize();
}
