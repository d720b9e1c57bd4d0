#include <cstdlib>

#if __has_include(<catch2/catch_all.hpp>)
#include <catch2/catch_session.hpp>
#else
#define CATCH_CONFIG_RUNNER
#include <catch2/catch.hpp>
#endif

int main(int argc, char** argv) {
  setenv("RC_PARAMS", "seed=1 max_success=300", 0);
  return Catch::Session().run(argc, argv);
}
