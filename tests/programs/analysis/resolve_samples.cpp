// Runs the address source on code and registers from stdin, with the decoder of any architecture.
// usage: resolve_samples MODULE SCALABLE_BYTES. All numbers are hexadecimal, and the lines are:
//   function ADDRESS BYTES                      the functions come first
//   sample ADDRESS_IN_FILE ADDRESS REGISTER...  prints "ADDRESS SIZE IS_WRITE IS_EXACT", or "none"
#include <dlfcn.h>

#include <iostream>
#include <sstream>

#include "instructions/memory_access.hpp"

using namespace numawise;

int main(int /*count*/, char** arguments) {
  void* module = dlopen(arguments[1], RTLD_NOW);
  if (module == nullptr) return 1;
  std::map<std::uint64_t, std::vector<std::uint8_t>> functions;
  const auto source = decoding_address_source(
      MachineCode(*static_cast<const NumawiseDecoder*>(dlsym(module, "numawise_decoder")),
                  std::stoi(arguments[2]), [&](CodeAddress address) {
                    const auto after = functions.upper_bound(address.offset);
                    if (after == functions.begin()) return FunctionCode{};
                    return FunctionCode{std::prev(after)->first, std::prev(after)->second};
                  }));

  std::cout << std::hex;
  for (std::string line; std::getline(std::cin, line);) {
    std::istringstream words(line);
    std::string kind;
    std::uint64_t address = 0;
    words >> std::hex >> kind >> address;
    if (kind == "function") {
      for (unsigned byte = 0; words >> byte;) functions[address].push_back(byte);
      continue;
    }
    Registers registers;
    words >> registers.instruction;
    for (std::uint64_t& value : registers.values) words >> value;
    if (const auto access = source->access_at({0, address}, registers)) {
      std::cout << access->address << ' ' << access->size_bytes << ' ' << access->is_write << ' '
                << access->is_exact << '\n';
    } else {
      std::cout << "none\n";
    }
  }
}
