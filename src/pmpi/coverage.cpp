// Counts the floating-point reductions, and names those that pass through. No rank waits for
// another to do so: a job may die early, and some of its programs may not have this library.
#include <cstdlib>
#include <map>
#include <string_view>
#include <tuple>
#include <utility>

#include "pmpi.hpp"

namespace reprosum::pmpi {
namespace {

enum class verbosity { silent, escapes, everything };

verbosity wanted() {
  static const verbosity level = [] {
    const char* value = std::getenv("REPROSUM_CHECK_API_COVERAGE");
    if (value == nullptr || *value == 0) return verbosity::escapes;
    return std::strcmp(value, "0") == 0 ? verbosity::silent : verbosity::everything;
  }();
  return level;
}

struct escape {
  std::string_view call;
  std::string_view op;
  std::string datatype;
  std::string_view reason;

  [[nodiscard]] auto fields() const { return std::tie(call, op, datatype, reason); }
  bool operator<(const escape& other) const { return fields() < other.fields(); }

  [[nodiscard]] std::string text() const {
    return std::string(call).append(" with ").append(op) + " on " + datatype + ": " +
           std::string(reason);
  }
};

struct occurrences {
  u64 count = 0;
  bool is_named = false;
};

struct record {
  std::atomic<u64> converted{0};
  std::mutex mutex;
  std::map<escape, occurrences> escapes;
  bool is_reported = false;
};

// Never destroyed, since MPI_Finalize may be called from a static destructor.
record& calls() {
  static auto* only = new record;
  return *only;
}

// Null if the order of its steps changes no number.
const char* name_if_rounding(MPI_Op op) {
  if (op == MPI_SUM) return "MPI_SUM";
  if (op == MPI_PROD) return "MPI_PROD";
  for (MPI_Op exact : {MPI_MAX, MPI_MIN, MPI_MAXLOC, MPI_MINLOC, MPI_LAND, MPI_LOR, MPI_LXOR,
                       MPI_BAND, MPI_BOR, MPI_BXOR, MPI_REPLACE, MPI_NO_OP, MPI_OP_NULL}) {
    if (op == exact) return nullptr;
  }
#ifdef MPIX_EQUAL
  if (op == MPIX_EQUAL) return nullptr;
#endif
  return "the program's own operator";
}

std::string name_of(MPI_Datatype datatype) {
  const std::string name = type_name(datatype);
  return name.empty() ? "a derived datatype" : name;
}

// -1 in a program that has sessions alone.
int world_rank() {
  int has_world = 0;
  int rank = -1;
  PMPI_Initialized(&has_world);
  if (has_world != 0 && !detail::comm::mpi_has_ended()) PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

std::string speaker(int rank) {
  return rank < 0 ? "reprosum: this process" : "reprosum: rank " + std::to_string(rank);
}

// All ranks of a collective see the same escape, so its first rank speaks for them. On a
// communicator of one rank there is no order to depend on.
bool speaks_for(MPI_Comm comm) {
  if (comm == MPI_COMM_NULL) return true;
  const group ranks(comm);
  return ranks.rank == 0 && (ranks.size > 1 || ranks.is_inter != 0 || world_rank() == 0);
}

std::string fraction(u64 part, u64 whole) {
  return std::to_string(part) + "/" + std::to_string(whole);
}

void report(int rank) {
  const std::lock_guard<std::mutex> lock(calls().mutex);
  if (std::exchange(calls().is_reported, true)) return;
  const bool lists = wanted() == verbosity::everything;
  bool speaks = lists;
  u64 total = calls().converted;
  std::string list;
  for (const auto& [what, seen] : calls().escapes) {
    total += seen.count;
    speaks = speaks || seen.is_named;
    list.append(speaker(rank)).append(" passed through ").append(std::to_string(seen.count));
    list.append(" x ").append(what.text()).append("\n");
  }
  if (!speaks) return;
  std::string lines;
  if (lists && rank == 0) {
    lines = "reprosum: this library converts " + fraction(of_api.converted, of_api.total) +
            " of this MPI's reducing calls\n";
  }
  lines += speaker(rank) + " converted " + fraction(calls().converted, total) +
           " floating-point reductions";
  lines += lists ? "\n" + list : "; REPROSUM_CHECK_API_COVERAGE=1 lists the others\n";
  std::fputs(lines.c_str(), stderr);
}

// The report comes last, since the callbacks that MPI_Finalize runs may still reduce.
int finalize(int (*next)()) {
  const int rank = world_rank();
  const int status = next();
  report(rank);
  return status;
}

__attribute__((destructor)) void report_at_exit() {
  if (wanted() == verbosity::silent || calls().is_reported) return;
  if (detail::comm::mpi_has_ended()) {
    std::fputs(
        "reprosum: MPI ended out of libreprosum_pmpi's sight, so sums may have missed it too; "
        "preload it, or link it before MPI\n",
        stderr);
  } else if (calls().converted != 0 || !calls().escapes.empty()) {
    report(world_rank());
  }
}

}  // namespace

void note_converted() { calls().converted.fetch_add(1, std::memory_order_relaxed); }

void note_left_alone(const char* name, const char* reason, MPI_Op op, MPI_Datatype datatype,
                     MPI_Comm comm) {
  const char* op_name = name_if_rounding(op);
  if (op_name == nullptr || datatype == MPI_DATATYPE_NULL || wanted() == verbosity::silent) return;
  if (!holds_floating_point(datatype)) {
    if (op == MPI_SUM || op == MPI_PROD || !holds_raw_bytes(datatype)) return;
    reason = "the bytes may be floating-point numbers, and only MPI_SUM is converted";
  }
  const escape what{name, op_name, name_of(datatype), reason};
  const bool speaks = speaks_for(comm);
  std::unique_lock<std::mutex> lock(calls().mutex);
  occurrences& seen = calls().escapes[what];
  ++seen.count;
  if (!speaks || std::exchange(seen.is_named, true)) return;
  lock.unlock();
  const std::string line = speaker(world_rank()) + ": not reproducible: " + what.text() + "\n";
  std::fputs(line.c_str(), stderr);
}

}  // namespace reprosum::pmpi

EXPORTED int MPI_Finalize() { return reprosum::pmpi::finalize(NEXT(MPI_Finalize)); }
EXPORTED int PMPI_Finalize() { return reprosum::pmpi::finalize(NEXT(PMPI_Finalize)); }
