/* Loads a library, deletes its file at once, and calls its function "caller". */
#include <dlfcn.h>
#include <unistd.h>

int main(int count, char** arguments) {
  void* library = count > 1 ? dlopen(arguments[1], RTLD_NOW) : NULL;
  if (library == NULL || unlink(arguments[1]) != 0) return 1;
  double (*caller)(long) = (double (*)(long))dlsym(library, "caller");
  return caller(5000000) < 0;
}
