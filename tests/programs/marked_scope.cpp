// A scope guard that an exception leaves.
#include <numawise/marker.h>

int main() {
  for (int i = 0; i < 3; ++i) {
    try {
      const numawise::ScopedMarker region("scope");
      region.work(1, 8);
      if (i == 1) throw i;
    } catch (int) {
      continue;
    }
  }
}
