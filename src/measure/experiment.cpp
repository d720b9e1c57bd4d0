#include "measure/experiment.hpp"

#include <algorithm>

namespace numawise {

std::vector<std::string> given_or_all(const std::vector<std::string>& given, std::vector<std::string> valid) {
  if (given.empty()) return valid;
  std::vector<std::string> distinct;
  for (const std::string& word : given) {
    if (std::ranges::count(distinct, word) == 0) distinct.push_back(word);
  }
  return distinct;
}

}  // namespace numawise
