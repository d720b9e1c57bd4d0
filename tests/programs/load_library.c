/* Loads the library argv[1] with dlopen, and calls its run_team(). */
#include <dlfcn.h>
#include <stddef.h>

int main(int argc, char** argv) {
  void* library = argc > 1 ? dlopen(argv[1], RTLD_NOW | RTLD_LOCAL) : NULL;
  void (*run_team)(void) = library != NULL ? dlsym(library, "run_team") : NULL;
  if (run_team == NULL) return 2;
  run_team();
  return 0;
}
