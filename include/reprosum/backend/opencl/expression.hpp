#pragma once

#include <cctype>
#include <cstring>

#include "buffer_table.hpp"
#include "build_options.hpp"
#include "terms.hpp"

namespace reprosum::detail::opencl {

template <class T>
std::string type_name() {
  static_assert(std::is_same_v<T, float> || std::is_same_v<T, double> ||
                    (std::is_integral_v<T> && !std::is_same_v<T, bool> && sizeof(T) <= 8),
                "reprosum: an expression's arrays and scalars must be integers, floats or doubles");
  if (std::is_floating_point_v<T>) return sizeof(T) == 8 ? "double" : "float";
  const char* name = sizeof(T) == 8   ? "long"
                     : sizeof(T) == 4 ? "int"
                     : sizeof(T) == 2 ? "short"
                                      : "char";
  return std::string(std::is_signed_v<T> ? "" : "u") + name;
}

inline bool is_name_character(char it) {
  return std::isalnum(static_cast<unsigned char>(it)) != 0 || it == '_';
}

// Whether the text is sure to read `name[i]` for every i.
inline bool always_reads_element(const std::string& term, const std::string& name) {
  const std::string text =
      term.substr(0, std::min({term.find('?'), term.find("&&"), term.find("||")}));
  const std::string element = name + "[i]";
  for (auto at = text.find(element); at != std::string::npos; at = text.find(element, at + 1)) {
    if (at == 0 || !is_name_character(text[at - 1])) return true;
  }
  return false;
}

struct expression_access;

}  // namespace reprosum::detail::opencl

namespace reprosum::opencl {

/// Terms of type T, given as OpenCL C text in the index `long i`. It stands where an input would.
template <class T = double>
class expression {
  static_assert(std::is_same_v<T, double> || std::is_same_v<T, float>,
                "reprosum: an expression's terms must be float or double");

 public:
  explicit expression(std::string term, const std::string& build_options = "") {
    terms_.term = std::move(term);
    terms_.are_floats = std::is_same_v<T, float>;
    terms_.build_options = detail::opencl::checked_build_options(build_options);
  }

  /// An array of `size` elements that the text may index. It is a buffer or a pointer.
  template <class Array, class Element = detail::opencl::value_t<Array>>
  expression& array(const std::string& name, Array data, std::uint64_t size) {
    check_new(name);
    detail::checked_product(size, sizeof(Element), "bytes");
    terms_.arrays.push_back({name, detail::opencl::type_name<Element>(), buffers_.address_of(data),
                             sizeof(Element), size});
    return *this;
  }

  /// A value that the text may use. Another value of the same type needs no new compilation.
  template <class Value>
  expression& scalar(const std::string& name, Value value) {
    check_new(name);
    const auto wide = +value;
    terms_.scalars.push_back({name, detail::opencl::type_name<decltype(+value)>(),
                              detail::bit_cast<detail::bits_t<decltype(+value)>>(wide),
                              sizeof wide});
    return *this;
  }

  /// Functions and macros that the text may use.
  expression& define(const std::string& source) {
    terms_.definitions += source + "\n";
    return *this;
  }

 private:
  friend struct detail::opencl::expression_access;

  void check_new(const std::string& name) const {
    using namespace detail::opencl;
    const auto refuse = [&](const char* why) {
      detail::refuse_argument("the name '" + name + why);
    };
    if (name.empty() || (name[0] >= '0' && name[0] <= '9') ||
        !std::all_of(name.begin(), name.end(), is_name_character)) {
      refuse("' is not an identifier");
    }
    if (name == "i" || starts_with(name, "reprosum_")) refuse("' is reserved");
    const auto has_it = [&](const auto& all) {
      return std::any_of(all.begin(), all.end(), [&](const auto& it) { return it.name == name; });
    };
    if (has_it(terms_.arrays) || has_it(terms_.scalars)) refuse("' is given twice");
  }

  detail::opencl::text_terms terms_;
  detail::opencl::buffer_table buffers_;
};

}  // namespace reprosum::opencl

namespace reprosum::detail::opencl {

template <class T>
struct element_of<reprosum::opencl::expression<T>> : stands_for<const T> {};

struct expression_access {
  template <class T>
  static const buffer_table& buffers_of(const reprosum::opencl::expression<T>& it) {
    return it.buffers_;
  }

  template <class T>
  static const text_terms& terms_of(const reprosum::opencl::expression<T>& it, u64 n) {
    for (const text_terms::array& array : it.terms_.arrays) {
      if (array.size >= n || !always_reads_element(it.terms_.term, array.name)) continue;
      refuse_argument("the array " + array.name + " has " + std::to_string(array.size) +
                      " elements, but the expression reads " + std::to_string(n));
    }
    return it.terms_;
  }
};

}  // namespace reprosum::detail::opencl
