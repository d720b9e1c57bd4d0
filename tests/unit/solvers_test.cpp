#include <algorithm>
#include <numeric>
#include <random>

#include "base/format.hpp"
#include "base/thread_affinity.hpp"
#include "property.hpp"
#include "solvers/block_progress.hpp"
#include "solvers/cg.hpp"
#include "solvers/dispatcher.hpp"
#include "solvers/jacobi.hpp"
#include "solvers/stencils.hpp"
#include "topology/load.hpp"

namespace numawise {
namespace {

SolverMemory plain_memory() { return {{}, HugePages::off, false, 1}; }

/// Last block first, since no order may matter. `skipped` leaves out one block in every phase.
void run_backwards(const Solver& solver, const Script& script, std::optional<std::size_t> skipped = {}) {
  std::vector<const Phase*> phases = script.opening;
  for (std::size_t i = 0; i < script.repeats; ++i)
    phases.insert(phases.end(), script.cycle.begin(), script.cycle.end());
  for (const Phase* phase : phases) {
    for (std::size_t block = solver.loops()[phase->loop].size(); block-- > 0;) {
      if (block != skipped) phase->run(block);
    }
    if (phase->afterwards) phase->afterwards();
  }
}

bool passes_its_check(const Problem& problem, std::optional<std::size_t> skipped = {}) {
  SolverMemory memory = plain_memory();
  const std::unique_ptr<Solver> solver = problem.make(memory);
  const auto rerun = [&](std::size_t steps, bool on_one_thread) {
    run_backwards(*solver, solver->set_up());
    run_backwards(*solver, solver->advance(steps), on_one_thread ? std::nullopt : skipped);
  };
  rerun(3, false);
  return solver->verify(rerun);
}

using Site = std::array<std::ptrdiff_t, 3>;

/// The textbook sweep, over a map that starts with the solver's initial values.
std::map<Site, double> plain_sweeps(const Jacobi& solver, const GridSize& grid, std::size_t sweeps) {
  const auto nx = std::ptrdiff_t(grid.sites[0]), ny = std::ptrdiff_t(grid.sites[1]),
             nz = std::ptrdiff_t(grid.sites[2]);
  const auto at = [=](std::ptrdiff_t x, std::ptrdiff_t y, std::ptrdiff_t z) {
    return std::size_t((z * (ny + 2) + y) * (nx + 2) + x);
  };
  std::vector<double> now(at(0, 0, nz + 2));
  const auto for_sites = [=](std::ptrdiff_t margin, const auto& visit) {
    for (std::ptrdiff_t z = 1 - margin; z <= nz + margin; ++z)
      for (std::ptrdiff_t y = 1 - margin; y <= ny + margin; ++y)
        for (std::ptrdiff_t x = 1 - margin; x <= nx + margin; ++x) visit(x, y, z);
  };
  for_sites(1, [&](auto x, auto y, auto z) { now[at(x, y, z)] = solver.value_at(x, y, z); });
  for (std::size_t sweep = 0; sweep < sweeps; ++sweep) {
    const std::vector<double> old = now;
    for_sites(0, [&](auto x, auto y, auto z) {
      const double sum =
          old[at(x - 1, y, z)] + old[at(x + 1, y, z)] + old[at(x, y, z - 1)] + old[at(x, y, z + 1)];
      now[at(x, y, z)] =
          grid.dimensions == 2 ? sum / 4 : (sum + old[at(x, y - 1, z)] + old[at(x, y + 1, z)]) / 6;
    });
  }
  std::map<Site, double> result;
  for_sites(0, [&](auto x, auto y, auto z) { result[{x, y, z}] = now[at(x, y, z)]; });
  return result;
}

GridSize draw_grid(int dimensions, int longest_row) {
  return {dimensions,
          {std::size_t(draw(1, longest_row)), std::size_t(dimensions == 2 ? 1 : draw(1, 19)),
           std::size_t(draw(1, 21))}};
}

JacobiPlan draw_temporal_plan(std::size_t threads) {
  const int dimensions = draw(2, 3);
  const auto sites = [&](int most) {
    return GridSize{dimensions,
                    {9, std::size_t(dimensions == 2 ? 1 : draw(1, most)), std::size_t(draw(1, most))}};
  };
  const GridSize grid = sites(30);
  const auto block = draw(0, 2) == 0 ? std::nullopt : std::optional(sites(8));
  return draw_from(plan_jacobi(grid, Scheme::temporal, block, {512, 20000}, threads));
}

/// Whether `run` leaves the same bits as one thread that ends each phase before it starts the next.
bool is_as_with_barriers(const JacobiPlan& plan, std::size_t sweeps,
                         const std::function<void(Jacobi&, const SolverMemory&, const Script&)>& run) {
  std::array<SolverMemory, 2> memories{plain_memory(), plain_memory()};
  Jacobi in_turn(plan, memories[0]);
  Jacobi other(plan, memories[1]);
  for (Jacobi* solver : {&in_turn, &other}) run_backwards(*solver, solver->set_up());
  run_backwards(in_turn, in_turn.advance(sweeps));
  run(other, memories[1], other.advance(sweeps));
  return std::ranges::equal(memories[0].arrays(), memories[1].arrays(), std::ranges::equal);
}

/// Runs each block of the last phase after only those that it waits for, so some get far ahead of others.
void run_on_demand(const BlockLoop& loop, const Script& script, std::mt19937& generator) {
  std::vector<const Phase*> phases;
  script.for_each([&](const Phase* phase) { phases.push_back(phase); });
  std::vector<bool> has_run(phases.size() * loop.size());
  const std::function<void(std::size_t, std::size_t)> demand = [&](std::size_t step, std::size_t block) {
    if (has_run[step * loop.size() + block]) return;
    std::vector<std::size_t> awaited;
    if (step > 0) {
      BlockProgress::for_each_awaited(loop.counts, *phases[step - 1], *phases[step], block,
                                      [&](std::size_t each) { awaited.push_back(each); });
    }
    std::ranges::shuffle(awaited, generator);
    for (const std::size_t each : awaited) demand(step - 1, each);
    phases[step]->run(block);
    has_run[step * loop.size() + block] = true;
  };
  std::vector<std::size_t> blocks(loop.size());
  std::iota(blocks.begin(), blocks.end(), 0);
  std::ranges::shuffle(blocks, generator);
  for (const std::size_t block : blocks) demand(phases.size() - 1, block);
}

std::string dense_text(const SparseMatrix& matrix) {
  std::string all;
  for (std::size_t row = 0; row < matrix.rows(); ++row) {
    std::vector<std::uint32_t> columns(matrix.offsets[row + 1] - matrix.offsets[row]);
    std::vector<double> values(columns.size());
    matrix.copy_row(row, columns.data(), values.data());
    for (std::size_t i = 0; i < columns.size(); ++i)
      all += text("{},{}={:g} ", row + 1, columns[i] + 1, values[i]);
  }
  return all;
}

}  // namespace

TEST_CASE("every Jacobi scheme agrees with the textbook loop, at any size, block, tile and width") {
  for (int round = 0; round < 2; ++round) {
    check_property([] {
      const int dimensions = draw(2, 3);
      const GridSize grid = draw_grid(dimensions, dimensions == 2 ? 200 : 27);
      const auto block = draw(0, 1) == 0 ? std::nullopt : std::optional(draw_grid(dimensions, 27));
      const auto scheme = static_cast<Scheme>(std::min(draw(0, 5), 3));
      JacobiPlan plan =
          plan_jacobi(grid, scheme, block, {512, std::uint64_t(draw(1000, 20000))}, std::size_t(draw(1, 6)))
              .front();
      plan.loops = &draw_from(vector_loops());
      if (draw(0, 1) == 0) plan.tile = draw_grid(dimensions, 30);
      SolverMemory memory = plain_memory();
      Jacobi solver(plan, memory);
      run_backwards(solver, solver.set_up());
      const std::array sweeps{std::size_t(draw(1, 3)), std::size_t(draw(1, 19))};
      const std::map<Site, double> wanted = plain_sweeps(solver, grid, sweeps[0] + sweeps[1]);
      for (const std::size_t count : sweeps) run_backwards(solver, solver.advance(count));
      RC_ASSERT(std::ranges::all_of(wanted, [&](const auto& entry) {
        return std::abs(solver.value_at(entry.first[0], entry.first[1], entry.first[2]) - entry.second) <
               1e-12;
      }));
      RC_ASSERT(passes_its_check(Jacobi::problem(plan)));
    });
  }
}

TEST_CASE("a temporal block needs only the neighbours that it waits for") {
  check_property([] {
    const JacobiPlan plan = draw_temporal_plan(std::size_t(draw(1, 24)));
    std::mt19937 generator(unsigned(draw(0, 1'000'000)));
    const auto run = [&](Jacobi& solver, const SolverMemory&, const Script& script) {
      RC_ASSERT(BlockProgress::loop_of(script).has_value());
      run_on_demand(solver.loops().front(), script, generator);
    };
    RC_ASSERT(is_as_with_barriers(plan, std::size_t(draw(1, 35)), run));
  });
}

TEST_CASE("temporal blocking gives the same bits with many threads on few CPUs") {
  const Topology machine = load_topology({});
  const CpuList allowed = own_affinity().ids();
  const GridSize grid{3, {9, 40, 50}};
  for (const std::size_t threads : {3U, 12U}) {
    CpuList cpus;
    while (cpus.size() < threads) cpus.push_back(allowed[cpus.size() % allowed.size()]);
    const auto run = [&](Jacobi& solver, const SolverMemory& memory, const Script& script) {
      const RunPolicy policy;
      WorkLog log(machine, cpus);
      const auto dispatcher = make_team_dispatcher({policy, cpus, solver, memory, log});
      dispatcher->weights[1] = 0.5;
      dispatcher->work(script);
    };
    // A block for each thread, many for each, and too few for all.
    for (const auto& block : std::vector<std::optional<GridSize>>{{}, {{3, {9, 6, 7}}}, {{3, {9, 40, 20}}}}) {
      const JacobiPlan plan = plan_jacobi(grid, Scheme::temporal, block, {512, 20000}, threads).back();
      CHECK(is_as_with_barriers(plan, 25, run));
    }
  }
}

TEST_CASE("the tutorial's code balances and block size") {
  const auto balance = [](GridLayers grid, std::uint64_t cache, bool is_nontemporal = false) {
    return bytes_per_update(grid.dimensions, layer_condition(grid, cache), is_nontemporal);
  };
  CHECK(balance({3, 400, 78}, 500'000) == 24);
  CHECK(balance({3, 400, 79}, 500'000) == 40);
  CHECK(balance({3, 40'000, 400}, 500'000) == 56);
  CHECK(balance({3, 400, 78}, 500'000, true) == 16);
  CHECK(balance({2, 400}, 500'000) == 24);
  CHECK(balance({2, 40'000}, 500'000) == 40);
  CHECK(largest_block_rows(400, 500'000) == 78);
  const GridSize grid = GridSize::parse("400X400x400", "");
  CHECK(plan_jacobi(grid, Scheme::blocked, {}, {16'000, 500'000}, 8).front().block.sites[1] ==
        67);  // Six equal ones.
  CHECK(code_balance(plan_jacobi(grid, Scheme::naive, {}, {500'000}, 8).front(), 500'000) == 40);
}

TEST_CASE("long rows are tried in blocks for L2 as well as for the last cache") {
  for (const Scheme scheme : {Scheme::blocked, Scheme::nontemporal}) {
    const auto plans = plan_jacobi({3, {1600, 1600, 24}}, scheme, {}, {16'384, 262'144, 8'388'608}, 2);
    CHECK(plans.front().block.name() == "1600x320x6");
    CHECK(plans.back().block.name() == "1600x10x12");
  }
}

TEST_CASE("stencils pass their checks at any size") {
  check_property([] {
    const GridSize grid{2, {std::size_t(draw(1, 40)), 1, std::size_t(draw(1, 70))}};
    RC_ASSERT(passes_its_check(
        stencil_problem(static_cast<StencilKind>(draw(0, 3)), grid, std::size_t(draw(1, 4)))));
  });
}

TEST_CASE("every solver's check notices a block that was left out") {
  const GridSize grid{2, {33, 1, 40}};
  std::vector problems{
      cg_problem(std::make_shared<SparseMatrix>(generate_matrix(300, MatrixShape::uneven)), 5)};
  for (int kind = 0; kind < 4; ++kind) {
    problems.push_back(stencil_problem(static_cast<StencilKind>(kind), grid, 2));
    problems.push_back(Jacobi::problem(plan_jacobi(grid, static_cast<Scheme>(kind), {}, {}, 2).front()));
  }
  for (const Problem& problem : problems) {
    INFO(problem.name);
    CHECK(passes_its_check(problem));
    CHECK(!passes_its_check(problem, 1));
  }
}

TEST_CASE("Matrix Market files are read as people save them") {
  const std::string banner = "%%MatrixMarket matrix ";
  for (const std::string& file :
       {banner + "coordinate real symmetric\n3 3 4\n1 1 4\n2 1 -1\n2 2 5\n3 3 6\n",
        banner + "coordinate integer symmetric\r% upper half\r3 3 4\r3 3 6\r1 2 -1\r2 2 5\r1 1 4",
        banner + "coordinate real symmetric\n3 3 5\n1 1 4\n2 1 -1\n1 2 -1\n2 2 5\n3 3 6\n",
        "\xef\xbb\xbf\n%matrixmarket MATRIX Coordinate Real General\r\n%\r\n\r\n 3\t3\t7 \r\n1 1 +1.5\r\n1 1 "
        "0.25D+01 % again\r\n"
        "2 1 -1\r\n1.0 2.0 -1.\r\n% midway\r\n2 2 5e0\r\n3 1 0\r\n3 3 .6E1\r\n\r\n" +
            std::string(),
        banner + "array real general\n3 3\n4\n-1\n0\n-1\n5\n0\n0\n0\n6\n",
        banner + "array real symmetric\n3 3\n4\n-1\n0\n5\n0\n6\n"}) {
    INFO(file);
    CHECK(dense_text(parse_matrix_market("m", file)) == "1,1=4 1,2=-1 2,1=-1 2,2=5 3,3=6 ");
  }
}

TEST_CASE("a broken or unsuitable matrix is refused with line and cause") {
  const auto read = [](const std::string& rest, const std::string& kind = "real general") {
    return parse_matrix_market("m", "%%MatrixMarket matrix coordinate " + kind + "\n" + rest);
  };
  CHECK_REFUSED(parse_matrix_market("m", ""), "m:1: this is not the first line");
  CHECK_REFUSED(parse_matrix_market("m", "\x1f\x8b"), "compressed");
  CHECK_REFUSED(read("", "pattern symmetric"), "m:1: a matrix of 'pattern' entries");
  CHECK_REFUSED(read("", "complex hermitian"), "'complex'");
  CHECK_REFUSED(read("", "real skew-symmetric"), "'skew-symmetric'");
  CHECK_REFUSED(read("2 2\n"), "m:2: bad size line");
  CHECK_REFUSED(read("2 3 1\n"), "m:2: a matrix of 2 by 3 is not square");
  CHECK_REFUSED(read("2 2 99999999999999\n1 1 1\n"), "m:3: the file ends after 1 of");
  CHECK_REFUSED(read("4000000000 4000000000 1\n1 1 1\n"), "m:2: row 2 has no diagonal");
  CHECK_REFUSED(read("1 1 1\n1 1 1\n1 1 1\n"), "m:4: there are more");
  CHECK_REFUSED(read("2 2 1\n0 0 1\n"), "m:3: bad index '0'");
  CHECK_REFUSED(read("2 2 1\n1 1\n"), "m:3: an entry has 2 fields");
  CHECK_REFUSED(read("1 1 1\n1 1 nan\n"), "m:3: bad value 'nan'");
  CHECK_REFUSED(read("1 1 1\n1 1 1,5\n"), "m:3: bad value '1,5'");
  CHECK_REFUSED(read("1 1 1\n1 1 -2\n"), "m:3: the diagonal entry (1, 1) is not positive");
  CHECK_REFUSED(read("2 2 3\n1 1 2\n2 2 2\n2 1 1\n"), "m:5: entry (2, 1) is 1, but its mirror image is 0");
  CHECK_REFUSED(read("2 2 3\n1 1 2\n2 2 2\n2 1 3\n", "real symmetric"), "m:5: entry (1, 2) outweighs");
  const auto indefinite = read("3 3 6\n1 1 1\n2 2 1\n3 3 1\n2 1 -.9\n3 1 -.9\n3 2 -.9\n", "real symmetric");
  CHECK_REFUSED(passes_its_check(cg_problem(std::make_shared<SparseMatrix>(indefinite), 9)),
                "m: the matrix is not positive definite");
}

TEST_CASE("no text upsets the Matrix Market reader") {
  check_property([] {
    const std::string body = draw_text(
        {"1", "2", "1 1 1\n", "2 2 3\n", "2 1 .5\n", " ", "\n", "\r", "%", "-", "e", "9999999999"}, 12);
    const std::string message = error_of([&] {
      RC_ASSERT(parse_matrix_market("m", "%%MatrixMarket matrix coordinate real symmetric\n2 2 2\n" + body)
                    .rows() == 2U);
    });
    RC_ASSERT(message.empty() || message.starts_with("m:"));
  });
}

}  // namespace numawise
