#include "topology/topology_json.hpp"

#include "test.hpp"
#include "topology/load.hpp"
#include "topology/topology_report.hpp"

namespace numawise {

TEST_CASE("a topology that is read back is written the same again") {
  const Topology machine = load_topology({"package:2 [numa] l3:1 l2:2 core:1 pu:2", "1-6"});
  const Value saved = parse_json(to_json(topology_data(machine)));
  CHECK(to_json(topology_data(topology_from(saved))) == to_json(saved));
  CHECK(topology_report(topology_from(saved), {}, false).summary ==
        "The machine has 2 sockets with 4 cores and 8 CPUs in all, and 2 NUMA nodes.");
}

TEST_CASE("a saved CPU without its core is refused") {
  CHECK_REFUSED(topology_from(parse_json(R"({"cpus": [{"id": 0, "thread": 0}]})")), "damaged");
  CHECK_REFUSED(topology_from(parse_json("{}")), "no CPUs");
}

}  // namespace numawise
