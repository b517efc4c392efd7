# The files of 1.21 that cannot share a batch. Sets `alone` to a pattern.
set(alone
  # A trimmed build replaces them.
  cpu_contrib_kernels cpu_execution_provider
  # Their private names clash with a neighbour's.
  conv_add_act_fusion gelu_approximation greedy_search_parameters
  # They use templates that a neighbour specialises or instantiates.
  deep_cpu_attn_lstm nhwc_schema_defs quantization_defs
  # A header of theirs has no include guard.
  matmul_integer
  # ONNX's parser, which a neighbour includes, makes their status codes ambiguous.
  model op
)
list(JOIN alone "|" alone)
