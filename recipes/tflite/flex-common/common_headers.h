// What nearly all of TensorFlow's files include.
#define EIGEN_USE_THREADS

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_format.h"
#include "tensorflow/core/framework/common_shape_fns.h"
#include "tensorflow/core/framework/function.h"
#include "tensorflow/core/framework/op.h"
#include "tensorflow/core/framework/op_kernel.h"
#include "tensorflow/core/framework/register_types.h"
#include "tensorflow/core/framework/resource_mgr.h"
#include "tensorflow/core/framework/tensor.pb.h"
#include "tensorflow/core/framework/variant_op_registry.h"
#include "tensorflow/core/platform/threadpool.h"

// No TFLite tensor has these types, so no model can reach their kernels.
#undef TF_CALL_float4_e2m1fn
#define TF_CALL_float4_e2m1fn(m)
#undef TF_CALL_float8_e4m3b11fnuz
#define TF_CALL_float8_e4m3b11fnuz(m)
#undef TF_CALL_float8_e4m3fn
#define TF_CALL_float8_e4m3fn(m)
#undef TF_CALL_float8_e4m3fnuz
#define TF_CALL_float8_e4m3fnuz(m)
#undef TF_CALL_float8_e5m2
#define TF_CALL_float8_e5m2(m)
#undef TF_CALL_float8_e5m2fnuz
#define TF_CALL_float8_e5m2fnuz(m)
#ifdef WHEELFORGE_NO_BFLOAT16
#undef TF_CALL_bfloat16
#define TF_CALL_bfloat16(m)
#endif
