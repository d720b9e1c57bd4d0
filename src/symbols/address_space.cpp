#include "symbols/address_space.hpp"

#include <elf.h>
#include <fcntl.h>
#include <sys/auxv.h>

#include <algorithm>
#include <chrono>
#include <cstring>

#include "base/files.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "symbols/object_file.hpp"
#include "symbols/unwinding.hpp"

namespace numawise {
namespace {

constexpr std::size_t most_stack_frames = 128;
constexpr std::size_t most_maps_bytes = 64U << 20U;
constexpr std::uint64_t most_image_bytes = 256U << 20U;
constexpr std::chrono::nanoseconds shortest_refresh_interval = std::chrono::milliseconds(100);
constexpr std::string_view deleted_mark = " (deleted)";

std::chrono::nanoseconds own_cpu_time() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
}

struct MapsLine {
  MappedRange range;
  std::string_view identity;  ///< The device, the inode and the path.
  bool is_deleted = false;
};

/// Such as "7f00-7f80 r-xp 00028000 fe:01 1234    /a path/libc.so.6".
std::optional<MapsLine> parse_maps_line(std::string_view line) {
  const auto take = [&](char separator) {
    const std::string_view field = line.substr(0, line.find(separator));
    line.remove_prefix(std::min(field.size() + 1, line.size()));
    return field;
  };
  const auto start = to_unsigned(take('-'), 16);
  const auto end = to_unsigned(take(' '), 16);
  const bool is_executable = take(' ').find('x') != std::string_view::npos;
  const auto offset = to_unsigned(take(' '), 16);
  if (!start || !end || !offset) return std::nullopt;
  const bool is_deleted = line.ends_with(deleted_mark);
  if (is_deleted) line.remove_suffix(deleted_mark.size());
  const std::string_view identity = line;
  take(' ');
  take(' ');
  std::string path(line.substr(std::min(line.find_first_not_of(' '), line.size())));
  for (std::size_t at = 0; (at = path.find("\\012", at)) != std::string::npos;) path.erase(at, 3)[at] = '\n';
  return MapsLine{{*start, *end, *offset, is_executable, std::move(path)}, identity, is_deleted};
}

/// The process has the same one as we have.
OpenElf open_vdso() {
  const auto* header =
      reinterpret_cast<const Elf64_Ehdr*>(getauxval(AT_SYSINFO_EHDR));  // NOLINT(*-int-to-ptr)
  if (header == nullptr) return {};
  const auto* start = reinterpret_cast<const char*>(header);
  return OpenElf(
      std::vector<char>(start, start + header->e_shoff + std::size_t{header->e_shnum} * header->e_shentsize));
}

/// What is mapped of a file that is gone: its code and its rules for unwinding, but no sections.
OpenElf copy_from_process(pid_t process, std::span<const MapsLine> lines, std::string_view identity) {
  const Descriptor memory(open(text("/proc/{}/mem", process).c_str(), O_RDONLY | O_CLOEXEC));
  std::vector<char> image;
  for (const auto& [range, its_identity, is_deleted] : lines) {
    const std::uint64_t size = range.end - range.start;
    if (its_identity != identity || range.file_offset + size > most_image_bytes) continue;
    image.resize(std::max<std::size_t>(image.size(), range.file_offset + size));
    // The gaps between segments cannot be read, and stay empty.
    [[maybe_unused]] const ssize_t count =
        pread(memory.get(), &image[range.file_offset], size, static_cast<off_t>(range.start));
  }
  Elf64_Ehdr header;
  if (image.size() < sizeof header) return {};
  std::memcpy(&header, image.data(), sizeof header);
  header.e_shoff = header.e_shnum = header.e_shstrndx = 0;
  std::memcpy(image.data(), &header, sizeof header);
  return OpenElf(std::move(image));
}

bool is_executable_of(pid_t process, const std::string& deleted_path) {
  std::string target(deleted_path.size() + deleted_mark.size() + 1, '\0');
  const ssize_t size = readlink(text("/proc/{}/exe", process).c_str(), target.data(), target.size());
  return size > 0 && target.substr(0, size) == text("{}{}", deleted_path, deleted_mark);
}

OpenElf open_mapped_file(pid_t process, std::span<const MapsLine> lines, const MapsLine& line) {
  const std::string& path = line.range.path;
  if (path == "[vdso]") return open_vdso();
  std::vector<std::string> candidates;
  // In a container the path has a meaning only below the process's own root.
  if (!line.is_deleted) candidates = {text("/proc/{}/root{}", process, path), path};
  if (line.is_deleted && is_executable_of(process, path)) candidates = {text("/proc/{}/exe", process)};
  for (const std::string& candidate : candidates) {
    if (OpenElf file(candidate); file.get() != nullptr) return file;
  }
  return copy_from_process(process, lines, line.identity);
}

/// What is added to an address in the file to give the one in the process.
std::uint64_t load_bias(const ObjectFile& object, const MappedRange& code) {
  for (const ElfSegment& segment : object.segments()) {
    if (segment.is_executable && segment.file_offset < code.file_offset + (code.end - code.start) &&
        code.file_offset < segment.file_offset + segment.bytes.size()) {
      return code.start - code.file_offset + segment.file_offset - segment.address;
    }
  }
  return code.start - code.file_offset;
}

/// An object in a process, with its data and its bss.
struct LoadedObject {
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  std::uint64_t bias = 0;
  ObjectFile* file = nullptr;
};

LoadedObject loaded_at(ObjectFile& file, const MappedRange& code) {
  LoadedObject loaded{code.start, code.end, load_bias(file, code), &file};
  for (const ElfSegment& segment : file.segments()) {
    loaded.start = std::min(loaded.start, segment.address + loaded.bias);
    loaded.end = std::max(loaded.end, segment.address + segment.memory_bytes + loaded.bias);
  }
  return loaded;
}

template <typename Range>
const Range* range_holding(const std::vector<Range>& ranges, std::uint64_t address) {
  const auto found = std::ranges::upper_bound(ranges, address, {}, &Range::end);
  return found != ranges.end() && found->start <= address ? &*found : nullptr;
}

}  // namespace

