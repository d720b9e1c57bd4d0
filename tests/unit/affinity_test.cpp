#include "affinity/pin_plan.hpp"
#include "affinity/selection.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "property.hpp"
#include "topology/load.hpp"

namespace numawise {
namespace {

/// Two sockets of four cores, with siblings n and n + 8.
Topology two_sockets(std::optional<std::string> allowed = std::nullopt) {
  return load_topology({"package:2 [numa] l3:1 core:4 pu:2(indexes=2*8:1*2)", std::move(allowed)});
}

std::string cpus_of(const std::string& expression, const Topology& topology, bool oversubscribe = false) {
  return join(select_cpus(parse_cpu_expression(expression), topology, oversubscribe).cpus, ",");
}

Topology draw_machine() {
  Topology topology = load_topology(
      {text("package:{} l3:{} [numa] core:{} pu:{}", draw(1, 3), draw(1, 2), draw(1, 3), draw(1, 4)), {}});
  const int odds = draw(0, 3);
  for (Cpu& cpu : topology.cpus) cpu.allowed = draw(0, 3) >= odds;
  topology.cpus[static_cast<std::size_t>(draw(0, static_cast<int>(topology.cpus.size()) - 1))].allowed = true;
  return topology;
}

std::string draw_part() {
  const std::string letter = draw_from<std::string>({"S", "D", "C", "M", "K"});
  const std::string domain = draw(0, 2) == 0 ? "N" : text("{}{}", letter, draw(0, 1));
  const std::string list = text("{}-{},{}", draw(0, 3), draw(0, 3), draw(0, 5));
  const std::string policy = draw_from<std::string>({"scatter", "balanced", "cbalanced"});
  return draw_from<std::string>(
      {list, "P:" + list, domain, domain + ":" + list, letter + ":" + policy,
       text("{}:{}:{}", letter, policy, draw(1, 6)),
       text("E:{}:{}:{}:{}:{}", domain, draw(1, 4), draw(1, 2), draw(1, 3), draw(0, 2))});
}

}  // namespace

TEST_CASE("each form of expression") {
  const Topology machine = two_sockets();
  CHECK(cpus_of("5-3,0-4:2", machine) == "5,4,3,0,2,4");
  CHECK(cpus_of("7-0:3", machine) == "7,4,1");
  CHECK(cpus_of("s1", machine) == "4,12,5,13,6,14,7,15");
  CHECK(cpus_of(" l : M1 : 3-4 @ C0:0 ", machine) == "7,12,0");
  CHECK(cpus_of("E:S1:4:2:4", machine) == "4,12,6,14");
  CHECK(cpus_of("M:scatter:3", machine) == "0,4,1");
  CHECK(cpus_of("S:balanced:6", machine) == "0,8,1,4,12,5");
  CHECK(cpus_of("S:cbalanced:6", machine) == "0,1,2,4,5,6");
  CHECK(cpus_of(default_expression, machine) == "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15");
}

TEST_CASE("E: goes round again only on request") {
  const Topology machine = two_sockets();
  CHECK_REFUSED(cpus_of("E:S0:6:1:2", machine), "at most 4, or add --oversubscribe");
  CHECK_REFUSED(cpus_of("E:N:4:2:1", machine), "would be used again");
  CHECK(cpus_of("E:S0:6:1:2", machine, true) == "0,1,2,3,0,1");
  CHECK_REFUSED(cpus_of("E:N:999999", machine, true), "limit of 16384");
}

TEST_CASE("inside a cpuset") {
  const Topology machine = two_sockets("1,8-9,12");
  const CpuSelection plain = select_cpus(parse_cpu_expression("0-3"), machine, false);
  CHECK(join(plain.cpus, ",") == "8,1,12,9");  // CPU 8 is the only allowed thread of the first core.
  CHECK(plain.notes.size() == 1);
  CHECK(select_cpus(parse_cpu_expression("P:8@S1"), machine, false).notes.empty());
  CHECK(cpus_of("S:balanced:4", machine) == "8,1,9,12");
  CHECK_REFUSED(cpus_of("S:scatter:5", machine), "at most 4");
}

TEST_CASE("blanks separate numbers") { CHECK_REFUSED(parse_cpu_expression("1 2"), "at character 3"); }

TEST_CASE("an expression yields allowed CPUs only, or an error") {
  check_property([] {
    const Topology machine = draw_machine();
    const std::string expression = draw(0, 3) > 0 ? draw_part() : draw_part() + "@" + draw_part();
    CpuList cpus;
    const std::string error =
        error_of([&] { cpus = select_cpus(parse_cpu_expression(expression), machine, false).cpus; });
    RC_PRE(error.empty());
    RC_ASSERT(!cpus.empty());
    RC_ASSERT(machine.allowed_cpus().includes(CpuSet(cpus)));
  });
}

TEST_CASE("a policy without a count uses each allowed CPU once") {
  check_property([] {
    const Topology machine = draw_machine();
    const std::string expression = draw_from<std::string>({"N:", "S:", "C:", "M:"}) +
                                   draw_from<std::string>({"scatter", "balanced", "cbalanced"});
    const CpuList cpus = select_cpus(parse_cpu_expression(expression), machine, false).cpus;
    RC_ASSERT(CpuSet(cpus) == machine.allowed_cpus());
    RC_ASSERT(repeated_cpus(cpus).empty());
  });
}

TEST_CASE("any text is an expression or gets a one-line error") {
  check_property([] {
    static const Topology machine = two_sockets();
    const std::string source =
        draw_text({"0", "3", "99", "-", ",", ":", "@", "N", "S", "E", "L", "P", "scatter", " ", "\n"}, 7);
    std::string cpus;
    const std::string error = error_of([&] { cpus = cpus_of(source, machine); });
    RC_ASSERT(cpus.empty() != error.empty());
    RC_ASSERT(error.find('\n') == std::string::npos);
  });
}

TEST_CASE("a pin plan keeps what is the user's and replaces what would defeat it") {
  const Environment site{{"OMP_NUM_THREADS", "3,1"},
                         {"OMP_PROC_BIND", "false"},
                         {"LD_PRELOAD", "/a.so"},
                         {"KMP_AFFINITY", "disabled"}};
  const PinPlan plan = plan_pinning({.cpus = {5, 2}}, site, "/shim.so");
  CHECK(plan.cpus == CpuSet{2, 5});
  CHECK_FALSE(plan.variables.contains("OMP_NUM_THREADS"));
  CHECK(plan.variables.at("OMP_PLACES") == "{5},{2},{5}");
  CHECK(plan.variables.at("OMP_PROC_BIND") == "close");
  CHECK(plan.variables.at("LD_PRELOAD") == "/a.so:/shim.so");
  CHECK_FALSE(plan.variables.at("KMP_AFFINITY"));
  CHECK(
      plan_pinning({.cpus = {5, 2}}, {{"OMP_NUM_THREADS", ""}}, "/shim.so").variables.at("OMP_NUM_THREADS") ==
      "2");
  CHECK_FALSE(plan_pinning({.cpus = {5}}, {}, "/shim.so").variables.contains("LD_PRELOAD"));
}

}  // namespace numawise
