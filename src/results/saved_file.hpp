#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "report/json_mapping.hpp"

// Reading the JSON that the tools have written.
namespace numawise {

constexpr std::size_t most_saved_files = 10'000;

/// "profile" for the schema "numawise.profile/1".
std::string kind_of(const Value& document);

using Kinds = std::vector<std::string>;

/// Throws an error that names the file, unless it is a whole document of one of these kinds.
Value read_saved_file(const std::string& path, const Kinds& kinds, std::string_view unwanted_member = {});

/// A directory stands for the .json files in it. Throws if there are none, or more than most_saved_files.
std::vector<std::string> saved_files_in(std::span<const std::string> paths);

/// That of the first file that is a result of numawise; empty if none is. A pipe can be read only once, so it
/// is passed over.
std::string kind_of_files(std::span<const std::string> files);

struct SkippedFile {
  std::string path;
  std::string reason;

  [[nodiscard]] std::string sentence() const;

  static void map_json(auto& json, auto& self) {
    json("file", self.path);
    json("reason", self.reason);
  }
};

/// Gets a file's position and content, on any thread and beside other calls. Returns what is then to be done
/// with the file, which may still refer to the content.
using SavedFileReader = std::function<std::function<void()>(std::size_t, const Value&)>;

/// Reads the files on several threads, without keeping any. What `read` returns is called for one file at a
/// time, in their order. Returns the files that could not be read, or that were refused by throwing.
std::vector<SkippedFile> for_each_saved_file(std::span<const std::string> paths, const Kinds& kinds,
                                             std::string_view unwanted_member, const SavedFileReader& read);

}  // namespace numawise
