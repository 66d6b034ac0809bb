find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module NumPy
  OPTIONAL_COMPONENTS Development.SABIModule)
find_package(nanobind CONFIG REQUIRED)

# Code made for size would slow the short calls.
nanobind_add_module(_core STABLE_ABI NOMINSIZE
  aggregation.cpp calls.cpp core.cpp operands.cpp operations.cpp products.cpp ranks.cpp)
# As one file each, the bindings and nanobind's own library compile in half the time.
get_target_property(nanobind_library _core LINK_LIBRARIES)
list(FILTER nanobind_library INCLUDE REGEX ^nanobind)
set_target_properties(_core ${nanobind_library} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_include_directories(_core SYSTEM PRIVATE ${Python_NumPy_INCLUDE_DIRS})
target_link_libraries(_core PRIVATE reprosum_runtime reprosum)
target_sources(_core PRIVATE layers.cpp)
set_source_files_properties(layers.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(_core PRIVATE reprosum_layers)
if(NOT APPLE)
  # Another extension may hold another copy of the CUDA runtime.
  target_link_options(_core PRIVATE LINKER:--exclude-libs,ALL)
endif()
install(TARGETS _core LIBRARY DESTINATION reprosum COMPONENT python)
