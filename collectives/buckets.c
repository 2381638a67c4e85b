// Bucket sizes depend on the model alone, so that a rerun adds its numbers in the same order.
#include "collectives/buckets.h"

#include "core/numbers.h"

bool xl_next_bucket(xl_bucket_cutter *cutter, int64_t complete, xl_bucket *bucket) {
    // About eight buckets hide most of the traffic. Below 1 MiB latency outweighs the overlap, and
    // above 32 MiB the links are already saturated.
    const int64_t smallest = (1 << 20) / sizeof(float);
    const int64_t wanted = xl_min(xl_max(cutter->total / 8, smallest), 32 * smallest);
    const int64_t waiting = complete - cutter->issued;
    if (waiting == 0 || (waiting < wanted && complete < cutter->total))
        return false;
    *bucket = (xl_bucket){cutter->issued, complete};
    cutter->issued = complete;
    return true;
}
