#pragma once

namespace numawise {

struct TopoOptions {
  // Parts that are added to the usual report.
  bool caches = false;
  bool graphical = false;
  bool clock = false;
  bool devices = false;
  bool power = false;
  // Reports that replace it.
  bool fingerprint = false;
  bool check = false;
};

}  // namespace numawise
