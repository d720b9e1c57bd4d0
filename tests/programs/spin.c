/* Keeps its OpenMP threads busy until it is killed. usage: spin [MEGABYTES], which they touch first. */
#include <stdlib.h>

int main(int argc, char** argv) {
  const long bytes = argc > 1 ? strtol(argv[1], NULL, 10) << 20 : 1;
  volatile char* data = malloc((size_t)bytes);
  if (data == NULL) return 1;
#pragma omp parallel
  {
#pragma omp for
    for (long i = 0; i < bytes; i += 4096) data[i] = 1;
    while (data[0] == 1) {
    }
  }
  free((void*)data);
}
