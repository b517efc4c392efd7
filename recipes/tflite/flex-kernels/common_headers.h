// Precompiled for the kernels. Each file is compiled through a wrapper, which defines WHEELFORGE_DROPPED
// as the hashes of the registrations to leave out. Upstream's own selection picks by class name, and
// still compiles what it drops.
#include <initializer_list>

#include "../flex-common/common_headers.h"
#include "tensorflow/core/framework/bounds_check.h"
#include "tensorflow/core/framework/tensor_util.h"
#include "tensorflow/core/util/work_sharder.h"

namespace wheelforge {

// CRC-32 without the spaces, as in choose.py.
constexpr bool IsAmong(const char* text, std::initializer_list<uint32_t> hashes) {
  uint32_t hash = ~0u;
  for (; *text; ++text) {
    if (*text == ' ') continue;
    hash ^= *text;
    for (int bit = 0; bit < 8; ++bit) hash = hash >> 1 ^ (hash & 1) * 0xEDB88320;
  }
  for (uint32_t each : hashes) {
    if (each == ~hash) return true;
  }
  return false;
}

template <typename Kernel>
tensorflow::OpKernel* Create(tensorflow::OpKernelConstruction* context) {
  return new Kernel(context);
}

}  // namespace wheelforge

#undef SHOULD_REGISTER_OP
#define SHOULD_REGISTER_OP(name) !::wheelforge::IsAmong(name, {WHEELFORGE_DROPPED})

#undef REGISTER_KERNEL_BUILDER_IMPL
#define REGISTER_KERNEL_BUILDER_IMPL(builder, is_system, ...) \
  TF_NEW_ID_FOR_INIT(WHEELFORGE_REGISTER, builder, __VA_ARGS__)
#define WHEELFORGE_REGISTER(counter, builder, ...)                                                       \
  static const bool register_kernel_##counter = [] {                                                     \
    if constexpr (!::wheelforge::IsAmong(#builder, {WHEELFORGE_DROPPED})) {                              \
      ::tensorflow::kernel_factory::OpKernelRegistrar(::tensorflow::register_kernel::builder.Build(),    \
                                                      #__VA_ARGS__, &::wheelforge::Create<__VA_ARGS__>); \
    }                                                                                                    \
    return true;                                                                                         \
  }();
