// Run-time choice of instruction set.
//
// A family of kernels is a struct of function pointers. Its *.simd.cpp file specialises
// compiled_for<Family, this_isa>(), and callers reach the best copy through dispatch<Family>().
#pragma once

#include <string>
#include <vector>

namespace overallprior {

enum class Isa { baseline, avx2, avx512 };

// The best set this processor runs, lowered by OVERALLPRIOR_SIMD. Throws on an unknown name.
Isa active_isa();
std::string isa_name(Isa isa);
// Names of the sets this processor runs, lowest first.
std::vector<std::string> supported_isa_names();

template <class Family, Isa isa>
const Family& compiled_for();

template <class Family>
const Family& dispatch() {
#ifdef __x86_64__
  if (active_isa() == Isa::avx512) return compiled_for<Family, Isa::avx512>();
  if (active_isa() == Isa::avx2) return compiled_for<Family, Isa::avx2>();
#endif
  return compiled_for<Family, Isa::baseline>();
}

}  // namespace overallprior
