#include "solvers/cg.hpp"

#include <cmath>
#include <numeric>

#include "base/error.hpp"
#include "base/format.hpp"
#include "solvers/vector_loops.hpp"

namespace numawise {
namespace {

double known_solution(std::size_t row) { return 1 + scattered(row); }

/// Sums are made block by block and added in order, so every schedule gives the same bits.
class ConjugateGradients : public Solver {
 public:
  ConjugateGradients(std::shared_ptr<const SparseMatrix> matrix, std::size_t iterations, SolverMemory& memory)
      : matrix_(std::move(matrix)),
        rows_(matrix_->rows()),
        block_rows_(std::clamp<std::size_t>(rows_ / 2048, 8, 512)),
        values_(memory.allocate<double>(matrix_->entries())),
        columns_(memory.allocate<std::uint32_t>(matrix_->entries())),
        offsets_(memory.allocate<std::uint64_t>(rows_ + 1)),
        sums_(divided_up(rows_, block_rows_)) {
    for (double** vector : {&b_, &x_, &r_, &p_, &q_}) *vector = memory.allocate<double>(rows_);
    for (std::size_t block = 0; block <= sums_.size(); ++block)
      block_offsets_.push_back(matrix_->offsets[border(block)]);
    add_loop({{sums_.size(), 1, 1}, Pattern::rows(values_, block_offsets_.data(), {0, std::ssize(sums_)})});
    copying_ = add_phase({0, [this](std::size_t block) { copy_rows(border(block), border(block + 1)); }});
    step_ = {add_restart()};
    const std::array iteration{add_product(), add_solution_update(), add_direction_update()};
    for (std::size_t i = 0; i < iterations; ++i)
      step_.insert(step_.end(), iteration.begin(), iteration.end());
  }

  Script set_up() override { return {{copying_}}; }
  Script advance(std::size_t steps) override { return {{}, step_, steps}; }

  /// Checks, with plain loops over the original matrix, that the iteration's residual is the true one, and
  /// that the error has fallen in the norm that the method minimises.
  bool verify(const Rerun& /*rerun*/) override {
    if (!input_error_.empty()) throw Error(matrix_->name + ": " + input_error_);
    std::vector<std::uint32_t> columns;
    std::vector<double> values;
    double b_squared = 0, residual_squared = 0, gap_squared = 0, scale_squared = 0, energy_fall = 0;
    for (std::size_t row = 0; row < rows_; ++row) {
      columns.resize(matrix_->offsets[row + 1] - matrix_->offsets[row]);
      values.resize(columns.size());
      matrix_->copy_row(row, columns.data(), values.data());
      double b = 0, product = 0, scale = 0;
      for (std::size_t i = 0; i < columns.size(); ++i) {
        b += values[i] * known_solution(columns[i]);
        product += values[i] * x_[columns[i]];
        scale += std::abs(values[i]) * (1 + std::abs(x_[columns[i]]));
      }
      b_squared += b * b;
      residual_squared += (b - product) * (b - product);
      gap_squared += (b - product - r_[row]) * (b - product - r_[row]);
      scale_squared += scale * scale;
      energy_fall += x_[row] * (2 * b - product);
    }
    residual_ = std::sqrt(residual_squared / b_squared);
    return gap_squared <= 1e-20 * scale_squared && energy_fall > 0;
  }

  [[nodiscard]] std::optional<double> residual() const override { return residual_; }

 private:
  [[nodiscard]] std::size_t border(std::size_t block) const { return std::min(block * block_rows_, rows_); }
  [[nodiscard]] double total() const { return std::accumulate(sums_.begin(), sums_.end(), 0.0); }

  /// Further iterations would reach subnormal numbers, which are slow. So they still run, but change nothing.
  [[nodiscard]] bool has_converged() const { return residual_squared_ <= 1e-30 * first_residual_squared_; }

  void copy_rows(std::size_t begin, std::size_t end) {
    if (end == rows_) offsets_[end] = matrix_->entries();
    for (std::size_t row = begin; row < end; ++row) {
      offsets_[row] = matrix_->offsets[row];
      matrix_->copy_row(row, columns_ + offsets_[row], values_ + offsets_[row]);
      b_[row] = x_[row] = r_[row] = p_[row] = q_[row] = 0;
      for (std::uint64_t i = offsets_[row]; i < matrix_->offsets[row + 1]; ++i)
        b_[row] += values_[i] * known_solution(columns_[i]);
    }
  }

