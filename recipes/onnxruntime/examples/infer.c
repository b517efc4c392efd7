// Runs a model through the C API. INPUTS and OUTPUTS hold the tensors' bytes, one after another, and each
// text as a 4-byte length and its bytes. An axis of free length gets the length 1.
#include <stdio.h>
#include <stdlib.h>

#include "onnxruntime_c_api.h"

enum { FAILED = 1, INPUTS_REFUSED = 3, MAX_RANK = 64 };

static const OrtApi* ort;
static OrtAllocator* allocator;

static void require(int ok, const char* problem, int exit_status) {
  if (!ok) {
    fprintf(stderr, "error: %s\n", problem);
    exit(exit_status);
  }
}

static void check(OrtStatus* status, int exit_status) {
  require(!status, status ? ort->GetErrorMessage(status) : "", exit_status);
}

static void must(OrtStatus* status) { check(status, FAILED); }

typedef struct {
  size_t count;
  size_t item_size;  // 0 for text
} Layout;

static Layout layout_of(const OrtValue* tensor) {
  // By ONNXTensorElementDataType, as far as the 8-bit floats.
  static const size_t sizes[] = {0, 4, 1, 1, 2, 2, 4, 8, 0, 1, 2, 8, 4, 8, 8, 16, 2, 1, 1, 1, 1};
  OrtTensorTypeAndShapeInfo* info;
  ONNXTensorElementDataType type;
  Layout layout;
  check(ort->GetTensorTypeAndShape(tensor, &info), INPUTS_REFUSED);
  must(ort->GetTensorElementType(info, &type));
  must(ort->GetTensorShapeElementCount(info, &layout.count));
  ort->ReleaseTensorTypeAndShapeInfo(info);
  require(type < sizeof sizes / sizeof *sizes, "this program takes no tensors of that type", INPUTS_REFUSED);
  layout.item_size = sizes[type];
  return layout;
}

static OrtValue* new_input(const OrtSession* session, size_t number) {
  OrtTypeInfo* type_info;
  const OrtTensorTypeAndShapeInfo* info;
  must(ort->SessionGetInputTypeInfo(session, number, &type_info));
  must(ort->CastTypeInfoToTensorInfo(type_info, &info));
  require(info != NULL, "this program takes only tensors", INPUTS_REFUSED);

  ONNXTensorElementDataType type;
  size_t rank;
  int64_t shape[MAX_RANK];
  must(ort->GetTensorElementType(info, &type));
  must(ort->GetDimensionsCount(info, &rank));
  require(rank <= MAX_RANK, "an input has too many axes", FAILED);
  must(ort->GetDimensions(info, shape, rank));
  ort->ReleaseTypeInfo(type_info);
  for (size_t axis = 0; axis < rank; axis++) {
    if (shape[axis] < 0) shape[axis] = 1;
  }
  OrtValue* tensor;
  must(ort->CreateTensorAsOrtValue(allocator, shape, rank, type, &tensor));
  return tensor;
}

static void read_bytes(void* data, size_t size, FILE* file) {
  require(fread(data, 1, size, file) == size, "the inputs are too short", FAILED);
}

static void read_tensor(OrtValue* tensor, FILE* file) {
  Layout layout = layout_of(tensor);
  if (layout.item_size) {
    void* data;
    must(ort->GetTensorMutableData(tensor, &data));
    read_bytes(data, layout.count * layout.item_size, file);
    return;
  }
  for (size_t i = 0; i < layout.count; i++) {
    uint32_t length;
    read_bytes(&length, sizeof length, file);
    char* text = calloc((size_t)length + 1, 1);
    require(text != NULL, "out of memory", FAILED);
    read_bytes(text, length, file);
    must(ort->FillStringTensorElement(tensor, text, i));
    free(text);
  }
}

static void write_tensor(OrtValue* tensor, FILE* file) {
  int is_tensor;
  must(ort->IsTensor(tensor, &is_tensor));
  if (!is_tensor) return;  // a sequence or a map
  Layout layout = layout_of(tensor);
  if (layout.item_size) {
    void* data;
    must(ort->GetTensorMutableData(tensor, &data));
    fwrite(data, layout.item_size, layout.count, file);
    return;
  }
  for (size_t i = 0; i < layout.count; i++) {
    size_t size;
    must(ort->GetStringTensorElementLength(tensor, i, &size));
    char* text = malloc(size + 1);
    require(text != NULL, "out of memory", FAILED);
    must(ort->GetStringTensorElement(tensor, size, i, text));
    uint32_t length = (uint32_t)size;
    fwrite(&length, sizeof length, 1, file);
    fwrite(text, 1, size, file);
    free(text);
  }
}

int main(int argc, char** argv) {
  require(argc == 4, "give MODEL INPUTS OUTPUTS", FAILED);
  ort = OrtGetApiBase()->GetApi(ORT_API_VERSION);
  require(ort != NULL, "the library is older than its header", FAILED);
  OrtEnv* env;
  OrtSessionOptions* options;
  OrtSession* session;
  must(ort->GetAllocatorWithDefaultOptions(&allocator));
  must(ort->CreateEnv(ORT_LOGGING_LEVEL_ERROR, "infer", &env));
  must(ort->CreateSessionOptions(&options));
  must(ort->SetIntraOpNumThreads(options, 2));
  must(ort->CreateSession(env, argv[1], options, &session));

  size_t input_count, output_count;
  must(ort->SessionGetInputCount(session, &input_count));
  must(ort->SessionGetOutputCount(session, &output_count));
  size_t count = input_count + output_count;
  char* names[count];
  OrtValue* tensors[count];

  FILE* inputs = fopen(argv[2], "rb");
  require(inputs != NULL, "cannot open the inputs", FAILED);
  for (size_t i = 0; i < input_count; i++) {
    must(ort->SessionGetInputName(session, i, allocator, &names[i]));
    read_tensor(tensors[i] = new_input(session, i), inputs);
  }
  fclose(inputs);
  for (size_t i = input_count; i < count; i++) {
    must(ort->SessionGetOutputName(session, i - input_count, allocator, &names[i]));
    tensors[i] = NULL;
  }

  const char* const* given = (const char* const*)names;
  check(ort->Run(session, NULL, given, (const OrtValue* const*)tensors, input_count, given + input_count,
                 output_count, tensors + input_count),
        INPUTS_REFUSED);

  FILE* outputs = fopen(argv[3], "wb");
  require(outputs != NULL, "cannot create the outputs", FAILED);
  for (size_t i = input_count; i < count; i++) write_tensor(tensors[i], outputs);
  require(!ferror(outputs) && fclose(outputs) == 0, "cannot write the outputs", FAILED);

  for (size_t i = 0; i < count; i++) {
    ort->ReleaseValue(tensors[i]);
    must(ort->AllocatorFree(allocator, names[i]));
  }
  ort->ReleaseSession(session);
  ort->ReleaseSessionOptions(options);
  ort->ReleaseEnv(env);
  return 0;
}
