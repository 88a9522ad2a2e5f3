/* uring-reader FILE
 * Reads the first MiB of FILE again and again, past the page cache, through io_uring. The kernel
 * counts those waits as iowait although they are interruptible. Exits 77 where that cannot be done.
 */
#include "../../process/src/truth.h"
#include <linux/io_uring.h>
#include <sys/mman.h>
#include <sys/syscall.h>

enum { READS = 50, PAGE = 4096, SIZE = 1 << 20, UNSUPPORTED = 77 };

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    struct io_uring_params layout = {0};
    int ring = (int)syscall(SYS_io_uring_setup, 1, &layout);
    int file = open(argv[1], O_RDONLY | O_DIRECT);
    if (ring < 0 || file < 0)
        return UNSUPPORTED;
    char *queues = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQ_RING);
    struct io_uring_sqe *entry =
        mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQES);
    CHECK(queues != MAP_FAILED && entry != MAP_FAILED);
    *entry = (struct io_uring_sqe){.opcode = IORING_OP_READ,
                                   .fd = file,
                                   .addr = (unsigned long)aligned_alloc(PAGE, SIZE),
                                   .len = SIZE};
    for (int i = 0; i < READS; i++) {
        ++*(unsigned *)(queues + layout.sq_off.tail);
        CHECK(syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0) == 1);
        ++*(unsigned *)(queues + layout.cq_off.head);
    }
}
