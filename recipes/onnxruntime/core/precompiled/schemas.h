// Precompiled for ONNX.
#include "onnx/defs/function.h"
#include "onnx/defs/schema.h"
#include "standard.h"
