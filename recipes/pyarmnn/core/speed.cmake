# Makes upstream's targets compile faster. Optimisation levels and instruction sets stay upstream's.

set(alone
  # Their private names clash with a neighbour's. That of SpaceToDepth would compile, and call the wrong function.
  ClCastWorkload .+ConvertFp.+Workload .+UnidirectionalSequenceLstm.*Workload SpaceToDepth
  # A header of theirs has no include guard.
  ElementwiseFunction
  # It specialises templates that a neighbour uses.
  Logging
  # They run at load, in an order that is the linker's to keep.
  .+RegistryInitializer
)
list(JOIN alone "|" alone)

foreach(target
  armnn armnnAclCommon armnnBackendsCommon armnnClBackend armnnClBackendWorkloads armnnNeonBackend
  armnnNeonBackendWorkloads armnnRefBackend armnnRefBackendWorkloads armnnUtils pipeClient pipeCommon
)
  if(TARGET ${target})
    wheelforge_batch(${target} 24 "${alone}")
  endif()
endforeach()
