// Precompiled for the assembly kernels and their drivers.
#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <memory>
#include <string>
#include <vector>

#include <arm_neon.h>

#include "arm_gemm.hpp"
