// Compiled once and given to every C++ file, since reading these headers is most of a small file's compile
// time. A file still includes what it uses.
#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <numeric>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <thread>
#include <variant>
#include <vector>

#include "base/format.hpp"
#include "report/report.hpp"
