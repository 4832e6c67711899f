#include "runtime/dispatch.hpp"

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <stdexcept>

namespace overallprior {
namespace {

Isa best_isa() {
#ifdef __x86_64__
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return Isa::baseline;
  const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512cd") &&
                      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw") &&
                      __builtin_cpu_supports("avx512vl");
  return avx512 ? Isa::avx512 : Isa::avx2;
#else
  return Isa::baseline;
#endif
}

Isa requested_isa() {
  const char* setting = std::getenv("OVERALLPRIOR_SIMD");
  std::string name = setting != nullptr ? setting : "";
  for (char& letter : name) {
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  if (name.empty() || name == "avx512") return Isa::avx512;
  if (name == "avx2") return Isa::avx2;
  if (name == "baseline" || name == "sse2" || name == "neon") return Isa::baseline;
  throw std::invalid_argument("OVERALLPRIOR_SIMD is '" + name +
                              "'; use baseline, avx2, avx512 or neon");
}

}  // namespace

Isa active_isa() {
  static const Isa chosen = std::min(best_isa(), requested_isa());
  return chosen;
}

std::string isa_name(Isa isa) {
  if (isa == Isa::avx512) return "avx512";
  if (isa == Isa::avx2) return "avx2";
#ifdef __aarch64__
  return "neon";
#else
  return "baseline";
#endif
}

std::vector<std::string> supported_isa_names() {
  std::vector<std::string> names;
  for (const Isa isa : {Isa::baseline, Isa::avx2, Isa::avx512}) {
    if (isa <= best_isa()) names.push_back(isa_name(isa));
  }
  return names;
}

}  // namespace overallprior
