set(compile ${CMAKE_CXX_COMPILER} -std=c++17 -I${PROJECT_SOURCE_DIR}/include)

# The library is parsed once, into a precompiled header that GCC and Clang find by its name. It is
# made by a test, since it must be as new as every header.
set(library ${CMAKE_CURRENT_BINARY_DIR}/library.hpp)
file(CONFIGURE OUTPUT ${library} CONTENT
  "#include <complex>\n#include <deque>\n#include <numeric>\n#include <reprosum/reprosum.hpp>\n")
add_test(NAME refusal.precompile COMMAND ${compile} -x c++-header ${library} -o ${library}.gch)
set_tests_properties(refusal.precompile PROPERTIES FIXTURES_SETUP precompiled)

# A test passes if the compiler's output has the message, which only a failure prints.
function(add_failing_compile name message expression)
  add_test(NAME refusal.${name} COMMAND ${compile} -fsyntax-only "-DEXPRESSION=${expression}" ${ARGN}
    ${CMAKE_CURRENT_SOURCE_DIR}/refused.cpp)
  set_tests_properties(refusal.${name} PROPERTIES PASS_REGULAR_EXPRESSION "${message}")
endfunction()

function(add_refusal name message expression)
  add_failing_compile(${name} "${message}" "${expression}" -include ${library} ${ARGN})
  set_tests_properties(refusal.${name} PROPERTIES FIXTURES_REQUIRED precompiled)
endfunction()

# The message must be the only error, with no list of candidates.
function(add_lone_refusal name)
  add_refusal(${name} ${ARGN})
  set_tests_properties(refusal.${name} PROPERTIES
    FAIL_REGULAR_EXPRESSION "error: .*error: ;note: candidate")
endfunction()

set(failed "error: [^\n]*reprosum: [^\n]*")
add_refusal(one_fold "${failed}K from 2 to 52" "sum(doubles, binned<double, 1>{})")
add_refusal(too_many_folds "${failed}K from 2 to 52" "sum(doubles, binned<double, 53>{})")
add_refusal(too_many_float_folds "${failed}K from 2 to 21" "accumulator<binned<float, 22>>().value()")
add_refusal(integer_bins "${failed}must be float or double" "sum(doubles, binned<int, 3>{})")
add_lone_refusal(integer_terms "${failed}terms must be float, double" "sum(integers)")
add_lone_refusal(no_method "${failed}method must be" "accumulator<double>().count()")
add_lone_refusal(no_method_to_scatter "${failed}method must be" "scatter_sums<double>(out, 1).groups()")
add_refusal(narrowed_array "${failed}would narrow" "sum(doubles, binned<float, 3>{})")
add_refusal(narrowed_term "${failed}would narrow" "(accumulator<binned<float>>() += 0.1).value()")

add_refusal(narrowed_dot "${failed}would narrow" "dot(doubles, doubles, binned<float>{})")
add_refusal(float_bins_norm "${failed}need exact or double bins" "norm(floats, binned<float>{})")
add_refusal(two_bins_variance "${failed}need 3 bins" "variance(doubles, binned<double, 2>{})")
add_refusal(stray_option "${failed}ddof is only for" "mean(doubles, ddof{1})")
add_refusal(two_methods "${failed}given twice" "sum(doubles, exact{}, binned<>{})")
add_refusal(complex_result "${failed}must be complex if" "sum<std::complex<float>>(doubles).real()")
add_refusal(real_result "${failed}must be complex if"
            "sum<float>(std::vector<std::complex<float>>(1))")
add_refusal(integer_function "${failed}terms must be float, double"
            "transform_sum<double>(doubles, std::negate<int>{})")

set(square "array_view(doubles, {1, 1})")
add_refusal(binned_product "${failed}must be exact or chained"
            "(gemm(on_cpu(), 1, ${square}, ${square}, 0, array_view(out, {1, 1}), binned<>{}), 0)")
add_refusal(mixed_factors "${failed}both factors must have one type"
            "(gemm(on_cpu(), 1, ${square}, array_view(floats, {1, 1}), 0, array_view(out, {1, 1})), 0)")

function(add_range_refusal name)
  add_lone_refusal(${name} "${failed}does not say where its elements lie" ${ARGN})
endfunction()

add_lone_refusal(const_output "${failed}must not be const" "(cumsum(doubles, doubles), 0)")
add_lone_refusal(const_deque "${failed}must not be const" "(cumsum(doubles, deque), 0)")
add_lone_refusal(mixed_dot "${failed}must have one type" "dot(doubles, floats)")
add_lone_refusal(deque_of_bytes "${failed}copy them to a std::vector"
                 "accumulator<>::from_bytes(std::deque<char>()).count()")
add_range_refusal(data_and_size "dot(floats, unknown<float>{})")
add_range_refusal(data_and_size_as_output "(cumsum(doubles, unknown<double>{}), 0)")
add_range_refusal(proxies "sum(by_proxy{}, by_proxy{})")
add_refusal(plain_products "${failed}products go into a dot_accumulator"
            "accumulator<>().add_product(1.0, 2.0).value()")
