// Khronos's C++ bindings, with or without their exceptions.
#pragma once

#if !defined(CL_HPP_) && !defined(CL_HPP_TARGET_OPENCL_VERSION)
#define CL_HPP_TARGET_OPENCL_VERSION 120
#endif
#if !defined(CL_HPP_) && !defined(CL_HPP_MINIMUM_OPENCL_VERSION)
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#endif
#include <CL/opencl.hpp>

#include "../../device/dispatch/options.hpp"
#include "../../problem/checks.hpp"

namespace reprosum::detail::opencl {

// call() returns a status.
template <class Call>
cl_int status_of(Call call) {
#ifdef CL_HPP_ENABLE_EXCEPTIONS
  try {
    return call();
  } catch (const cl::Error& error) {
    return error.err();
  }
#else
  return call();
#endif
}

template <class Call>
void check(const char* action, Call call) {
  const cl_int status = status_of(call);
  if (status == CL_SUCCESS) return;
  throw device_error(
      std::string("reprosum: OpenCL could not ") + action + ": error " + std::to_string(status),
      status);
}

// For the bindings' objects, whose constructors take a pointer to the status last.
template <class Object, class... Arguments>
Object make(const char* action, const Arguments&... arguments) {
  Object made;
  check(action, [&] {
    cl_int status = CL_SUCCESS;
    made = Object(arguments..., &status);
    return status;
  });
  return made;
}

template <class Answer, class Object>
Answer ask(const Object& object, cl_uint question) {
  Answer answer{};
  check("describe one of its objects", [&] { return object.getInfo(question, &answer); });
  return answer;
}

}  // namespace reprosum::detail::opencl