struct AddressSpace::State {
  using Clock = std::chrono::steady_clock;

  pid_t process;
  Symbols::Objects& objects;
  std::vector<MappedRange> ranges{};
  std::vector<LoadedObject> loaded{};
  /// Refreshes that find nothing, as for generated code, may take 0.5% of the time, and 10 ms in advance.
  Clock::time_point refresh_debt_until{};
  /// A library that takes the place of an unloaded one causes no miss. Looking for such may take 0.05% of
  /// the time.
  Clock::time_point stale_at{};
  std::chrono::nanoseconds refresh_cost{};  ///< Without opening new objects, which is paid only once.

  ObjectFile& object_of(std::span<const MapsLine> lines, const MapsLine& line) {
    const auto [known, is_new] = objects.ids.try_emplace(std::string(line.identity));
    // A file that was overwritten in place keeps its inode.
    if (is_new ||
        (!objects.files[known->second].segments().empty() && !objects.files[known->second].is_readable())) {
      known->second = static_cast<ObjectId>(objects.files.size());
      objects.files.emplace_back(known->second, line.range.path, open_mapped_file(process, lines, line));
    }
    return objects.files[known->second];
  }

  /// Whether the instruction before that address is an x86-64 call of the function, directly or through the
  /// PLT. Stacks are full of old return addresses, so no other call is trusted.
  [[nodiscard]] bool follows_call_of(std::uint64_t address, const Symbol* function) const {
    const LoadedObject* object = function != nullptr ? range_holding(loaded, address) : nullptr;
    if (object == nullptr) return false;
    const std::span<const std::uint8_t> call = object->file->code_at(address - object->bias - 5);
    if (call.size() < 5 || call[0] != 0xe8) return false;
    std::int32_t distance = 0;
    std::memcpy(&distance, &call[1], sizeof distance);
    const Symbol* target = object->file->function_at(address - object->bias + distance);
    return target == function ||
           (target != nullptr && !function->name.empty() && target->name == text("{}@plt", function->name));
  }

  /// A process whose main thread has ended shows its mappings only in its other threads.
  [[nodiscard]] std::string read_maps() const {
    std::string maps = try_read_file(text("/proc/{}/maps", process), most_maps_bytes).value_or("");
    if (!maps.empty()) return maps;
    for (const std::string& thread : list_directory(text("/proc/{}/task", process))) {
      maps = try_read_file(text("/proc/{}/task/{}/maps", process, thread), most_maps_bytes).value_or("");
      if (!maps.empty()) break;
    }
    return maps;
  }
};

AddressSpace::AddressSpace(pid_t process, Symbols& symbols)
    : state_(std::make_unique<State>(State{process, *symbols.objects_})) {
  refresh();
}

AddressSpace::~AddressSpace() = default;

