#include "analysis/view_words.hpp"

#include <algorithm>
#include <cmath>
#include <csignal>
#include <cstring>

#include "base/files.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "report/text_layout.hpp"

namespace numawise {
namespace {

constexpr double least_judged_seconds = 0.2;
constexpr double tolerable_lost_share = 0.1;

std::string whole_percent(double share) {
  return std::isfinite(share) ? text("{:.0f}%", share * 100) : "n/a";
}

/// Parts of an analysis give their reasons and notes with or without a full stop.
std::string as_full_sentence(std::string clause) {
  if (clause.empty() || clause.ends_with('.')) return clause;
  return clause.append(".");
}

std::string kind_in_words(Finding::Kind kind) {
  using Kind = Finding::Kind;
  switch (kind) {
    case Kind::imbalance: return "imbalance between threads";
    case Kind::short_regions: return "overhead of short parallel regions";
    case Kind::rank_imbalance: return "imbalance between ranks";
    case Kind::oversubscribed: return "more threads than CPUs";
    case Kind::stolen_core: return "a core taken by another process";
    case Kind::cpu_throttled: return "throttling by a CPU quota";
    case Kind::narrow_vectors: return "narrow floating-point instructions";
    case Kind::serial_first_touch: return "data first touched by one thread";
    case Kind::mismatched_first_touch: return "data first touched by the wrong threads";
    case Kind::shared_data: return "data shared between NUMA nodes";
    case Kind::changing_users: return "data whose users change";
    case Kind::spilled_pages: return "pages spilled from a full node";
    case Kind::shared_core: return "threads that share a core";
    case Kind::floating_thread: return "a thread that is not pinned";
    case Kind::overridden: return "pinning that was overridden";
    case Kind::ranks_share_core: return "ranks that share a core";
    default: break;
  }
  std::string name = names_of(kind)[static_cast<std::size_t>(kind)];
  std::ranges::replace(name, '_', ' ');
  return name;
}

/// In lower case.
std::string problem_and_place(const Finding& finding) {
  const std::string place = source_place(finding.file, finding.line);
  return place.empty() ? kind_in_words(finding.kind) : text("{} at {}", kind_in_words(finding.kind), place);
}

/// "The threads worked 52% of the time, and spent 40% in MPI".
std::string work_clause(const Analysis& analysis) {
  const TimeByKind& shares = *analysis.time.shares;
  const bool is_alone = analysis.time.threads == 1 && !analysis.job;
  std::string clause = text("The {} worked {} of the time", is_alone ? "program" : "threads",
                            whole_percent(shares[TimeKind::work]));
  constexpr double notable_share = 0.2;
  const TimeKind wait = shares[TimeKind::mpi] > shares[TimeKind::blocked] ? TimeKind::mpi : TimeKind::blocked;
  if (shares[wait] >= notable_share)
    clause += text(", and spent {} in {}", whole_percent(shares[wait]), time_label(wait));
  return clause;
}

std::string verdict_without_findings(const Analysis& analysis) {
  if (!analysis.time.shares) return "No finding, but it is not known where the time went.";
  constexpr double healthy_work_share = 0.8;
  const bool is_healthy = (*analysis.time.shares)[TimeKind::work] >= healthy_work_share &&
                          analysis_doubts(analysis).empty() && bad_ending(analysis).empty();
  const char* where = analysis.findings.empty() ? "" : " on this machine";
  return text("{}{}. {}.", is_healthy ? "This run looks healthy" : "No finding", where,
              work_clause(analysis));
}

}  // namespace

std::string source_place(const std::optional<std::string>& file, std::optional<int> line) {
  if (!file) return "";
  return line ? text("{}:{}", base_name(*file), *line) : std::string(base_name(*file));
}

std::string time_label(TimeKind kind) {
  constexpr std::array<const char*, time_kinds.size()> labels{
      "work", "serial", "imbalance", "locks", "runtime overhead", "MPI", "I/O and sleep", "pre-empted"};
  return labels.at(static_cast<std::size_t>(kind));
}

std::vector<PlotPart> time_parts() {
  constexpr std::array<std::size_t, time_kinds.size()> colours{0, 1, 4, 3, 7, 2, 9, 6};
  std::vector<PlotPart> parts;
  for (const TimeKind kind : time_kinds) parts.push_back({time_label(kind), colours.at(parts.size())});
  return parts;
}

std::vector<FunctionShare> with_runtimes_as_one(const std::vector<FunctionShare>& functions) {
  std::vector<FunctionShare> rows;
  FunctionShare runtimes{.name = "[runtimes of threads and MPI]"};
  for (const FunctionShare& function : functions) {
    if (!function.is_runtime()) rows.push_back(function);
    if (function.is_runtime()) runtimes.runtime_share = runtimes.share += function.share;
  }
  if (runtimes.share > 0) rows.push_back(runtimes);
  return rows;
}

std::string command_text(const Analysis& analysis, std::size_t width) {
  std::vector<std::string> command = analysis.command;
  if (command.empty()) return "an unnamed program";
  if (text_width(join(command, " ")) > width) command.front() = std::string(base_name(command.front()));
  return cut_in_middle(join(command, " "), width);
}

std::string run_description(const Analysis& analysis) {
  const std::string host = analysis.machine.host.empty() ? "an unnamed host" : analysis.machine.host;
  const std::string seconds = Cell::in_unit(analysis.seconds, 1, "s", 2).shown;
  const std::string threads =
      count_of(static_cast<std::uint64_t>(std::max(analysis.time.threads, 0)), "thread");
  if (analysis.time.threads <= 0 && !analysis.job) return text("{} on {}", seconds, host);
  if (analysis.job) {
    const std::size_t hosts = analysis.job->hosts().size();
    return text("{}, {} with {} on {}", seconds, count_of(analysis.job->ranks.size(), "rank"), threads,
                hosts > 1 ? count_of(hosts, "host") : host);
  }
  if (analysis.rank && analysis.rank->rank)
    return text("{}, {} of rank {} on {}", seconds, threads, *analysis.rank->rank, host);
  return text("{}, {} on {}", seconds, threads, host);
}

bool is_too_short_to_judge(const Analysis& analysis) { return analysis.seconds < least_judged_seconds; }

std::string bad_ending(const Analysis& analysis) {
  std::string who = "The program";
  if (analysis.job && !analysis.job->failed.empty()) {
    const std::vector<std::size_t>& failed = analysis.job->failed;
    who = failed.size() == 1 ? text("Rank {}", failed.front())
                             : text("Ranks {} did not end well. Rank {}", rank_list(failed), failed.front());
  }
  if (const std::optional<int> number = analysis.signal) {
    constexpr std::array crashes{SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGSYS, SIGTRAP};
    return text("{} {} signal {} ({}), so this report covers only the time until then.", who,
                std::ranges::count(crashes, *number) > 0 ? "crashed with" : "was killed by", *number,
                strsignal(*number));
  }
  return analysis.exit_status.value_or(0) == 0
             ? ""
             : text("{} failed with exit status {}.", who, *analysis.exit_status);
}

std::string open_ending(const Analysis& analysis) {
  return analysis.exit_status || analysis.signal
             ? ""
             : "The program was still running, so this is only a part of its run.";
}

std::vector<std::string> analysis_doubts(const Analysis& analysis) {
  std::vector<std::string> doubts;
  if (is_too_short_to_judge(analysis))
    doubts.push_back(text("The run took only {:.3f} s, which is too short to judge.", analysis.seconds));
  const auto lost = static_cast<double>(analysis.sampling.lost);
  const double taken = lost + static_cast<double>(analysis.sampling.samples);
  if (lost > tolerable_lost_share * taken)
    doubts.push_back(
        text("{} of the samples were lost, so the shares may be off.", whole_percent(lost / taken)));
  if (analysis.job && !analysis.job->missing.empty()) {
    const std::vector<std::size_t>& missing = analysis.job->missing;
    doubts.push_back(text("The figures lack {}: {}.", count_of(missing.size(), "rank"), rank_list(missing)));
  }
  return doubts;
}

std::string analysis_verdict(const Analysis& analysis) {
  const auto measured = std::ranges::find(analysis.findings, false, &Finding::is_predicted);
  if (analysis.findings.empty() && is_too_short_to_judge(analysis))
    return "No verdict. Give the program enough work for a second or more.";
  if (analysis.findings.empty()) return verdict_without_findings(analysis);
  if (measured == analysis.findings.end()) {
    return text("{} On a machine with several NUMA nodes, expect a loss from {}.",
                verdict_without_findings(analysis), problem_and_place(analysis.findings.front()));
  }
  std::string verdict = text("The main problem is {}", problem_and_place(*measured));
  if (measured->gain)
    verdict += text("; mending it may save {} of the wall time", whole_percent(*measured->gain));
  return analysis.time.shares ? text("{}. {}.", verdict, work_clause(analysis)) : as_full_sentence(verdict);
}

Advice finding_advice(const Finding& finding, std::size_t number, double wall_seconds) {
  std::string gain = "gain n/a";
  if (finding.gain && finding.is_predicted) {
    gain = text("may save {} there", whole_percent(*finding.gain));
  } else if (finding.gain) {
    gain = text("may save {} ({} s)", whole_percent(*finding.gain), brief(*finding.gain * wall_seconds));
  }
  const std::string place = source_place(finding.file, finding.line);
  return {text("{}. {}{}{}: {}", number, names_of(finding.kind)[static_cast<std::size_t>(finding.kind)],
               place.empty() ? "" : " at ", place, gain),
          as_full_sentence(finding.text), as_full_sentence(finding.remedy),
          finding.command_line.value_or("")};
}

std::string ranks_sentence(const Analysis& analysis) {
  if (!analysis.job) {
    const std::vector<MpiProcess>& processes = analysis.time.mpi_processes;
    if (processes.size() != 1) return "";
    return text(
        "This rank spent {} s in MPI and {} s outside it. For the load balance, save each rank's report as "
        "JSON, and merge them with perfctr --report.",
        brief(processes.front().mpi_seconds), brief(processes.front().outside_seconds));
  }
  const std::optional<RankTime> slowest = analysis.job->slowest();
  if (!slowest) return "";
  std::string sentence =
      text("The load balance of the ranks is {}. The slowest is rank {} on {}, with {} s{}.",
           Cell::percent(analysis.job->load_balance()).shown, slowest->rank, slowest->host,
           brief(slowest->outside_seconds), slowest->mpi_seconds ? " outside MPI" : "");
  if (const std::vector<HostTime> hosts = analysis.job->hosts(); hosts.size() > 1)
    sentence += text(" The slowest host is {}, with a mean of {} s.", hosts.front().host,
                     brief(hosts.front().mean_seconds));
  return sentence;
}

std::string accesses_sentence(const Analysis& analysis) {
  const AccessSummary& accesses = analysis.memory_accesses;
  if (!accesses.resolved_share)
    return accesses.reason.empty() ? "" : as_full_sentence(text("Allocations: n/a, {}", accesses.reason));
  std::string sentence =
      text("Shares are of the time at memory accesses, of which {} was traced to its data.",
           whole_percent(*accesses.resolved_share));
  if (accesses.migrated_pages.value_or(0) > 0)
    sentence += text(" NUMA balancing moved {}.", count_of(*accesses.migrated_pages, "page"));
  return sentence;
}

std::string placement_sentence(const Analysis& analysis) {
  if (!analysis.data_placement) return "";
  constexpr double alarming_remote_share = 0.2;
  const std::optional<PlacementPrediction>& prediction = analysis.data_placement->prediction;
  const bool is_false_alarm = prediction && prediction->remote_share >= alarming_remote_share &&
                              std::ranges::none_of(analysis.findings, &Finding::is_predicted);
  return prediction_sentence(*analysis.data_placement) +
         (is_false_alarm ? " That is no finding, since the data is small, seldom used, or spread already."
                         : "");
}

std::string hardware_sentence(const Analysis& analysis) {
  const HardwareUse& use = analysis.hardware;
  std::vector<std::string> sentences;
  std::vector<std::pair<std::string, std::vector<std::string>>> missing_by_reason;
  const auto add = [&](const char* name, const CountedFigure& figure, const std::string& shown,
                       std::optional<double> peak) {
    if (figure.value) {
      const std::string of_peak =
          peak > 0.0 ? text(" ({} of the peak)", whole_percent(*figure.value / *peak)) : "";
      sentences.push_back(text("{} {}{}.", name, shown, of_peak));
    } else if (!missing_by_reason.empty() && missing_by_reason.back().first == figure.reason) {
      missing_by_reason.back().second.push_back(lower(name));
    } else {
      missing_by_reason.push_back({figure.reason, {name}});
    }
  };
  add("IPC", use.instructions_per_cycle, Cell::fixed(use.instructions_per_cycle.value, 2).shown,
      std::nullopt);
  add("Flops", use.flops_per_s, Cell::in_unit(use.flops_per_s.value, 1e9, "GFlop/s", 2).shown,
      use.peak_flops_per_s);
  add("Bandwidth", use.bytes_per_s, Cell::in_unit(use.bytes_per_s.value, 1e9, "GB/s", 2).shown,
      use.peak_bytes_per_s);
  for (const auto& [reason, names] : missing_by_reason)
    sentences.push_back(
        as_full_sentence(text("{}: n/a{}{}", join(names, ", "), reason.empty() ? "" : ", ", reason)));
  if (use.is_memory_bound) {
    sentences.push_back(text("The run is {}bound by memory.", *use.is_memory_bound ? "" : "not "));
  } else if (use.bytes_per_s.value && !use.reason.empty()) {
    sentences.push_back(as_full_sentence(text("Bound by memory: n/a, {}", use.reason)));
  }
  return join(sentences, " ");
}

std::string sampling_sentence(const Analysis& analysis) {
  const SamplingSummary& sampling = analysis.sampling;
  const std::string reason = sampling.reason.empty() ? "" : text(" ({})", sampling.reason);
  if (sampling.method == "none" || sampling.method.empty())
    return text("No samples could be taken{}.", reason);
  const std::string method = sampling.method == "timer"         ? "a CPU timer"
                             : sampling.method == "perf_events" ? "perf events"
                                                                : sampling.method;
  return text("Sampled with {}{}: {} taken, {} lost.", method, reason, count_of(sampling.samples, "sample"),
              sampling.lost);
}

}  // namespace numawise
