// Leaves out Open MPI's own leaks, through MPI's profiling interface. It loses memory as it starts
// and as it ends, in modules that it then unloads, so no suppression could name them.
#include <sanitizer/lsan_interface.h>

// This is compiled on the link line, which has no path to mpi.h.
int MPI_Init_thread(int *count, char ***arguments, int required, int *provided);
int PMPI_Init_thread(int *count, char ***arguments, int required, int *provided);
int MPI_Finalize(void);
int PMPI_Finalize(void);

int MPI_Init_thread(int *count, char ***arguments, int required, int *provided) {
    __lsan_disable();
    const int code = PMPI_Init_thread(count, arguments, required, provided);
    __lsan_enable();
    return code;
}

int MPI_Finalize(void) {
    __lsan_do_leak_check(); // in place of the one at exit
    return PMPI_Finalize();
}
