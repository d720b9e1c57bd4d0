#include <algorithm>
#include <map>

#include "../programs/variant_check.hpp"
#include "kernels/dispatch.hpp"
#include "kernels/emit.hpp"
#include "kernels/reference.hpp"
#include "measure/stream.hpp"
#include "property.hpp"
#include "topology/load.hpp"

namespace numawise {
namespace {

Kernel kernel_of(const std::string& content) { return parse_kernel(SourceFile("k.txt", content)); }

/// Runs a real variant of `name`, but on one line too few.
const char* shortened_variant = "";
std::uint64_t cut_short(const NumawiseOperands* operands, std::size_t lines, std::size_t sweeps) {
  return select_variants(shortened_variant, Stores::any, false).variants[0].loop(operands, lines - 1, sweeps);
}

std::uint64_t do_nothing(const NumawiseOperands* /*operands*/, std::size_t /*lines*/,
                         std::size_t /*sweeps*/) {
  return 0;
}

}  // namespace

TEST_CASE("flops, bytes and streams follow from the loop") {
  const Kernel triad = find_kernel("triad").kernel;
  CHECK(triad.flops() == 2);
  CHECK(triad.bytes() == 32);
  CHECK(triad.loads() == 3);
  CHECK(triad.written == 0);
  CHECK(find_kernel("stream").kernel.bytes() == 24);
  CHECK(find_kernel("copy").kernel.written == 1);
  CHECK(find_kernel("load").kernel.stores() == 0);
  CHECK(find_kernel("store").kernel.loads() == 0);
  CHECK(kernel_of("loop a[i] = b[i] * b[i]").bytes() == 16);
  CHECK_FALSE(kernel_of("loop a[i] = (b[i] + s) * t").can_fuse());
  CHECK(kernel_of("LOOP S = s + A[I] * b[i] - 1").flops() == 3);
}

TEST_CASE("the other kernels have the figures that LIKWID's users expect") {
  const std::map<std::string, std::pair<std::size_t, std::size_t>> flops_and_bytes{
      {"update", {0, 16}},  {"sum", {1, 8}},        {"ddot", {2, 16}},      {"daxpy", {2, 24}},
      {"divide", {1, 16}},  {"triad_div", {2, 32}}, {"peakflops", {24, 8}}, {"clload", {0, 64}},
      {"clcopy", {0, 128}}, {"gather", {1, 24}},    {"triad_sp", {2, 16}}};
  for (const auto& [name, figures] : flops_and_bytes) {
    const Kernel kernel = find_kernel(name).kernel;
    CHECK(std::pair(kernel.flops(), kernel.bytes()) == figures);
  }
}

TEST_CASE("a bad kernel file is placed by line and column") {
  CHECK_REFUSED(kernel_of("about nothing"), "k.txt: no loop");
  CHECK_REFUSED(kernel_of("lop a[i]"), "1:1: unknown keyword 'lop'; did you mean 'loop'?");
  CHECK_REFUSED(kernel_of("\nloop a[i] = b[j]"), "2:13: i is the index");
  CHECK_REFUSED(kernel_of("loop a[i] = b[i] +"), "1:19: expected a number");
  CHECK_REFUSED(kernel_of("loop s = b[i]"), "assigns to one array");
  CHECK_REFUSED(kernel_of("loop s += s * a[i]"), "both the sum and one of its terms");
  CHECK_REFUSED(kernel_of("loop a[i] += b[i]"), "+= is for scalars");
  CHECK_REFUSED(kernel_of("loop a[i] = a[random]"), "at both i and random");
  CHECK_REFUSED(kernel_of("loop s += 1"), "no array");
  CHECK_REFUSED(kernel_of("loop a[i] = s\nrepeat 2"), "2:1: only a sum");
  CHECK_REFUSED(Reference(kernel_of("loop a[i] = b[i] / 0")), "cannot be verified");
  CHECK_REFUSED(kernel_of("loop a[i] = b * b[i]"), "both an array and a scalar");
  CHECK_REFUSED(kernel_of("loop a[i] = sqrt(b[i])"), "cannot call functions");
}

TEST_CASE("any text is a kernel that can be emitted, or gets an error that names the file") {
  check_property([] {
    const std::string loop = "loop " + draw_text({"a[i]=", "t+=", "a[i]", "d[random]", "b[i]", "c[i]", "s",
                                                  "2", "*", "+", "-", "(", ")", "="},
                                                 6);
    const std::string error = error_of([&] {
      const Kernel kernel = kernel_of(loop);
      RC_ASSERT(!emit_variants(kernel, std::vector{variants_of(kernel).back()}, "k").empty());
    });
    RC_ASSERT(error.empty() || error.starts_with("k.txt:"));
  });
}

TEST_CASE("the interpreter agrees with the triad written out by hand") {
  const Kernel triad = find_kernel("triad").kernel;
  const Reference reference(triad);
  const GuardedArrays arrays(triad, reference, 300);
  const auto array = [&](std::size_t which) {
    return reinterpret_cast<double*>(arrays.operands.arrays[which]);
  };
  CHECK_FALSE(reference.output_is_right(arrays.operands, 300, 1));
  for (std::size_t i = 0; i < 2400; ++i) array(0)[i] = array(1)[i] + array(2)[i] * array(3)[i];
  CHECK(reference.output_is_right(arrays.operands, 300, 1));
  array(0)[2399] += 1e-6;
  CHECK_FALSE(reference.output_is_right(arrays.operands, 300, 1));
}

TEST_CASE("every variant that runs here is right at every length, and stays inside its arrays") {
  const VariantCheck check = check_all_variants();
  CAPTURE(check.wrong);
  CHECK(check.wrong.empty());
  CHECK(check.right.size() > 100);
}

TEST_CASE("a sum in single precision stays exact past the length of its fraction") {
  const Topology machine = load_topology({});
  for (const char* name : {"sum_sp_scalar", "peakflops_sp"}) {
    const StreamPlan plan = plan_stream(select_variants(name, Stores::any, true), machine,
                                        {*machine.allowed_cpus().begin()}, {}, 1'000'000);
    CHECK(run_stream(plan, machine, {.samples = 1, .steps = 200, .trial_seconds = 0.001}).verified);
  }
}

TEST_CASE("a run with a faulty loop is not verified") {
  const Topology machine = load_topology({});
  const auto is_verified = [&](const char* name, NumawiseLoop* loop) {
    CompiledKernel compiled = select_variants(shortened_variant = name, Stores::any, false);
    if (loop != nullptr) compiled.variants.at(0).loop = loop;
    const StreamPlan plan = plan_stream(compiled, machine, {*machine.allowed_cpus().begin()}, {}, 16'000);
    return run_stream(plan, machine, {.samples = 2, .steps = 4096}).verified;
  };
  for (const char* name :
       {"load_scalar", "load_sp_scalar", "triad_scalar", "update_scalar", "divide_sp_scalar", "daxpy_scalar",
        "ddot_sp_scalar", "clload_scalar", "clcopy_scalar", "gather_scalar"}) {
    INFO(name);
    CHECK(is_verified(name, nullptr));
    CHECK_FALSE(is_verified(name, cut_short));
    CHECK_FALSE(is_verified(name, do_nothing));
  }
}

}  // namespace numawise
