// The five functions of libnuma that this directory calls, for libnumawise.so and the portable tarball.
// Neither may need a library beyond the system's. libnuma.a cannot be linked into a shared library, and
// conda-forge, which the tarball is built from, has none.
#include <sys/syscall.h>
#include <unistd.h>

long get_mempolicy(int* mode, unsigned long* nodes, unsigned long bits, void* address, unsigned flags) {
  return syscall(SYS_get_mempolicy, mode, nodes, bits, address, (unsigned long)flags);
}

long set_mempolicy(int mode, const unsigned long* nodes, unsigned long bits) {
  return syscall(SYS_set_mempolicy, mode, nodes, bits);
}

long mbind(void* start, unsigned long size, int mode, const unsigned long* nodes, unsigned long bits,
           unsigned flags) {
  return syscall(SYS_mbind, start, size, (long)mode, nodes, bits, flags);
}

long move_pages(int process, unsigned long count, void** pages, const int* nodes, int* status, int flags) {
  return syscall(SYS_move_pages, process, count, pages, nodes, status, flags);
}

long migrate_pages(int process, unsigned long bits, const unsigned long* from, const unsigned long* to) {
  return syscall(SYS_migrate_pages, process, bits, from, to);
}
