#include <algorithm>
#include <array>

#include "kernels/dispatch.hpp"
#include "kernels/emit.hpp"
#include "kernels/reference.hpp"
#include "property.hpp"
#include "topology/load.hpp"
#include "workloads/stream.hpp"

namespace numawise {
namespace {

Kernel kernel_of(const std::string& content) { return parse_kernel(SourceFile("k.txt", content)); }

constexpr double untouched = -7;

/// Arrays with a line to spare at each end.
struct Arrays {
  struct alignas(line_bytes) Line {
    std::array<double, line_elements> elements;
  };

  Arrays(const Kernel& kernel, std::size_t lines)
      : storage(kernel.arrays.size(), std::vector<Line>(lines + 2)) {
    for (std::vector<Line>& array : storage) {
      for (Line& line : array) line.elements.fill(untouched);
      starts.push_back(array[1].elements.data());
    }
  }

  [[nodiscard]] bool margins_are_intact() const {
    return std::ranges::all_of(storage, [](const std::vector<Line>& array) {
      return array.front().elements.back() == untouched && array.back().elements.front() == untouched;
    });
  }

  std::vector<std::vector<Line>> storage;
  std::vector<double*> starts;
};

bool computes_right(const Kernel& kernel, const Reference& reference, NumawiseLoop* loop, std::size_t lines) {
  const std::size_t elements = lines * line_elements;
  Arrays arrays(kernel, lines);
  reference.fill(arrays.starts, elements);
  return loop(arrays.starts.data(), reference.scalars(), lines, 3) == reference.return_value(elements, 3) &&
         reference.output_is_right(arrays.starts, elements) && arrays.margins_are_intact();
}

/// Runs a real variant of `name`, but on one line too few.
template <int Which>
std::uint64_t cut_short(double* const* arrays, const double* scalars, std::size_t lines, std::size_t sweeps) {
  static NumawiseLoop* const loop =
      select_variants(Which == 0 ? "load_scalar" : "triad_scalar", Stores::any, false).variants[0].loop;
  return loop(arrays, scalars, lines - 1, sweeps);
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
}

TEST_CASE("a bad kernel file is placed by line and column") {
  CHECK_REFUSED(kernel_of("about nothing"), "k.txt: no loop");
  CHECK_REFUSED(kernel_of("lop a[i]"), "1:1: unknown keyword 'lop'; did you mean 'loop'?");
  CHECK_REFUSED(kernel_of("\nloop a[i] = b[j]"), "2:13: i is the index");
  CHECK_REFUSED(kernel_of("loop a[i] = b[i] +"), "1:19: expected a number");
  CHECK_REFUSED(kernel_of("loop s = b[i]"), "assigns to one array");
  CHECK_REFUSED(kernel_of("loop a[i] = a[i] * s"), "both read and written");
  CHECK_REFUSED(kernel_of("loop a[i] = b * b[i]"), "both an array and a scalar");
  CHECK_REFUSED(kernel_of("loop a[i] = sqrt(b[i])"), "cannot call functions");
}

TEST_CASE("any text is a kernel that can be emitted, or gets an error that names the file") {
  check_property([] {
    const std::string loop =
        "loop " + draw_text({"a[i]=", "b[i]", "c[i]", "s", "2", "*", "+", "-", "(", ")", "="}, 6);
    const std::string error = error_of([&] { RC_ASSERT(!emit_kernel(kernel_of(loop), loop).empty()); });
    RC_ASSERT(error.empty() || error.starts_with("k.txt:"));
  });
}

TEST_CASE("the interpreter agrees with the triad written out by hand") {
  const Kernel triad = find_kernel("triad").kernel;
  const Reference reference(triad);
  Arrays arrays(triad, 300);
  const std::vector<double*>& p = arrays.starts;
  reference.fill(p, 2400);
  CHECK_FALSE(reference.output_is_right(p, 2400));
  for (std::size_t i = 0; i < 2400; ++i) p[0][i] = p[1][i] + p[2][i] * p[3][i];
  CHECK(reference.output_is_right(p, 2400));
  p[0][2399] += 1e-6;
  CHECK_FALSE(reference.output_is_right(p, 2400));
}

TEST_CASE("every variant that runs here is right at every length, and stays inside its arrays") {
  for (const CompiledKernel& compiled : built_in_kernels()) {
    const Reference reference(compiled.kernel);
    for (const CompiledVariant& each : compiled.variants) {
      if (!runs_here(each.variant)) continue;
      std::size_t lines = 1;
      while (lines < 35 && computes_right(compiled.kernel, reference, each.loop, lines)) ++lines;
      INFO(each.name);
      CHECK(lines == 35);
    }
  }
}

TEST_CASE("a run with a faulty loop is not verified") {
  const Topology machine = load_topology({});
  const auto is_verified = [&](const char* name, NumawiseLoop* loop) {
    CompiledKernel compiled = select_variants(name, Stores::any, false);
    if (loop != nullptr) compiled.variants.at(0).loop = loop;
    const StreamPlan plan = plan_stream(compiled, machine, {*machine.allowed_cpus().begin()}, {}, 16'000);
    return run_stream(plan, machine, {.samples = 2, .sweeps = 4096}).verified;
  };
  CHECK(is_verified("load_scalar", nullptr));
  CHECK_FALSE(is_verified("load_scalar", cut_short<0>));
  CHECK(is_verified("triad_scalar", nullptr));
  CHECK_FALSE(is_verified("triad_scalar", cut_short<1>));
}

}  // namespace numawise
