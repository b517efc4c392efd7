// Comes before upstream's lists of operators, and makes their calls depend on what the models need.
#include <string_view>

#include "tensorflow/lite/core/kernels/register.h"
#include "tensorflow/lite/kernels/register_ref.h"

static constexpr bool IsKept(std::string_view name) {
  for (std::string_view kept : {
#include "kept.h"
           ""}) {
    if (kept == name) return true;
  }
  return false;
}

#define AddBuiltin(code, ...) \
  if constexpr (IsKept(#code)) AddBuiltin(code, __VA_ARGS__)
#define AddCustom(name, ...) \
  if constexpr (IsKept(name)) AddCustom(name, __VA_ARGS__)
