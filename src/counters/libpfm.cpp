#include <dlfcn.h>

#include <algorithm>
#include <array>

#include "base/format.hpp"
#include "base/strings.hpp"
#include "counters/event_names.hpp"

// The few declarations of libpfm4's stable ABI are repeated here, so that building needs no headers of it.
namespace numawise {
namespace {

constexpr int pfm_os_none = 0;
constexpr int pfm_os_perf_event = 1;
constexpr int pfm_user_mode = 8;
constexpr int pfm_core_pmu = 1;
constexpr int pfm_unit_mask = 1;
constexpr int pfm_most_pmus = 2048;

struct PfmEncoding {
  perf_event_attr* attributes = nullptr;
  char** full_name = nullptr;
  std::size_t size = sizeof(PfmEncoding);
  std::array<int, 4> unused{};
};

struct PfmPmu {
  const char* name = nullptr;
  const char* description = nullptr;
  std::size_t size = sizeof(PfmPmu);
  int number = 0;
  int type = 0;
  int events = 0;
  int first_event = 0;
  std::array<int, 3> unused{};
  unsigned flags = 0;  ///< Bit 0: this machine has it.
};

struct PfmEvent {
  const char* name = nullptr;
  std::array<const char*, 2> texts{};
  std::size_t size = sizeof(PfmEvent);
  std::uint64_t code = 0;
  std::array<int, 3> numbers{};
  int attributes = 0;
  std::array<int, 2> unused{};
};

struct PfmAttribute {
  const char* name = nullptr;
  std::array<const char*, 2> texts{};
  std::size_t size = sizeof(PfmAttribute);
  std::uint64_t code = 0;
  int type = 0;
  std::array<int, 7> unused{};
};

template <typename Result, typename... Parameters>
Result call_libpfm(void* library, const char* function, Parameters... arguments) {
  void* address = dlsym(library, function);
  return address == nullptr ? -1 : reinterpret_cast<Result (*)(Parameters...)>(address)(arguments...);
}

void* libpfm() {
  static void* const library = [] {
    void* loaded = dlopen("libpfm.so.4", RTLD_NOW | RTLD_LOCAL);
    return loaded != nullptr && call_libpfm<int>(loaded, "pfm_initialize") == 0 ? loaded : nullptr;
  }();
  return library;
}

std::optional<EventSpec> encode_with_libpfm(const Pmu& core, const std::string& name) {
  // The library's idea of the structure may be longer than that of the kernel's headers here.
  std::array<perf_event_attr, 2> room{};
  perf_event_attr& attributes = room.front();
  attributes.size = sizeof attributes;
  PfmEncoding encoding{&attributes};
  if (call_libpfm<int>(libpfm(), "pfm_get_os_event_encoding", name.c_str(), pfm_user_mode, pfm_os_perf_event,
                       &encoding) != 0) {
    return std::nullopt;
  }
  if (attributes.type != PERF_TYPE_RAW && attributes.type != core.type) return std::nullopt;
  return EventSpec{.name = name,
                   .pmu = core.name,
                   .terms = {{"config", attributes.config}, {"config1", attributes.config1}}};
}

void add_event_names(std::vector<std::string>& names, int index) {
  PfmEvent event;
  if (call_libpfm<int>(libpfm(), "pfm_get_event_info", index, pfm_os_none, &event) != 0) return;
  const std::size_t before = names.size();
  for (int i = 0; i < event.attributes; ++i) {
    PfmAttribute attribute;
    if (call_libpfm<int>(libpfm(), "pfm_get_event_attr_info", index, i, pfm_os_none, &attribute) == 0 &&
        attribute.type == pfm_unit_mask) {
      names.push_back(text("{}.{}", event.name, attribute.name));
    }
  }
  if (names.size() == before) names.emplace_back(event.name);
}

}  // namespace

bool has_libpfm() { return libpfm() != nullptr; }

std::vector<std::string> events_in_libpfm() {
  std::vector<std::string> names;
  for (int number = 1; has_libpfm() && number < pfm_most_pmus; ++number) {
    PfmPmu pmu;
    if (call_libpfm<int>(libpfm(), "pfm_get_pmu_info", number, &pmu) != 0) continue;
    if (pmu.type != pfm_core_pmu || (pmu.flags & 1U) == 0) continue;
    for (int event = pmu.first_event; event >= 0;
         event = call_libpfm<int>(libpfm(), "pfm_get_event_next", event)) {
      add_event_names(names, event);
    }
  }
  return names;
}

std::optional<EventSpec> find_in_libpfm(const CounterHost& host, const std::string& name) {
  // It cannot tell the kinds of core apart, and one kind's code means something else on the other.
  if (host.pmus().core().size() != 1 || !has_libpfm()) return std::nullopt;
  const Pmu& core = *host.pmus().core().front();
  std::optional<EventSpec> event = encode_with_libpfm(core, name);
  for (std::size_t at = name.size(); !event && at-- > 0;) {
    if (name[at] == '_') event = encode_with_libpfm(core, std::string(name).replace(at, 1, "."));
  }
  return event;
}

}  // namespace numawise
