#pragma once
#include <string_view>
namespace reprosum::python {
enum class kind_t { real, complex, integer };
struct type_row { const char* name; int number; kind_t kind; int bytes; int part; };
inline constexpr type_row types[] = {{"float64",1,kind_t::real,8,1},{"float32",2,kind_t::real,4,2},{"float16",3,kind_t::real,2,3},{"bfloat16",4,kind_t::real,2,4},{"complex128",5,kind_t::complex,16,1},{"complex64",6,kind_t::complex,8,2},{"int32",7,kind_t::integer,4,7},{"int64",8,kind_t::integer,8,8},{"uint32",9,kind_t::integer,4,9},{"uint64",10,kind_t::integer,8,10}};
inline bool is_integer(const type_row& t) { return t.kind == kind_t::integer; }
inline bool is_complex(const type_row& t) { return t.kind == kind_t::complex; }
inline const type_row& part_of(const type_row& t) { return types[t.part - 1]; }
struct operation_row { const char* name; int number; int inputs; bool is_real_valued; bool takes_ddof; };
inline constexpr operation_row operations[] = {{"sum",0,1,0,0},{"nansum",1,1,0,0},{"asum",2,1,1,0},{"mean",3,1,0,0},{"norm",4,1,1,0},{"variance",5,1,1,1},{"stddev",6,1,1,1},{"dot",7,2,0,0},{"dotc",8,2,0,0}};
struct too_many_axes : std::invalid_argument { using invalid_argument::invalid_argument; };
}
