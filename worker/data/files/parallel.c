// An OpenMP loop that carries a failure's message back to the calling thread.
#include "worker/data/files/parallel.h"

#include <stdio.h>

#include "core/activity.h"

xl_status xl_work_in_parallel(int64_t count, xl_piece_of_work *work, void *context) {
    _Atomic int64_t failed = count;
    xl_status result = XL_OK;
    char message[XL_MAX_MESSAGE];
#pragma omp parallel
    {
        xl_scratch_memory scratch = {0};
#pragma omp for schedule(dynamic)
        for (int64_t index = 0; index < count; index++) {
            xl_reuse_scratch(&scratch);
            const xl_status status = index < failed ? work(context, index, &scratch) : XL_OK;
            xl_note_progress();
            if (status == XL_OK)
                continue;
#pragma omp critical
            if (index < failed) {
                failed = index;
                result = status;
                snprintf(message, sizeof message, "%s", xl_error_message());
            }
        }
        xl_free_scratch(&scratch);
    }
    return result == XL_OK ? XL_OK : xl_fail(result, "%s", message);
}
