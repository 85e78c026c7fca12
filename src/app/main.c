#include "app/cli/help.h"
#include "app/commands/agreement.h"
#include "app/commands/step.h"
#include "app/job/run.h"
#include "app/launcher.h"
#include "app/report/document.h"
#include "app/signals.h"
#include "command/parse.h"
#include "file/hdf5/guest.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool is_at_work;

/* PoCL's compiler calls exit(1) when it cannot write its temporary files. That code is none of ours. */
static void explain_early_exit(void)
{
    if (!is_at_work)
        return;
    fputs("echelon: the OpenCL driver or another library gave up; check the file-size limit (ulimit -f), and "
          "the free space for the driver's cache (POCL_CACHE_DIR)\n",
          stderr);
    _exit(STATUS_RESOURCE);
}

/* ECHELON_INJECT=SITE:COUNT:RANK makes the COUNT-th call at SITE fail on that rank, for tests. */
static void inject_fault(Session *session, const char *text)
{
    static const char *const sites[] = {[SITE_DEVICE] = "device:",
                                        [SITE_ALLOCATION] = "allocation:",
                                        [SITE_READ] = "read:",
                                        [SITE_WRITE] = "write:",
                                        [SITE_RESULT] = "result:"};
    for (FaultSite site = SITE_DEVICE; site < COUNT_OF(sites); site++) {
        char *end = NULL;
        if (strncmp(text, sites[site], strlen(sites[site])) != 0)
            continue;
        const Index count = strtoll(text + strlen(sites[site]), &end, 10);
        const long rank = *end == ':' && end[1] ? strtol(end + 1, &end, 10) : -1;
        if (count < 1 || rank < 0 || *end)
            break;
        session->fault.injected_site = rank == session->rank ? site : SITE_NONE;
        session->fault.injected_countdown = count;
        return;
    }
    fault_set(&session->fault, STATUS_USAGE,
              "ECHELON_INJECT is '%s'; unset it, or write SITE:COUNT:RANK with the site device, allocation, "
              "read, write or result",
              text);
}

/* Collective. A variable that was left set must not spoil a result in silence. */
static void heed_injection(Session *session)
{
    const char *text = getenv("ECHELON_INJECT");
    double is_set = text && *text;
    if (text && *text)
        inject_fault(session, text);
    if (session->cx.comm)
        comm_reduce_all(session->cx.comm, &is_set, 1, REDUCE_MAX);
    session->has_injection = is_set > 0;
    if (session->has_injection && session->rank == 0)
        fputs("echelon: warning: " INJECTION_WARNING "\n", stderr);
}

/* The next file to be opened would take a closed stream's place, and get what is printed. */
static void occupy_closed_streams(void)
{
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0)
            open("/dev/null", O_RDONLY);
}

static void print_fault(Fault *fault)
{
    message_unmark(fault->message);
    fprintf(stderr, "echelon: %s\n", fault->message);
}

/* Needs no MPI, so that it works on a login node. */
static Status inform(const Command *command)
{
    if (!command->alone && launcher_rank() != 0)
        return STATUS_OK;
    if (command->help)
        help_print(stdout, command->operation);
    else
        puts("echelon " ECHELON_VERSION);
    Fault fault = {0};
    if (require_printed(stdout, &fault) != STATUS_OK)
        print_fault(&fault);
    return fault.status;
}

static Status run_command(Session *session, const Command *command)
{
    Step step;
    if (step_begin(session, &step, command) == STATUS_OK)
        step_perform(session, &step);
    return step_end(session, &step, NULL);
}

static Status execute(Session *session, const Command *command)
{
    session->out = is_standard_output(command->report) ? stderr : stdout;
    session_start(session, command->alone);
    if (!session->usages) {
        print_fault(&session->fault);
        return STATUS_RESOURCE; /* without MPI's farewell, so that the launcher ends the other ranks */
    }
    heed_injection(session);
    const bool is_job = !refuse_unlike_commands(session, command) && command->operation == &utility_run;
    session->job_is_single = command->settings.has_type && !type_is_double(command->settings.type);
    is_at_work = atexit(explain_early_exit) == 0;
    const Status status = is_job ? run_job(session, command) : run_command(session, command);
    is_at_work = false;
    fflush(stdout);
    /* A driver may still be compiling. That cannot be cancelled, nor survive the handlers that exit() runs.
     */
    if (status == STATUS_INTERRUPTED) {
        launcher_leave(session->cx.comm);
        _exit(STATUS_INTERRUPTED);
    }
    session_finish(session);
    return status;
}

/* NULL with another LAPACK. On small problems its threads only wait for each other, and change the bits. */
void openblas_set_num_threads(int count) __attribute__((weak));

int main(int argc, char **argv)
{
    if (openblas_set_num_threads)
        openblas_set_num_threads(1);
    static Session session;
    profile_restart(&session.profile, clock_seconds());
    occupy_closed_streams();
    session.cx.stop = signals_watch();
    h5_forgo_shutdown();
    setvbuf(stderr, NULL, _IOLBF, BUFSIZ); /* a launcher then forwards each message in one piece */

    Command command;
    const Status parsed = command_parse(&command, argv + 1, argc - 1, NULL, &session.fault);
    const Status status = parsed == STATUS_OK && (command.help || command.version)
                              ? inform(&command)
                              : execute(&session, &command);
    command_destroy(&command);
    return (int)status;
}
