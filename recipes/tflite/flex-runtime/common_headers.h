// Precompiled for the runtime's files.
#include "../flex-common/common_headers.h"
#include "tensorflow/core/common_runtime/device_mgr.h"
#include "tensorflow/core/common_runtime/function.h"
#include "tensorflow/core/graph/graph.h"
#include "tensorflow/core/graph/node_builder.h"
#include "tensorflow/core/protobuf/config.pb.h"

// The runtime does keep this type: kernels that register through the C API name it.
#undef TF_CALL_bfloat16
#define TF_CALL_bfloat16(m) m(::tensorflow::bfloat16)
