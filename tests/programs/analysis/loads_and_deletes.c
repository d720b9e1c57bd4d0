/* One after the other, loads each library, deletes its file, calls its function "caller", and unloads it. */
#include <dlfcn.h>
#include <unistd.h>

int main(int count, char** arguments) {
  for (int index = 1; index < count; ++index) {
    void* library = dlopen(arguments[index], RTLD_NOW);
    if (library == NULL || unlink(arguments[index]) != 0) return 1;
    double (*caller)(long) = (double (*)(long))dlsym(library, "caller");
    if (caller(25000000) < 0 || dlclose(library) != 0) return 1;
  }
  return 0;
}
