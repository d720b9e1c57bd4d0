/* The libraries that pinning knows, as starts of file names joined by colons. The copy in a Python wheel
 * keeps the start of its name, as in libgomp-a34b3233.so.1. */
#ifndef NUMAWISE_SHIM_LIBRARIES_H
#define NUMAWISE_SHIM_LIBRARIES_H

/* AMD's and Arm's compilers ship libomp too. */
#define LLVM_RUNTIMES "libomp.:libomp-:libomp5:libiomp5"
/* Cray's, Fujitsu's and IBM's. The shim pins their threads as they start, so that nothing depends on how such
 * a runtime reads OMP_PLACES. */
#define PREPLACED_RUNTIMES "libcraymp:libfjomp:libxlsmp"
#define OPENMP_RUNTIMES "libgomp:libnvomp:" LLVM_RUNTIMES ":" PREPLACED_RUNTIMES

#define TBB_LIBRARY "libtbb"
#define WORKER_RUNTIMES TBB_LIBRARY ":libpython"

#define OPENBLAS_LIBRARIES "libopenblas:libscipy_openblas"
#define BLIS_LIBRARIES "libblis"
/* Distributions and conda install any implementation under these names. */
#define ANY_BLAS_LIBRARIES "libblas.:libblas-:libblas64:libcblas:liblapack:libflexiblas"
/* Each has a pool of threads that work beside the caller while it is in the library. */
#define COMPUTE_LIBRARIES                                      \
  OPENBLAS_LIBRARIES ":" BLIS_LIBRARIES ":" ANY_BLAS_LIBRARIES \
                     ":libmkl_:libarmpl:libnvpl_:libsci_:libfjlapack:libessl:libflame:libtatlas:libfftw3"

#endif
