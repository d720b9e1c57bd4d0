#include "bench/stream_tool.hpp"

int main(int argc, char** argv) {
  using namespace numawise;
  return run_tool(stream_usage(), status_failure, argc, argv, run_stream_tool);
}
