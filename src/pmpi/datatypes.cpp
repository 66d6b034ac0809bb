// What a datatype holds.
#include <algorithm>
#include <vector>

#include "pmpi.hpp"

namespace reprosum::pmpi {
namespace {

// A datatype, and those that it was built from.
class recipe {
 public:
  explicit recipe(MPI_Datatype datatype) {
#if MPI_VERSION >= 4
    MPI_Count sizes[4] = {};
    PMPI_Type_get_envelope_c(datatype, sizes, sizes + 1, sizes + 2, sizes + 3, &combiner);
#else
    int sizes[4] = {};
    PMPI_Type_get_envelope(datatype, sizes, sizes + 1, sizes + 3, &combiner);
#endif
    if (sizes[3] == 0) return;
    std::vector<int> integers(static_cast<std::size_t>(sizes[0]) + 1);
    std::vector<MPI_Aint> addresses(static_cast<std::size_t>(sizes[1]) + 1);
    parts.resize(static_cast<std::size_t>(sizes[3]));
#if MPI_VERSION >= 4
    std::vector<MPI_Count> large(static_cast<std::size_t>(sizes[2]) + 1);
    PMPI_Type_get_contents_c(datatype, sizes[0], sizes[1], sizes[2], sizes[3], integers.data(),
                             addresses.data(), large.data(), parts.data());
#else
    PMPI_Type_get_contents(datatype, sizes[0], sizes[1], sizes[3], integers.data(),
                           addresses.data(), parts.data());
#endif
  }

  recipe(const recipe&) = delete;
  recipe& operator=(const recipe&) = delete;

  ~recipe() {
    for (MPI_Datatype& part : parts) {
      if (!recipe(part).parts.empty()) PMPI_Type_free(&part);
    }
  }

  int combiner = MPI_COMBINER_NAMED;
  std::vector<MPI_Datatype> parts;
};

// These skip the slower questions to MPI.
bool is_common_integer(MPI_Datatype datatype) {
  return datatype == MPI_INT || datatype == MPI_LONG || datatype == MPI_LONG_LONG ||
         datatype == MPI_INT64_T || datatype == MPI_INTEGER;
}

// Implementations have optional types beyond the standard's, so these go by their names.
bool is_named(const std::string& name, std::initializer_list<const char*> words) {
  return std::any_of(words.begin(), words.end(),
                     [&](const char* word) { return name.find(word) != std::string::npos; });
}

bool is_floating_point(MPI_Datatype datatype, int combiner) {
  return combiner == MPI_COMBINER_F90_REAL || combiner == MPI_COMBINER_F90_COMPLEX ||
         (combiner == MPI_COMBINER_NAMED &&
          is_named(type_name(datatype), {"FLOAT", "DOUBLE", "REAL", "COMPLEX"}));
}

u64 parts_of_basic(MPI_Datatype datatype, int combiner) {
  if (!is_floating_point(datatype, combiner)) return 0;
  if (combiner != MPI_COMBINER_NAMED) return combiner == MPI_COMBINER_F90_COMPLEX ? 2 : 1;
  const std::string name = type_name(datatype);
  // The pairs of MPI_MAXLOC are not numbers.
  if (is_named(name, {"_INT", "MPI_2"})) return 0;
  return is_named(name, {"COMPLEX"}) ? 2 : 1;
}

}  // namespace

std::string type_name(MPI_Datatype datatype) {
  char text[MPI_MAX_OBJECT_NAME] = {};
  int length = 0;
  PMPI_Type_get_name(datatype, text, &length);
  return text;
}

std::optional<element> element_of(MPI_Datatype datatype) {
  using detail::number_type;
  if (datatype == MPI_DOUBLE) return element{number_type::f64, 1};
  if (datatype == MPI_FLOAT) return element{number_type::f32, 1};
  if (is_common_integer(datatype)) return {};
  const recipe made(datatype);
  if (made.combiner == MPI_COMBINER_DUP) return element_of(made.parts[0]);
  const u64 parts = parts_of_basic(datatype, made.combiner);
  int bytes = 0;
  PMPI_Type_size(datatype, &bytes);
  if (parts != 0 && static_cast<u64>(bytes) == 8 * parts) return element{number_type::f64, parts};
  if (parts != 0 && static_cast<u64>(bytes) == 4 * parts) return element{number_type::f32, parts};
  return {};
}

bool holds_floating_point(MPI_Datatype datatype) {
  if (datatype == MPI_DOUBLE || datatype == MPI_FLOAT) return true;
  if (is_common_integer(datatype)) return false;
  const recipe made(datatype);
  return is_floating_point(datatype, made.combiner) ||
         std::any_of(made.parts.begin(), made.parts.end(), holds_floating_point);
}

bool holds_raw_bytes(MPI_Datatype datatype) {
  for (MPI_Datatype raw : {MPI_BYTE, MPI_PACKED, MPI_CHAR, MPI_UNSIGNED_CHAR, MPI_CHARACTER}) {
    if (datatype == raw) return true;
  }
  const recipe made(datatype);
  return std::any_of(made.parts.begin(), made.parts.end(), holds_raw_bytes);
}

}  // namespace reprosum::pmpi
