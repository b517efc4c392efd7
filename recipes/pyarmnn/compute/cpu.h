// Precompiled for the CPU's operators and kernels.
#include "tensors.h"

#include "arm_compute/runtime/NEON/NEScheduler.h"
#include "arm_compute/runtime/Tensor.h"
#include "src/core/CPP/Validate.h"
#include "src/core/NEON/wrapper/wrapper.h"
#include "src/cpu/ICpuKernel.h"
#include "src/cpu/ICpuOperator.h"
