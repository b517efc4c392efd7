// Runs a TFLite or ONNX model. INPUTS and OUTPUTS hold the tensors' bytes, one after another.
#include <armnn/ArmNN.hpp>
#include <armnn/IStrategy.hpp>
#include <armnnOnnxParser/IOnnxParser.hpp>
#include <armnnTfLiteParser/ITfLiteParser.hpp>

#include <fstream>
#include <iostream>
#include <iterator>
#include <list>
#include <set>

using Ids = std::vector<armnn::LayerBindingId>;

// The ONNX parser cannot list a model's inputs and outputs, but numbers them in order.
struct Ends : armnn::IStrategy {
  std::set<armnn::LayerBindingId> inputs, outputs;

  void ExecuteStrategy(const armnn::IConnectableLayer* layer, const armnn::BaseDescriptor&,
                       const std::vector<armnn::ConstTensor>&, const char*, armnn::LayerBindingId id) override {
    if (layer->GetType() == armnn::LayerType::Input) inputs.insert(id);
    if (layer->GetType() == armnn::LayerType::Output) outputs.insert(id);
  }
};

static armnn::INetworkPtr Parse(const std::vector<uint8_t>& model, Ids& inputs, Ids& outputs) {
  if (model.size() > 8 && std::string(&model[4], &model[8]) == "TFL3") {
    auto parser = armnnTfLiteParser::ITfLiteParser::Create();
    auto network = parser->CreateNetworkFromBinary(model);
    for (const auto& name : parser->GetSubgraphInputTensorNames(0))
      inputs.push_back(parser->GetNetworkInputBindingInfo(0, name).first);
    for (const auto& name : parser->GetSubgraphOutputTensorNames(0))
      outputs.push_back(parser->GetNetworkOutputBindingInfo(0, name).first);
    return network;
  }
  auto network = armnnOnnxParser::IOnnxParser::Create()->CreateNetworkFromBinary(model);
  Ends ends;
  network->ExecuteStrategy(ends);
  inputs.assign(ends.inputs.begin(), ends.inputs.end());
  outputs.assign(ends.outputs.begin(), ends.outputs.end());
  return network;
}

int main(int argc, char** argv) try {
  if (argc != 4) throw std::runtime_error("give MODEL INPUTS OUTPUTS");
  std::ifstream model(argv[1], std::ios::binary), source(argv[2], std::ios::binary);
  Ids input_ids, output_ids;
  auto network = Parse({std::istreambuf_iterator<char>(model), {}}, input_ids, output_ids);

  auto runtime = armnn::IRuntime::Create({});
  armnn::NetworkId id;
  std::string problem;
  auto optimised = armnn::Optimize(*network, {"CpuAcc", "CpuRef"}, runtime->GetDeviceSpec());
  if (runtime->LoadNetwork(id, std::move(optimised), problem) != armnn::Status::Success)
    throw std::runtime_error(problem);

  std::list<std::vector<char>> given, results;
  armnn::InputTensors inputs;
  armnn::OutputTensors outputs;
  for (auto binding : input_ids) {
    auto info = runtime->GetInputTensorInfo(id, binding);
    info.SetConstant();
    auto& data = given.emplace_back(info.GetNumBytes());
    if (!source.read(data.data(), data.size())) throw std::runtime_error("cannot read the inputs");
    inputs.emplace_back(binding, armnn::ConstTensor(info, data.data()));
  }
  for (auto binding : output_ids) {
    auto info = runtime->GetOutputTensorInfo(id, binding);
    outputs.emplace_back(binding, armnn::Tensor(info, results.emplace_back(info.GetNumBytes()).data()));
  }
  if (runtime->EnqueueWorkload(id, inputs, outputs) != armnn::Status::Success) return 3;

  std::ofstream sink(argv[3], std::ios::binary);
  for (const auto& data : results) sink.write(data.data(), data.size());
  if (!sink.flush()) throw std::runtime_error("cannot write the outputs");
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << "\n";
  return 1;
}
