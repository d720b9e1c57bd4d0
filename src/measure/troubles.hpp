#pragma once

// OLD: include measure/point.hpp instead.
#include "measure/point.hpp"
