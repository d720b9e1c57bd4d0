#include <unistd.h>

#include "property.hpp"
#include "symbols/address_space.hpp"
#include "symbols/names.hpp"
#include "symbols/unwinding.hpp"

namespace numawise {
namespace {

TEST_CASE("linkers' names become those of the source") {
  const std::vector<std::pair<std::string, std::string>> names{
      {"solve", "solve"},
      {"solve.constprop.0.cold", "solve"},
      {"solve._omp_fn.3", "solve"},
      {"solve.omp_outlined_debug__", "solve"},
      {"memcpy@plt", "memcpy@plt"},
      {"_Znwm@plt", "operator new@plt"},
      {"_Znam", "operator new[]"},
      {"_ZN9LAMMPS_NS9PairLJCut7computeEii", "LAMMPS_NS::PairLJCut::compute"},
      {"_ZNK4GridIdE5sweepEv._omp_fn.0", "Grid<>::sweep"},
      {"_Z3dotIdET_PKS0_m", "dot<>"},
      {"_Z4makeIiESt6vectorIT_SaIS1_EEv", "make<>"},
      {"_Z3addIiEDTplfp_fp_ET_", "add<>"},
      {"_ZN12_GLOBAL__N_14stepEv", "step"},
      {"_Z4nameB5cxx11v", "name"},
      {"_ZZ4mainENKUliE_clEi", "main::{lambda}::operator()"},
      {"_ZZNK1A3runEvENKUlvE0_clEv", "A::run::{lambda}::operator()"},
      {"_ZNK1AltERKS_", "A::operator<"},
      {"_ZlsIiER1AS1_T_", "operator<<<>"},
      {"_ZNK1AcvbEv", "A::operator bool"},
      {"_Z13operator_normv", "operator_norm"},
      {"_ZNSt6vectorIdSaIdEED2Ev", "std::vector<>::~vector"},
      {"_Zbroken", "_Zbroken"},
      {"__ocean_MOD_advect", "ocean::advect"},
      {"ocean_mp_advect_", "ocean::advect"},
      {"_QMoceanPadvect", "ocean::advect"},
      {"dgemm_", "dgemm"},
      {"MAIN__._omp_fn.0", "MAIN"},
      {"__errno_location", "__errno_location"}};
  for (const auto& [symbol, readable] : names) CHECK(readable_name(symbol) == readable);
}

TEST_CASE("a damaged C++ name still gets a name") {
  check_property([] {
    std::string symbol = draw_from<std::string>(
        {"_ZZNK1A3runEvENKUlvE0_clEv", "_Z4makeIiESt6vectorIT_SaIS1_EEv", "_ZlsIiER1AS1_T_"});
    symbol[draw(2, static_cast<int>(symbol.size()) - 1)] = static_cast<char>(draw('0', 'z'));
    RC_ASSERT(!readable_name(symbol).empty());
  });
}

TEST_CASE("libraries are known by their files' names") {
  const std::vector<std::pair<std::string, Library>> paths{
      {"/lib/libc.so.6", Library::c_library},
      {"/lib64/libc-2.28.so", Library::c_library},
      {"[vdso]", Library::c_library},
      {"/site/scipy.libs/libgomp-a34b3233.so.1.0.0", Library::openmp},
      {"/usr/lib/openmpi/lib/openmpi3/mca_btl_vader.so", Library::mpi},
      {"/usr/lib/libopen-pal.so.40", Library::mpi},
      {"/usr/bin/python3.11", Library::python},
      {"/usr/lib/libopenblas.so.0", Library::none},
      {"/usr/lib/libcurl.so.4", Library::none},
      {"/home/me/mca_solver", Library::none},
      {"/home/me/libmpi.so/app", Library::none}};
  for (const auto& [path, library] : paths) {
    INFO(path);
    CHECK(library_named(path) == library);
  }
}

/// The registers and the stack of the function that it is inlined into.
struct CapturedStack {
  Registers registers{.known = 1U << stack_pointer_register};
  std::vector<std::uint8_t> bytes = std::vector<std::uint8_t>(512);
};

[[gnu::noinline, gnu::no_sanitize_address]] void capture_stack(CapturedStack& captured) {
  const volatile std::uint8_t* top = nullptr;
  // It makes the function keep a frame pointer, at any level of optimisation.
  asm volatile("" : : "r"(__builtin_frame_address(0)));
#if defined(__aarch64__)
  asm volatile("adr %0, .\n\tmov %1, sp" : "=r"(captured.registers.instruction), "=r"(top));
#else
  asm volatile("lea 0(%%rip), %0\n\tmov %%rsp, %1" : "=r"(captured.registers.instruction), "=r"(top));
#endif
  captured.registers.values[stack_pointer_register] = reinterpret_cast<std::uintptr_t>(top);
  for (std::uint8_t& byte : captured.bytes) byte = *top++;
}

[[gnu::noinline]] void call_capture_stack(CapturedStack& captured) {
  capture_stack(captured);
  asm volatile("");
}

TEST_CASE("a stack is unwound from the stack pointer alone, as that of a sleeping thread") {
  Symbols symbols;
  AddressSpace space(getpid(), symbols);
  CapturedStack captured;
  call_capture_stack(captured);
  std::vector<CodeAddress> frames;
  space.unwind(captured.registers, captured.bytes, frames);
  REQUIRE(frames.size() >= 2);
  CHECK(symbols.function_name(frames[0]) == "numawise::capture_stack");
  CHECK(symbols.function_name(frames[1]) == "numawise::call_capture_stack");
  space.unwind(captured.registers, {}, frames);
  CHECK(frames.size() == 1);
}

TEST_CASE("a static variable is found from an address inside it") {
  static std::array<double, 100'000> field_in_bss;
  Symbols symbols;
  AddressSpace space(getpid(), symbols);
  const std::optional<Variable> found =
      space.variable_at(reinterpret_cast<std::uintptr_t>(&field_in_bss.back()));
  REQUIRE(found);
  CHECK(found->address == reinterpret_cast<std::uintptr_t>(field_in_bss.data()));
  CHECK(symbols.declaration_of(found->symbol->start).function.ends_with("::field_in_bss"));
  CHECK(!space.variable_at(reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0))));
}

TEST_CASE("no rule makes a walk read outside its copy of the stack") {
  check_property([] {
    const auto operations = [] {
      std::vector<FrameOperation> drawn(draw(0, 12));
      for (FrameOperation& one : drawn) {
        one = {draw_from<std::uint8_t>({0x06, 0x1c, 0x22, 0x23, 0x24, 0x38, 0x77, 0x92, 0x9c, 0x9f, 0xff}),
               static_cast<std::uint64_t>(draw(-40, 40)), static_cast<std::uint64_t>(draw(-40, 40))};
      }
      return drawn;
    };
    Registers registers;
    registers.values.fill(1000);
    const std::vector<std::uint8_t> stack(draw(0, 32), 7);
    FrameWalk walk(registers, stack);
    const bool has_caller = walk.step({.frame_address = {{0x92, stack_pointer_register, 16}},
                                       .saved = {{3, operations()}},
                                       .return_address = {{0x9c}, {0x23, static_cast<std::uint64_t>(-8)}}});
    RC_ASSERT(has_caller == (stack.size() >= 16));
    walk.step({.frame_address = operations(), .return_address = operations()});
  });
}

}  // namespace
}  // namespace numawise
