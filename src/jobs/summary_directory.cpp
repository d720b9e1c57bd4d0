#include "jobs/summary_directory.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cstdio>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/format.hpp"
#include "base/private_directory.hpp"
#include "base/result_file.hpp"
#include "base/strings.hpp"

namespace numawise {

SummaryDirectory::SummaryDirectory(std::string path) : path_(std::move(path)) {
  check_replaceable(path_of("job"));
}

std::string SummaryDirectory::path_of(std::string id) const {
  std::ranges::replace(id, '/', '_');
  return text("{}/{}.txt", path_, id);
}

/// replace_file() takes twice as many system calls, to follow links, keep modes and outlast a crash. A
/// summary needs none of that.
void SummaryDirectory::write(const std::string& id, std::string_view summary) const {
  const std::string target = path_of(id);
  const std::string draft = text("{}/.numawise-{}", path_, random_word());
  const auto failure = [&] {
    return errno_error("cannot write " + quote(target), "choose another directory for --summaries");
  };
  const Descriptor file(open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (!file) throw failure();
  try {
    write_all(file.get(), summary, quote(target));
    if (std::rename(draft.c_str(), target.c_str()) != 0) throw failure();
  } catch (const Error&) {
    unlink(draft.c_str());
    throw;
  }
}

void SummaryDirectory::note_end(const std::string& id) {
  constexpr std::size_t most_ended = 1000;
  ended_.push_back(id);
  if (ended_.size() <= most_ended) return;
  unlink(path_of(ended_.front()).c_str());
  ended_.pop_front();
}

}  // namespace numawise
