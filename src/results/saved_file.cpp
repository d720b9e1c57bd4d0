#include "results/saved_file.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/format.hpp"
#include "base/input_file.hpp"
#include "base/strings.hpp"

namespace numawise {
namespace {

constexpr std::string_view schema_prefix = "numawise.";
/// For a file that does not begin with a schema.
constexpr std::size_t doubtful_limit_bytes = 32'000'000;

std::string writers_of(const Kinds& kinds) {
  const std::map<std::string, std::string> commands{
      {"profile", "bench node"},     {"results", "a measurement by bench"},
      {"counters", "a perfctr run"}, {"analysis", "perfctr --analyze"},
      {"tuning", "pin --tune"},      {"jobs", "perfctr --jobs"},
      {"placement", "pin --verify"}, {"topology", "plain topo"}};
  std::vector<std::string> writers;
  for (const std::string& kind : kinds) writers.push_back(commands.at(kind));
  return join(writers, " or ");
}

constexpr const char* foreign_file = "it is not a result of numawise";

void check_schema(const Value& document, const Kinds& kinds) {
  const std::string kind = kind_of(document);
  if (kind.empty()) throw Error(foreign_file);
  if (kind == "job" || kind == "job_placement")
    throw Error("it is a job's merged report, which only scripts read; a new report needs the ranks' files");
  if (std::ranges::count(kinds, kind) == 0)
    throw Error(text("it holds {}, and not the JSON of {}", quote(kind), writers_of(kinds)));
  if (!document["schema"].shown().ends_with("/1")) throw Error("it needs a later version of numawise");
}

/// The tools write the schema first, so this is a document of only that. Null if it is not there, as after a
/// program has sorted the keys.
Value leading_schema(std::string_view head) {
  head = trim(head.substr(head.starts_with("\xef\xbb\xbf") ? 3 : 0));
  if (!head.starts_with('{')) throw Error(foreign_file);
  if (!trim(head.substr(1)).starts_with(R"("schema": "numawise.)") &&
      !trim(head.substr(1)).starts_with(R"("schema":"numawise.)"))
    return {};
  return parse_json(text("{}}}", head.substr(0, head.find_first_of(",}"))));
}

/// For a file that does not begin with a schema. A tree takes many times the room of its text.
void refuse_without_schema(const std::string& bytes) {
  if (bytes.find(text("\"{}", schema_prefix)) == std::string::npos) throw Error(foreign_file);
}

/// Reads no further than the schema, if that comes first. Empty for a file that is no result.
std::string kind_of_file(const std::string& path) {
  try {
    Value schema;
    const std::optional<std::string> bytes =
        try_read_input(path, doubtful_limit_bytes, [&](std::string_view head, std::size_t& limit) {
          schema = leading_schema(head);
          if (!schema.is_null()) limit = 0;
        });
    if (bytes) schema = leading_schema(*bytes);
    if (!bytes || !schema.is_null()) return kind_of(schema);
    refuse_without_schema(*bytes);
    return kind_of(parse_json(*bytes));
  } catch (const Error&) {
    return "";  // Its reader will say what is wrong with it.
  }
}

/// Throws with a cause that begins with "it".
Value read_document(const std::string& path, const Kinds& kinds, std::string_view unwanted_member) {
  constexpr std::size_t limit_bytes = 512'000'000;
  bool is_doubtful = false;
  const std::optional<std::string> bytes =
      try_read_input(path, limit_bytes, [&](std::string_view head, std::size_t& limit) {
        const Value schema = leading_schema(head);
        is_doubtful = schema.is_null();
        if (is_doubtful) limit = doubtful_limit_bytes;
        if (!is_doubtful) check_schema(schema, kinds);
      });
  if (!bytes && errno != EFBIG) throw Error("it cannot be read: " + errno_text(errno));
  if (!bytes)
    throw Error(is_doubtful ? "it is larger than 32 MB, and does not begin with a schema of numawise"
                            : "it is larger than 512 MB");
  if (is_doubtful) refuse_without_schema(*bytes);
  Value document = parse_json(*bytes, unwanted_member);
  check_schema(document, kinds);
  // Values stand in the order of this list, so with an entry less they would go to the wrong CPUs.
  const Value& cpus = document["cpus"];
  const bool is_list_of_ids =
      std::holds_alternative<Value::Array>(cpus.content()) && cpus.ids().size() == cpus.items().size();
  if (kind_of(document) != "topology" && !cpus.is_null() && !is_list_of_ids)
    throw Error("its \"cpus\" is not a list of CPU numbers");
  return document;
}

}  // namespace

/// The whole name, since the files of a fleet often differ only at the end.
std::string SkippedFile::sentence() const { return text("'{}': {}", printable(path), reason); }

std::string kind_of(const Value& document) {
  const std::string schema = document["schema"].string().value_or("");
  if (!schema.starts_with(schema_prefix)) return "";
  return std::string(split(std::string_view(schema).substr(schema_prefix.size()), '/').front());
}

Value read_saved_file(const std::string& path, const Kinds& kinds, std::string_view unwanted_member) {
  try {
    return read_document(path, kinds, unwanted_member);
  } catch (const Error& error) {
    throw Error("cannot use " + SkippedFile{path, error.what()}.sentence(),
                kinds.front() == "tuning" ? "write one with 'pin --tune -o tune.json'"
                                          : "write one with 'bench node -o node.json'");
  }
}

std::vector<std::string> saved_files_in(std::span<const std::string> paths) {
  std::vector<std::string> files;
  for (const std::string& path : paths) {
    struct stat status {};
    if (stat(path.c_str(), &status) != 0 || !S_ISDIR(status.st_mode)) {
      files.push_back(path);
      continue;
    }
    for (const std::string& name : list_directory(path)) {
      if (lower(name).ends_with(".json"))
        files.push_back(text("{}{}{}", path, path.ends_with('/') ? "" : "/", name));
    }
  }
  if (files.empty()) throw Error("no files to read", "name .json files, or a directory that holds some");
  if (files.size() > most_saved_files)
    throw Error(text("{} files are more than the limit of {}", files.size(), most_saved_files),
                "take them in parts");
  return files;
}

std::string kind_of_files(std::span<const std::string> files) {
  for (const std::string& path : files) {
    struct stat status {};
    if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) continue;
    if (std::string kind = kind_of_file(path); !kind.empty()) return kind;
  }
  return "";
}

std::vector<SkippedFile> for_each_saved_file(std::span<const std::string> paths, const Kinds& kinds,
                                             std::string_view unwanted_member, const SavedFileReader& read) {
  std::vector<SkippedFile> refusals;
  std::atomic<std::size_t> next = 0;
  std::size_t turn = 0;
  std::mutex mutex;
  std::condition_variable turn_passed;
  const auto work = [&] {
    for (std::size_t i = next++; i < paths.size(); i = next++) {
      Value document;
      std::function<void()> use;
      std::string refusal;
      const auto attempt = [&](const auto& action) {
        try {
          if (refusal.empty()) action();
        } catch (const std::exception& error) {
          refusal = error.what();
        }
      };
      attempt([&] { document = read_document(paths[i], kinds, unwanted_member); });
      attempt([&] { use = read(i, document); });
      std::unique_lock lock(mutex);
      turn_passed.wait(lock, [&] { return turn == i; });
      attempt(use);
      if (!refusal.empty()) refusals.push_back({paths[i], refusal});
      ++turn;
      turn_passed.notify_all();
    }
  };
  // More would only wait for their turn.
  constexpr std::size_t most_threads = 4;
  std::vector<std::jthread> helpers;
  while (helpers.size() + 1 < std::min(paths.size(), most_threads)) helpers.emplace_back(work);
  work();
  helpers.clear();
  return refusals;
}

}  // namespace numawise
