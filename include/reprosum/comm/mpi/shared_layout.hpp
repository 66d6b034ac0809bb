// Which contributions and which neighbours make the total of each of a rank's ids.
#pragma once

#include "../../cpu/gathered_sums.hpp"
#include "sharers.hpp"

namespace reprosum::detail::comm {

// A rank's distinct ids are its nodes. First come the interior ones, which no other rank has, then
// the shared ones that it owns, and then the rest. Each kind is in the order in which the
// contributions first name them. A node's owner is the lowest rank that has it.
struct shared_layout {
  struct neighbour {
    int rank;
    // Of `own_parts`, in the order of their ids, which the neighbour has too.
    std::vector<u32> slots;
    // Where its parts start, among all parts.
    std::size_t first_part;
  };

  std::vector<i64> ids;    // of each node
  std::vector<u32> nodes;  // of each contribution
  std::size_t interior = 0;
  std::size_t owned = 0;

  // A part is what one rank adds to a shared node, as two doubles. This rank's own come first.
  cpu::gathered_sums interior_totals;  // of contributions
  cpu::gathered_sums own_parts;        // of contributions
  cpu::gathered_sums shared_totals;    // of the parts' doubles
  std::vector<neighbour> neighbours;
  std::size_t parts = 0;

  // Where the total lies, counting the slots of shared_totals after those of interior_totals.
  std::vector<u32> total_of_node;
  std::vector<u32> total_of_contribution;

  // Indices have 32 bits, and there are a few more slots than sums.
  static constexpr u64 most_contributions = u64{1} << 31;

  static void check_count(u64 count, const char* name) {
    if (count <= most_contributions) return;
    throw std::length_error("reprosum: a rank has " + std::to_string(count) + " " + name +
                            ", and shared sums take up to 2^31; use more ranks");
  }

  // describe() gives the contributions' ids. It checks their count before it copies them.
  template <class Describe>
  shared_layout(const mpi_ranks& ranks, Describe describe) {
    std::vector<u64> distinct;  // in rising order
    on_all_or_none(ranks, [&] { distinct = number_by_id(describe()); });
    const std::vector<sharer> sharers = find_sharers(ranks, distinct);
    on_all_or_none(ranks, [&] { lay_out(distinct, sharers, static_cast<u64>(ranks.rank)); });
  }

 private:
  // Sums' starts and indices, where the item i goes into the sum sum_of(i).
  struct grouped {
    std::vector<u32> starts;
    std::vector<u32> items;

    template <class SumOf>
    grouped(std::size_t sums, std::size_t count, SumOf sum_of) : starts(sums + 2), items(count) {
      for (std::size_t i = 0; i < count; ++i) ++starts[sum_of(i) + 2];
      std::partial_sum(starts.begin(), starts.end(), starts.begin());
      for (std::size_t i = 0; i < count; ++i) items[starts[sum_of(i) + 1]++] = static_cast<u32>(i);
    }
  };

  // Sets `nodes` to each contribution's place among the distinct ids.
  std::vector<u64> number_by_id(const std::vector<i64>& given) {
    std::vector<std::pair<u64, u32>> sorted(given.size());
    for (std::size_t i = 0; i < given.size(); ++i)
      sorted[i] = {static_cast<u64>(given[i]), static_cast<u32>(i)};
    std::sort(sorted.begin(), sorted.end());
    std::vector<u64> distinct;
    nodes.resize(given.size());
    for (const auto& [id, contribution] : sorted) {
      if (distinct.empty() || distinct.back() != id) distinct.push_back(id);
      nodes[contribution] = static_cast<u32>(distinct.size() - 1);
    }
    return distinct;
  }

  // Puts the nodes in their final order, and returns that of each sharer.
  std::vector<u32> order_nodes(const std::vector<u64>& distinct, const std::vector<sharer>& sharers,
                               u64 rank) {
    enum kind : std::uint8_t { is_interior, is_owned, is_foreign };
    std::vector<kind> kinds(distinct.size(), is_interior);
    std::vector<u32> shared;
    shared.reserve(sharers.size());
    for (const sharer& it : sharers) {
      const auto place = static_cast<u32>(
          std::lower_bound(distinct.begin(), distinct.end(), it.id) - distinct.begin());
      kinds[place] = std::max(kinds[place], it.rank < rank ? is_foreign : is_owned);
      shared.push_back(place);
    }
    interior = static_cast<std::size_t>(std::count(kinds.begin(), kinds.end(), is_interior));
    owned = interior + static_cast<std::size_t>(std::count(kinds.begin(), kinds.end(), is_owned));
    std::size_t next[] = {0, interior, owned};
    constexpr u32 unnumbered = ~u32{0};
    std::vector<u32> numbers(distinct.size(), unnumbered);
    ids.resize(distinct.size());
    for (u32& node : nodes) {
      if (numbers[node] == unnumbered) numbers[node] = static_cast<u32>(next[kinds[node]]++);
      ids[numbers[node]] = static_cast<i64>(distinct[node]);
      node = numbers[node];
    }
    for (u32& node : shared) node = numbers[node];
    return shared;
  }

  void lay_out(const std::vector<u64>& distinct, const std::vector<sharer>& sharers, u64 rank) {
    const std::vector<u32> shared = order_nodes(distinct, sharers, rank);
    const std::size_t shared_nodes = ids.size() - interior;
    const grouped by_node(ids.size(), nodes.size(), [&](std::size_t i) { return nodes[i]; });
    interior_totals = {by_node.starts.data(), interior, by_node.items.data()};
    own_parts = {by_node.starts.data() + interior, shared_nodes, by_node.items.data()};

    parts = own_parts.slots();
    check_count(2 * (parts + sharers.size()), "numbers to add to its shared nodes");
    // Slots that only fill a block add to one sum more, which is left out.
    std::vector<std::size_t> sum_of_part(parts, shared_nodes);
    for (std::size_t i = 0; i < shared_nodes; ++i) sum_of_part[own_parts.slot_of(i)] = i;
    for (std::size_t i = 0; i < sharers.size(); ++i, ++parts) {
      const auto other = static_cast<int>(sharers[i].rank);
      if (neighbours.empty() || neighbours.back().rank != other)
        neighbours.push_back({other, {}, parts});
      neighbours.back().slots.push_back(own_parts.slot_of(shared[i] - interior));
      sum_of_part.push_back(shared[i] - interior);
    }
    const grouped by_shared_node(shared_nodes + 1, 2 * parts,
                                 [&](std::size_t i) { return sum_of_part[i / 2]; });
    shared_totals = {by_shared_node.starts.data(), shared_nodes, by_shared_node.items.data()};

    for (std::size_t node = 0; node < ids.size(); ++node) {
      total_of_node.push_back(node < interior ? interior_totals.slot_of(node)
                                              : static_cast<u32>(interior_totals.slots()) +
                                                    shared_totals.slot_of(node - interior));
    }
    total_of_contribution.reserve(nodes.size());
    for (const u32 node : nodes) total_of_contribution.push_back(total_of_node[node]);
  }
};

}  // namespace reprosum::detail::comm
