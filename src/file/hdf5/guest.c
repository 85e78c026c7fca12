#include "file/hdf5/guest.h"

#include <hdf5.h>
#include <pthread.h>

static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;

static _Thread_local struct {
    bool is_open, has_entered;
    H5E_auto2_t printer;
    void *printer_data;
} use;

#ifdef H5_HAVE_THREADSAFE
static const bool takes_turns = false;
#else
static const bool takes_turns = true;
#endif

void h5_begin_use(void)
{
    use.is_open = true;
}

bool h5_silence(void)
{
    if (use.is_open && !use.has_entered) {
        if (takes_turns)
            pthread_mutex_lock(&turn);
        use.has_entered = true;
        H5Eget_auto2(H5E_DEFAULT, &use.printer, &use.printer_data);
    }
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    return use.is_open;
}

void h5_end_use(void)
{
    if (use.has_entered) {
        H5Eclear2(H5E_DEFAULT);
        H5Eset_auto2(H5E_DEFAULT, use.printer, use.printer_data);
        if (takes_turns)
            pthread_mutex_unlock(&turn);
    }
    use.is_open = use.has_entered = false;
}

void h5_forgo_shutdown(void)
{
    H5dont_atexit();
}
