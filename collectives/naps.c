// MPI's own waits spin, and so take a core from whoever they wait for.
#include <unistd.h>

#include "collectives/mpi_shared.h"

enum { NAP_MICROSECONDS = 500 };

static xl_status nap_until_done(MPI_Request *request) {
    for (int done = 0;; usleep(NAP_MICROSECONDS)) {
        XL_MPI(MPI_Test(request, &done, MPI_STATUS_IGNORE));
        if (done)
            return XL_OK;
    }
}

xl_status xl_sleep_until_all_come(MPI_Comm ranks) {
    MPI_Request request = MPI_REQUEST_NULL;
    XL_MPI(MPI_Ibarrier(ranks, &request));
    XL_TRY_SPENDING(XL_WAITING, nap_until_done(&request));
    return XL_OK;
}
