cmake_minimum_required(VERSION 3.18...4.0)
project(overallprior LANGUAGES CXX)

option(OVERALLPRIOR_WERROR "Treat compiler warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module NumPy)
find_package(pybind11 CONFIG REQUIRED)
find_package(Threads REQUIRED)
execute_process(
  COMMAND "${Python_EXECUTABLE}" -c "import pythran; print(pythran.get_include(), end='')"
  OUTPUT_VARIABLE pythran_headers COMMAND_ERROR_IS_FATAL ANY)
find_path(XSIMD_INCLUDE_DIR xsimd/xsimd.hpp HINTS "${pythran_headers}" REQUIRED NO_DEFAULT_PATH)

# Contraction is off so that an operation is fused only where the source asks for it.
add_compile_options(-Wall -Wextra -Wno-psabi -ffp-contract=off -fno-math-errno
                    $<$<BOOL:${OVERALLPRIOR_WERROR}>:-Werror>)
include_directories(cpp)

file(GLOB_RECURSE portable_sources CONFIGURE_DEPENDS cpp/*.cpp)
file(GLOB_RECURSE vector_sources CONFIGURE_DEPENDS cpp/*.simd.cpp)
list(FILTER portable_sources EXCLUDE REGEX "\\.simd\\.cpp$")

pybind11_add_module(_core NO_EXTRAS ${portable_sources})
target_link_libraries(_core PRIVATE Python::NumPy Threads::Threads)

# Each *.simd.cpp is compiled once per instruction set. The sets are linked lowest first: of an
# inline function that several of them emit, the linker then keeps a copy that all can run.
function(add_instruction_set name)
  add_library(${name} OBJECT ${vector_sources})
  target_include_directories(${name} SYSTEM PRIVATE "${XSIMD_INCLUDE_DIR}")
  target_compile_definitions(${name} PRIVATE OVERALLPRIOR_ISA=${name})
  target_compile_options(${name} PRIVATE ${ARGN})
  target_link_libraries(_core PRIVATE $<TARGET_OBJECTS:${name}>)
  add_dependencies(_core ${name})
endfunction()

include(CheckCXXSymbolExists)
check_cxx_symbol_exists(__x86_64__ cstddef TARGET_IS_X86_64)
add_instruction_set(baseline) # SSE2 on x86-64, NEON on Arm
if(TARGET_IS_X86_64)
  add_instruction_set(avx2 -mavx2 -mfma)
  add_instruction_set(avx512 -mavx512f -mavx512cd -mavx512dq -mavx512bw -mavx512vl -mfma)
endif()

install(TARGETS _core DESTINATION overallprior)
