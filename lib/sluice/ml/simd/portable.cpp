#include "sluice/ml/simd/bodies.hpp"

namespace sluice::ml::simd {

constinit const KernelTable kPortable = kBodies;

std::vector<const KernelTable*> usable_kernels() {
  std::vector<const KernelTable*> tables{&kPortable};
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) tables.push_back(&kAvx2);
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl"))
    tables.push_back(&kAvx512);
#endif
  return tables;
}

}  // namespace sluice::ml::simd
