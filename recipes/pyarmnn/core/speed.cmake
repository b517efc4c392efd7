# Makes upstream's targets compile faster. Optimisation levels and instruction sets stay upstream's.

# The files that cannot share a batch, since their private names clash with a neighbour's.
set(alone .+RegistryInitializer)
list(JOIN alone "|" alone)

foreach(target
  armnn armnnAclCommon armnnBackendsCommon armnnClBackend armnnClBackendWorkloads armnnNeonBackend
  armnnNeonBackendWorkloads armnnRefBackend armnnRefBackendWorkloads armnnUtils pipeClient pipeCommon
)
  if(TARGET ${target})
    wheelforge_batch(${target} 24 "${alone}")
  endif()
endforeach()
