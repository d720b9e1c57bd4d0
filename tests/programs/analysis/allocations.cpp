// Gets memory in the ways that C++ has. As a library, it lets a program without C++ do so.
#include <cstring>
#include <memory>
#include <new>
#include <vector>

#include "use_memory.h"

namespace {

constexpr std::size_t size = 4 << 20;

struct alignas(256) Aligned {
  char bytes[size];
};

void fill_and_use(const char* name, void* block) {
  use_memory(name, std::memset(block, 1, size), size, 0.05);
}

}  // namespace

extern "C" int use_each_new() {
  const std::vector<char> vector(size, 1);  // [vector]
  use_memory("vector", vector.data(), size, 0.05);
  const auto unique = std::make_unique<char[]>(size);  // [unique]
  fill_and_use("unique", unique.get());
  char* array = new char[size];  // [array]
  fill_and_use("array", array);
  delete[] array;
  char* nothrow = new (std::nothrow) char[size];  // [nothrow]
  fill_and_use("nothrow", nothrow);
  delete[] nothrow;
  auto* aligned = new Aligned;  // [aligned]
  fill_and_use("aligned", aligned);
  const volatile bool is_aligned = reinterpret_cast<std::size_t>(aligned) % alignof(Aligned) == 0;
  delete aligned;
#ifdef SKIP_FAILURE
  return is_aligned ? 0 : 2;
#else
  try {
    printf("%p\n", operator new(std::size_t{1} << 60U));
  } catch (const std::bad_alloc&) {
    return is_aligned && operator new(std::size_t{1} << 60U, std::nothrow) == nullptr ? 0 : 2;
  }
  return 1;  // NOLINT(clang-analyzer-cplusplus.NewDeleteLeaks): no machine has that much.
#endif
}

int main() { return use_each_new(); }
