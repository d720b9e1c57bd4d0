#include "report/comparison.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "report/statistics.hpp"

namespace numawise {
namespace {

/// The probability that Student's t lies within +-sqrt(degrees) * tan(angle). For whole degrees of freedom
/// that is a finite series.
double student_coverage(double angle, std::size_t degrees) {
  const double cosine = std::cos(angle);
  const bool is_odd = degrees % 2 == 1;
  double term = is_odd ? cosine : 1;
  double sum = 0;
  for (std::size_t power = degrees % 2; power + 2 <= degrees; power += 2) {
    sum += term;
    term *= cosine * cosine * static_cast<double>(power + 1) / static_cast<double>(power + 2);
  }
  return is_odd ? (angle + std::sin(angle) * sum) * 2 / std::numbers::pi : std::sin(angle) * sum;
}

double student_quantile(double confidence, std::size_t degrees) {
  double low = 0;
  double high = std::numbers::pi / 2;
  for (int step = 0; step < 30; ++step) {
    const double middle = (low + high) / 2;
    (student_coverage(middle, degrees) < confidence ? low : high) = middle;
  }
  return std::sqrt(static_cast<double>(degrees)) * std::tan(high);
}

}  // namespace

std::optional<std::pair<double, double>> Estimate::interval() const {
  if (!ci95 || ci95->size() != 2) return std::nullopt;
  return std::pair(ci95->front(), ci95->back());
}

Estimate estimate_of(const std::vector<double>& samples) {
  Estimate estimate{.median = summarize(samples).median, .samples = samples.size()};
  if (const auto ends = confidence_interval(samples, 0.95))
    estimate.ci95 = {std::min(ends->first, estimate.median), std::max(ends->second, estimate.median)};
  return estimate;
}

std::optional<std::pair<double, double>> confidence_interval(const std::vector<double>& samples,
                                                             double confidence) {
  const std::size_t count = samples.size();
  if (count < 3) return std::nullopt;
  std::vector<double> logs;
  for (const double sample : samples) logs.push_back(std::log(sample));
  std::ranges::sort(logs);
  const std::size_t cut = count / 6;
  const std::size_t kept = count - 2 * cut;
  double trimmed_mean = 0;
  double clamped_mean = 0;
  for (std::size_t i = 0; i < count; ++i) {
    logs[i] = logs[std::clamp(i, cut, count - 1 - cut)];
    clamped_mean += logs[i] / static_cast<double>(count);
    if (i >= cut && i < count - cut) trimmed_mean += logs[i] / static_cast<double>(kept);
  }
  double squares = 0;
  for (const double each : logs) squares += (each - clamped_mean) * (each - clamped_mean);
  const double reach =
      student_quantile(confidence, kept - 1) * std::sqrt(squares / static_cast<double>(kept * (kept - 1)));
  return std::pair(std::exp(trimmed_mean - reach), std::exp(trimmed_mean + reach));
}

double noise_of(std::span<const std::vector<double>> series) {
  constexpr double guess = 0.07;
  constexpr double weight_of_guess = 2;
  // Of the distance between two normal samples, in standard deviations.
  constexpr double median_step = 0.954;
  std::vector<double> steps;
  for (const std::vector<double>& samples : series) {
    for (std::size_t i = 1; i < samples.size(); ++i)
      steps.push_back(std::abs(std::log(samples[i] / samples[i - 1])));
  }
  if (steps.empty()) return guess;
  const auto weight = static_cast<double>(steps.size());
  const auto middle = steps.begin() + static_cast<std::ptrdiff_t>(steps.size() / 2);
  std::nth_element(steps.begin(), middle, steps.end());
  return (guess * weight_of_guess + *middle / median_step * weight) / (weight_of_guess + weight);
}

Race::Race(std::size_t entrants, double head_start) : entrants_(entrants), head_start_(head_start) {}

void Race::add(std::size_t entrant, std::size_t round, double cost) {
  Entrant& own = entrants_.at(entrant);
  own.logs.resize(std::max(own.logs.size(), round + 1));
  own.logs[round] = std::log(cost);
  own.lowest = own.samples++ == 0 ? std::log(cost) : std::min(own.lowest, std::log(cost));
}

void Race::withdraw(std::size_t entrant) { entrants_.at(entrant) = {.is_withdrawn = true}; }

Race::Gap Race::gap(std::size_t entrant, std::size_t other, double noise) const {
  const Entrant& first = entrants_[entrant];
  const Entrant& second = entrants_[other];
  // A disturbance makes a run slower and never faster, so only high samples are capped.
  const double reach = 5 * noise;
  double sum = 0;
  double rounds = 0;
  for (std::size_t i = 0, end = std::min(first.logs.size(), second.logs.size()); i < end; ++i) {
    if (!first.logs[i] || !second.logs[i]) continue;
    sum += std::min(*first.logs[i], first.lowest + reach) - std::min(*second.logs[i], second.lowest + reach);
    ++rounds;
  }
  const double size = rounds > 0 ? sum / rounds : first.lowest - second.lowest;
  return {size - (entrant == 0 ? head_start_ : 0) + (other == 0 ? head_start_ : 0),
          noise * std::sqrt(2 / std::max(rounds, 1.0))};
}

std::vector<std::size_t> Race::ranking(double noise) const {
  std::size_t most_measured = 0;
  for (std::size_t i = 1; i < entrants_.size(); ++i) {
    if (entrants_[i].samples > entrants_[most_measured].samples) most_measured = i;
  }
  // Adding the standard error keeps one lucky sample from outranking many good ones.
  std::vector<std::pair<double, std::size_t>> scores;
  for (std::size_t i = 0; i < entrants_.size(); ++i) {
    if (entrants_[i].samples == 0) continue;
    const Gap behind = gap(i, most_measured, noise);
    scores.emplace_back(behind.size + behind.error / 2, i);
  }
  std::sort(scores.begin(), scores.end());
  std::vector<std::size_t> ranked;
  for (const auto& score : scores) ranked.push_back(score.second);
  return ranked;
}

std::vector<std::size_t> Race::undecided(double noise, std::size_t most) const {
  constexpr double standard_errors = 2.4;
  const std::vector<std::size_t> ranked = ranking(noise);
  // By the best that each may really be.
  std::vector<std::pair<double, std::size_t>> rivals;
  for (std::size_t place = 1; place < ranked.size(); ++place) {
    const Gap behind = gap(ranked[place], ranked.front(), noise);
    const double at_best = behind.size - standard_errors * behind.error;
    if (at_best < -indifference) rivals.emplace_back(at_best, ranked[place]);
  }
  std::sort(rivals.begin(), rivals.end());
  std::vector<std::size_t> due;
  for (std::size_t i = 0; i < entrants_.size(); ++i) {
    if (entrants_[i].samples == 0 && !entrants_[i].is_withdrawn) due.push_back(i);
  }
  if (!ranked.empty() && !(rivals.empty() && due.empty())) due.push_back(ranked.front());
  for (std::size_t i = 0; i < rivals.size() && i + 1 < most; ++i) due.push_back(rivals[i].second);
  return due;
}

}  // namespace numawise
