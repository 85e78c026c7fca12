#include "file/hdf5/guest.h"

#include <hdf5.h>
#include <pthread.h>

static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;

static _Thread_local struct {
    bool is_visiting, has_entered;
    H5E_auto2_t printer;
    void *printer_data;
} visit;

#ifdef H5_HAVE_THREADSAFE
static const bool takes_turns = false;
#else
static const bool takes_turns = true;
#endif

void h5_begin_visit(void)
{
    visit.is_visiting = true;
}

bool h5_silence(void)
{
    if (visit.is_visiting && !visit.has_entered) {
        if (takes_turns)
            pthread_mutex_lock(&turn);
        visit.has_entered = true;
        H5Eget_auto2(H5E_DEFAULT, &visit.printer, &visit.printer_data);
    }
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    return visit.is_visiting;
}

void h5_end_visit(void)
{
    if (visit.has_entered) {
        H5Eclear2(H5E_DEFAULT);
        H5Eset_auto2(H5E_DEFAULT, visit.printer, visit.printer_data);
        if (takes_turns)
            pthread_mutex_unlock(&turn);
    }
    visit.is_visiting = visit.has_entered = false;
}

void h5_forgo_shutdown(void)
{
    H5dont_atexit();
}