set(any_ranks -include ${CMAKE_CURRENT_SOURCE_DIR}/any_ranks.hpp)
add_refusal(binned_norm_of_ranks "${failed}across ranks, norm, variance and stddev need the exact"
            "collectives::norm(detail::comm::integer_ranks(), doubles, binned<>{})" ${any_ranks})
set_tests_properties(refusal.plain_products refusal.binned_norm_of_ranks
  PROPERTIES FAIL_REGULAR_EXPRESSION "error: .*error: ")
foreach(call IN ITEMS "norm(doubles)" "dot(doubles, doubles)")
  string(REGEX MATCH "^[a-z]+" name "${call}")
  add_lone_refusal(${name}_of_no_ranks "${failed}takes the communicator first" "collectives::${call}"
                   ${any_ranks})
endforeach()
add_lone_refusal(integers_of_ranks "${failed}terms must be float, double"
  "collectives::sum(detail::comm::integer_ranks(), integers)" ${any_ranks})
add_lone_refusal(mixed_dot_of_ranks "${failed}must have one type"
  "collectives::dot(detail::comm::integer_ranks(), doubles, floats)" ${any_ranks})
if(TARGET Eigen3::Eigen)
  set(eigen -isystem ${EIGEN3_INCLUDE_DIR} -includeEigen/Core)
  add_range_refusal(eigen_expression "sum((Eigen::Matrix2d() * 2).row(0))" ${eigen})
  add_range_refusal(eigen_slice "sum(Eigen::VectorXd(4)(Eigen::seq(0, 3, 2)))" ${eigen})
endif()

function(add_wrong_call name function)
  add_lone_refusal(${name} "${failed}no form of ${function} takes these arguments" ${ARGN})
endfunction()

add_wrong_call(no_count sum "sum(&doubles[0])")
add_wrong_call(two_arrays sum "sum(doubles, doubles)")
add_wrong_call(initial_value sum "sum(doubles, 0.0)")
add_wrong_call(iterators_and_initial_value sum "sum(deque.begin(), deque.end(), 0.0)")
add_wrong_call(axes_and_no_output mean "mean(${square}, {0, 1})")
add_wrong_call(one_factor dot "dot<float>(doubles)")
add_wrong_call(no_result norm_async "norm_async(on_cpu(), doubles, 2)")
add_wrong_call(no_output cumsum "cumsum(deque.begin(), deque.end())")
add_wrong_call(no_keys group_sum "group_sum(doubles, 2, out)")
add_wrong_call(unfit_function transform_sum "transform_sum(doubles, std::plus<>{})")
add_wrong_call(number_for_accumulator accumulate "accumulate(out[0], doubles, doubles + 2)")
add_wrong_call(arrays_for_views gemm "gemm(1, doubles, doubles, 0, out)")

# Each of these would add bare terms in floating point.
set(all "doubles, doubles + 2")
set(from_number "${failed}must be an accumulator")
add_lone_refusal(accumulate_from_zero "${from_number}" "std::accumulate(${all}, 0.0, plus<>())")
add_lone_refusal(reduce_from_zero "${from_number}" "std::reduce(${all}, 0.0, plus<>())")
add_lone_refusal(plus_of_a_type "${failed}write plus<>"
                 "std::accumulate(${all}, accumulator<>(), plus<double>()).value()")
add_lone_refusal(complex_from_zero "${from_number}"
                 "std::accumulate(waves, waves + 2, std::complex<double>(), plus<>()).real()")
add_lone_refusal(complex_into_real "${failed}must be a complex_accumulator"
                 "std::reduce(waves, waves + 2, accumulator<>(), plus<>()).value()")
add_refusal(complex_of_another_method "${failed}must name the accumulator's method"
            "std::reduce(waves, waves + 2, complex_accumulator<binned<>>(), plus<>()).real().value()")
# The standard library words these errors.
set(unfit "error: [^\n]*(no match|invalid operands|static.assert)")
add_refusal(reduce_with_std_plus "${unfit}" "std::reduce(${all}, accumulator<>()).value()")
add_refusal(identity_with_std_plus "${unfit}" "std::reduce(${all}, plus<>::identity()).value()")
add_refusal(transform_reduce_with_std_plus "${unfit}"
            "std::transform_reduce(${all}, doubles, accumulator<>()).value()")
add_lone_refusal(plus_of_another_method "${failed}must name the accumulator's method"
                 "plus<>()(accumulator<binned<>>(), 1.0).value()")

# The headers themselves refuse these options, so they are parsed anew, up to the first error.
function(add_option_refusal name)
  add_failing_compile(${name} "reprosum needs IEEE arithmetic" "sum(doubles)" -Wfatal-errors ${ARGN})
endfunction()

add_option_refusal(fast_math -ffast-math)
add_option_refusal(ofast -Ofast)
add_option_refusal(finite_math -ffinite-math-only)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" OR CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  add_option_refusal(unsafe_math -funsafe-math-optimizations)
  add_option_refusal(associative_math -fassociative-math -fno-signed-zeros -fno-trapping-math)
endif()
