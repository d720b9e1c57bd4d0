#include "affinity/ledger_file.hpp"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <climits>

#include "affinity/processes.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "base/system_files.hpp"
#include "shim/protocol.h"

namespace numawise {
namespace {

constexpr std::size_t capacity = 65'536;

LedgerContents read_ledger(const Descriptor& file) {
  NumawiseLedger header{};
  if (pread(file.get(), &header, sizeof header, 0) != sizeof header) return {};
  std::vector<NumawiseLedgerEntry> entries(std::min<std::size_t>(header.used, capacity));
  const ssize_t bytes = pread(file.get(), entries.data(), std::span(entries).size_bytes(), sizeof header);
  entries.resize(bytes > 0 ? static_cast<std::size_t>(bytes) / sizeof(NumawiseLedgerEntry) : 0);
  const std::uint64_t unrecorded = header.used - entries.size();
  std::erase_if(entries, [](const NumawiseLedgerEntry& entry) { return entry.tid <= 0; });
  return {std::move(entries), unrecorded};
}

bool is_ledger(const std::string& link) {
  std::array<char, sizeof NUMAWISE_LEDGER_LINK + 1> target{};
  return readlink(link.c_str(), target.data(), target.size() - 1) > 0 &&
         std::string_view(target.data()) == NUMAWISE_LEDGER_LINK;
}

}  // namespace

LedgerContents read_ledger_of(pid_t process) {
  // A child of fork also holds its parent's, and a program under --verify has its observer's.
  std::vector<std::string> links{variable_of(process, NUMAWISE_PIN_LEDGER).value_or("")};
  for (const std::string& name : list_system_directory(text("/proc/{}/fd", process))) {
    links.push_back(system_path(text("/proc/{}/fd/{}", process, name)));
  }
  for (const std::string& link : links) {
    if (!is_ledger(link)) continue;
    LedgerContents contents = read_ledger(Descriptor(open(link.c_str(), O_RDONLY | O_CLOEXEC)));
    std::erase_if(contents.entries, [&](const NumawiseLedgerEntry& entry) {
      return entry.pid != process || entry.ended_ns != 0;
    });
    if (!contents.entries.empty()) return contents;
  }
  return {};
}

ObserversLedger::ObserversLedger() : file_(memfd_create(NUMAWISE_LEDGER_NAME, MFD_CLOEXEC)) {
  rlimit limit{};  // Going past it would raise SIGXFSZ.
  getrlimit(RLIMIT_FSIZE, &limit);
  const auto size =
      std::min<rlim_t>(limit.rlim_cur, sizeof(NumawiseLedger) + capacity * sizeof(NumawiseLedgerEntry));
  if (size < sizeof(NumawiseLedger)) throw Error("--verify cannot record threads", "raise ulimit -f");
  void* memory = MAP_FAILED;
  if (file_ && ftruncate(file_.get(), static_cast<off_t>(size)) == 0) {
    memory = mmap(nullptr, sizeof(NumawiseLedger), PROT_READ | PROT_WRITE, MAP_SHARED, file_.get(), 0);
  }
  if (memory == MAP_FAILED)
    throw errno_error("--verify cannot make shared memory", "check ulimit -n and ulimit -v");
  header_ = static_cast<NumawiseLedger*>(memory);
  header_->observer = getpid();
}

ObserversLedger::~ObserversLedger() {
  header_->observer = 0;
  release_up_to(UINT32_MAX);
  munmap(header_, sizeof(NumawiseLedger));
}

std::string ObserversLedger::path() const { return text("/proc/{}/fd/{}", getpid(), file_.get()); }

LedgerContents ObserversLedger::read() const { return read_ledger(file_); }

void ObserversLedger::serve(const std::function<void(bool)>& look) {
  const std::uint32_t tickets = __atomic_load_n(&header_->tickets, __ATOMIC_SEQ_CST);
  const bool is_awaited = tickets != header_->served;
  look(is_awaited);
  if (is_awaited) release_up_to(tickets);
}

void ObserversLedger::release_up_to(std::uint32_t ticket) {
  __atomic_store_n(&header_->served, ticket, __ATOMIC_SEQ_CST);
  syscall(SYS_futex, &header_->served, FUTEX_WAKE, INT_MAX, nullptr, nullptr, 0);
}

}  // namespace numawise