void AddressSpace::refresh() {
  const std::chrono::nanoseconds started_at = own_cpu_time();
  const std::string maps = state_->read_maps();
  std::vector<MapsLine> lines;
  for (const std::string_view line : split(maps, '\n')) {
    if (std::optional<MapsLine> parsed = parse_maps_line(line)) lines.push_back(std::move(*parsed));
  }
  state_->refresh_cost = own_cpu_time() - started_at;
  state_->stale_at = State::Clock::now() + std::max(shortest_refresh_interval, 2000 * state_->refresh_cost);
  if (lines.empty()) return;

  std::vector<LoadedObject> loaded;
  for (const MapsLine& line : lines) {
    const MappedRange& range = line.range;
    if (!range.is_executable || (!range.path.starts_with('/') && range.path != "[vdso]")) continue;
    const LoadedObject object = loaded_at(state_->object_of(lines, line), range);
    if (loaded.empty() || loaded.back().end <= object.start) loaded.push_back(object);
  }
  state_->ranges.clear();
  for (MapsLine& line : lines) state_->ranges.push_back(std::move(line.range));
  // Samples from before a dlclose or an exec may still come, so an object stays until something takes its
  // place.
  for (const LoadedObject& old : state_->loaded) {
    const auto is_replaced_by = [&](const auto& others) {
      const auto next =
          std::ranges::find_if(others, [&](const auto& other) { return other.end > old.start; });
      return next != others.end() && next->start < old.end;
    };
    if (is_replaced_by(loaded) || is_replaced_by(state_->ranges)) continue;
    loaded.insert(std::ranges::upper_bound(loaded, old.start, {}, &LoadedObject::start), old);
  }
  state_->loaded = std::move(loaded);
}

const MappedRange* AddressSpace::range_at(std::uint64_t address) const {
  return range_holding(state_->ranges, address);
}

CodeAddress AddressSpace::code_address(std::uint64_t address) {
  using namespace std::chrono_literals;
  const LoadedObject* object = range_holding(state_->loaded, address);
  if (object == nullptr) {
    const auto now = State::Clock::now();
    if (now + 2s < state_->refresh_debt_until) return {};
    refresh();
    object = range_holding(state_->loaded, address);
    if (object == nullptr) {
      state_->refresh_debt_until = std::max(state_->refresh_debt_until, now) + 200 * state_->refresh_cost;
      return {};
    }
  }
  return {object->file->id(), address - object->bias};
}

std::optional<Variable> AddressSpace::variable_at(std::uint64_t address) {
  const LoadedObject* object = range_holding(state_->loaded, address);
  const Symbol* symbol = object != nullptr ? object->file->variable_at(address - object->bias) : nullptr;
  if (symbol == nullptr) return std::nullopt;
  return Variable{symbol, symbol->start.offset + object->bias};
}

void AddressSpace::unwind(const Registers& registers, std::span<const std::uint8_t> stack,
                          std::vector<CodeAddress>& frames) {
  if (State::Clock::now() > state_->stale_at) refresh();
  frames.assign(1, code_address(registers.instruction));
  for (FrameWalk walk(registers, stack); frames.size() < most_stack_frames;) {
    const CodeAddress here = frames.back();
    ObjectFile* file = here.object == no_object ? nullptr : &state_->objects.files[here.object];
    const FrameRule* rule = file != nullptr ? file->frame_rule(here.offset) : nullptr;
    const bool is_guess = rule == nullptr;
    if (is_guess) {
      const Symbol* function =
          file != nullptr && frames.size() == 1 ? file->function_at(here.offset) : nullptr;
      const bool is_leaf =
          function != nullptr && (function->name.ends_with("@plt") || function->start == here);
      rule = is_leaf ? &leaf_frame_rule() : &frame_pointer_rule();
    }
    const auto returns_from_here = [&](std::uint64_t word) {
      return state_->follows_call_of(word, file->function_at(here.offset));
    };
    const bool has_caller =
        walk.step(*rule) ||
        (!is_guess && !rule->is_outermost && walk.find_frame_pointer(returns_from_here) && walk.step(*rule));
    if (!has_caller || walk.instruction() == 0) return;
    const std::uint64_t caller = walk.instruction() - (rule->is_signal_frame ? 0 : 1);
    if (const MappedRange* range = range_at(caller); is_guess && (range == nullptr || !range->is_executable))
      return;
    frames.push_back(code_address(caller));
  }
}

void AddressSpace::unwind_leaf(std::uint64_t instruction, std::uint64_t return_address,
                               std::vector<CodeAddress>& frames) {
  // Any stack pointer will do, since the rules only add to it.
  Registers registers{.instruction = instruction, .known = 1U << stack_pointer_register};
  std::span<const std::uint8_t> stack;
  if constexpr (has_link_register) {
    registers.values.at(link_register) = return_address;
    registers.known |= 1U << link_register;
  } else {
    stack = {reinterpret_cast<const std::uint8_t*>(&return_address), sizeof return_address};
  }
  unwind(registers, stack, frames);
}

}  // namespace numawise
