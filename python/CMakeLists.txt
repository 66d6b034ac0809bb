find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module NumPy
  OPTIONAL_COMPONENTS Development.SABIModule)
find_package(nanobind CONFIG REQUIRED)

# Code made for size would slow the short calls.
nanobind_add_module(_core STABLE_ABI NOMINSIZE
  calls.cpp core.cpp operands.cpp operations.cpp ranks.cpp)
target_include_directories(_core SYSTEM PRIVATE ${Python_NumPy_INCLUDE_DIRS})
target_link_libraries(_core PRIVATE reprosum_runtime reprosum)
if(NOT APPLE)
  # Another extension may hold another copy of the CUDA runtime.
  target_link_options(_core PRIVATE LINKER:--exclude-libs,ALL)
endif()
install(TARGETS _core LIBRARY DESTINATION reprosum COMPONENT python)
