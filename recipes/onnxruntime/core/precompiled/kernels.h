// Precompiled for the operators' kernels.
#include <random>

#include "core/common/safeint.h"
#include "core/framework/op_kernel.h"
#include "core/framework/tensorprotoutils.h"
#include "core/platform/threadpool.h"
#include "core/providers/common.h"
#include "core/util/math.h"
#include "core/util/math_cpuonly.h"