  /// A phase that works on some vectors, each listed once for reading and once for writing, and sums up.
  template <typename Work>
  const Phase* over_vectors(std::vector<const double*> vectors, const Work& work,
                            std::function<void()> afterwards) {
    const auto run = [this, work](std::size_t block) {
      double sum = 0;
      for (std::size_t row = border(block), end = border(block + 1); row < end; ++row) sum += work(row);
      sums_[block] = sum;
    };
    const auto accesses = [this, vectors = std::move(vectors)](std::size_t block, const AccessSink& sink) {
      for (const double* vector : vectors)
        sink(vector + border(block), (border(block + 1) - border(block)) * sizeof(double), 1);
    };
    return add_phase({0, run, accesses, std::move(afterwards)});
  }

  const Phase* add_restart() {
    const auto work = [this](std::size_t row) {
      x_[row] = 0;
      r_[row] = p_[row] = b_[row];
      return b_[row] * b_[row];
    };
    return over_vectors({b_, x_, r_, p_}, work, [this] {
      first_residual_squared_ = residual_squared_ = total();
      if (!std::isnormal(residual_squared_))
        input_error_ = "its entries are too large or too small to be squared; scale it";
    });
  }

  const Phase* add_product() {
    const auto run = [this, multiply = sparse_loops().multiply](std::size_t block) {
      sums_[block] = multiply({offsets_, columns_, values_, border(block), border(block + 1)}, p_, q_);
    };
    const auto afterwards = [this] {
      const double curvature = total();
      alpha_ = has_converged() || !(curvature > 0) ? 0 : residual_squared_ / curvature;
      if (alpha_ == 0 && !has_converged() && input_error_.empty())
        input_error_ = "the matrix is not positive definite; conjugate gradients need one that is";
    };
    return add_phase({0, run,
                      [this](std::size_t block, const AccessSink& sink) { list_product(block, sink); },
                      afterwards});
  }

  void list_product(std::size_t block, const AccessSink& sink) const {
    const std::size_t rows = border(block + 1) - border(block);
    const std::uint64_t first = block_offsets_[block];
    const std::uint64_t entries = block_offsets_[block + 1] - first;
    sink(values_ + first, entries * sizeof(double), 1);
    sink(columns_ + first, entries * sizeof(std::uint32_t), 1);
    sink(offsets_ + border(block), rows * sizeof(std::uint64_t), 1);
    sink(q_ + border(block), rows * sizeof(double), 1);
    // Where the elements of p lie is judged from a sample of the entries.
    const std::uint64_t probes = std::min<std::uint64_t>(entries, 61);
    for (std::uint64_t probe = 0; probe < probes; ++probe)
      sink(p_ + columns_[first + probe * entries / probes], sizeof(double),
           static_cast<double>(entries) / static_cast<double>(probes));
  }

  const Phase* add_solution_update() {
    const auto work = [this](std::size_t row) {
      x_[row] += alpha_ * p_[row];
      r_[row] -= alpha_ * q_[row];
      return r_[row] * r_[row];
    };
    return over_vectors({x_, x_, r_, r_, p_, q_}, work, [this] {
      const double before = std::exchange(residual_squared_, total());
      beta_ = alpha_ == 0 ? 0 : residual_squared_ / before;
    });
  }

  const Phase* add_direction_update() {
    const auto work = [this](std::size_t row) {
      p_[row] = r_[row] + beta_ * p_[row];
      return 0.0;
    };
    return over_vectors({p_, p_, r_}, work, {});
  }

  std::shared_ptr<const SparseMatrix> matrix_;
  std::size_t rows_;
  std::size_t block_rows_;
  double* values_;
  std::uint32_t* columns_;
  std::uint64_t* offsets_;
  double *b_{}, *x_{}, *r_{}, *p_{}, *q_{};
  std::vector<double> sums_;
  std::vector<std::uint64_t> block_offsets_;
  const Phase* copying_;
  std::vector<const Phase*> step_;
  double first_residual_squared_ = 0, residual_squared_ = 0, alpha_ = 0, beta_ = 0, residual_ = 0;
  std::string input_error_;
};

}  // namespace

std::uint64_t cg_size_bytes(std::uint64_t rows, std::uint64_t entries) {
  return entries * (sizeof(double) + sizeof(std::uint32_t)) + rows * 6 * sizeof(double);
}

Problem cg_problem(const std::shared_ptr<const SparseMatrix>& matrix, std::size_t iterations) {
  const auto entries = static_cast<double>(matrix->entries());
  const auto times = static_cast<double>(iterations);
  return {
      "cg",
      cg_size_bytes(matrix->rows(), matrix->entries()),
      times * entries,
      times * (2 * entries + 10 * static_cast<double>(matrix->rows())),
      1,
      [=](SolverMemory& memory) { return std::make_unique<ConjugateGradients>(matrix, iterations, memory); }};
}

}  // namespace numawise
