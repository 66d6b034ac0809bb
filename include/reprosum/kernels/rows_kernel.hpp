// Statistics of the rows of strided arrays. If there are too few rows to fill the device, each is
// split, and a second launch merges its parts.
#pragma once

#include "team_sum.hpp"

namespace reprosum::detail::kernels {

// A group takes a block of rows, or one part of each row of a block.
struct row_split {
  team_shape teams;
  u64 blocks;
  u64 parts;
  u64 part_terms;

  struct job {
    u64 first_row;
    u64 part;
    u64 begin;
    u64 end;
  };

  template <class Group, class Visit>
  REPROSUM_FUNCTION void for_each_job(const Group& group, u64 terms, Visit visit) const {
    REPROSUM_NO_UNROLL
    for (auto i = static_cast<u64>(group.index()); i < blocks * parts;
         i += static_cast<u64>(group.count())) {
      const u64 part = parts == 1 ? 0 : i / blocks;
      visit(job{(i - part * blocks) * static_cast<u64>(teams.rows), part, part * part_terms,
                min(terms, (part + 1) * part_terms)});
    }
  }
};

template <class Method>
using partial_t = typename team_sum<Method>::partial;

template <class Method>
inline constexpr int team_resident_items = sizeof(partial_t<Method>) <= 40 || is_exact<Method>
                                               ? 768
                                               : 256;

template <class Method, class Source>
struct rows_kernel {
  static constexpr int resident_items =
      min(team_resident_items<Method>, Source::has_stages ? 512 : 768);

  reduction_task<Method, Source> task;
  row_split split;
  // For split rows, of which a launch does one stage: the rows' parts, and their later stages.
  partial_t<Method>* partials;
  const stage* stages;

  static constexpr std::size_t shared_bytes(const team_shape& teams, int most_stages) {
    return team_sum<Method>::shared_bytes(teams) +
           (most_stages > 1 ? static_cast<std::size_t>(teams.rows) * sizeof(stage) : 0);
  }

  template <class Group>
  REPROSUM_FUNCTION void operator()(Group& group) const {
    const row_layout& layout = task.layout;
    const seat place = seat::of(group.item(), split.teams);
    auto* own_stages = reinterpret_cast<stage*>(static_cast<char*>(group.shared()) +
                                                team_sum<Method>::shared_bytes(split.teams));
    const int passes = !Source::has_stages || partials != nullptr ? 1 : task.what.most_stages();

    split.for_each_job(group, layout.terms.size, [&](const row_split::job& job) REPROSUM_LAMBDA {
      REPROSUM_NO_UNROLL
      for (int pass = 0; pass < passes; ++pass) {
        const auto stage_of = [&](int team) REPROSUM_LAMBDA {
          const u64 row = job.first_row + static_cast<u64>(team);
          if (row >= layout.rows.size) return stage{term_rule::none, {}, {}};
          if (!Source::has_stages) return stage{};
          if (stages != nullptr) return stages[row];
          return pass == 0 ? task.what.first_stage() : own_stages[team];
        };
        team_sum<Method> sum(group, split.teams, place, group.shared());
        if (const stage now = stage_of(place.row); now.rule != term_rule::none) {
          const offsets start = layout.row_start(job.first_row + static_cast<u64>(place.row));
          layout.terms.for_each_line(job.begin, job.end, start,
                                     [&](offsets at, int n) REPROSUM_LAMBDA {
                                       add_line(sum, task.source, now, at, layout.along(), n,
                                                place.lane, split.teams.lanes);
                                     });
        }
        sum.finish(group, [&](const partial_t<Method>& total) REPROSUM_LAMBDA {
          const u64 row = job.first_row + static_cast<u64>(group.item());
          stage now = stage_of(group.item());
          if (now.rule == term_rule::none) return;
          if (partials != nullptr) {
            partials[row * split.parts + job.part] = total;
          } else {
            task.template advance<Source::has_stages>(row, now, sum.state_of(total));
            if (passes > 1) own_stages[group.item()] = now;
          }
        });
      }
    });
  }
};

// Merges the parts of split rows, and takes each row to its next stage or its result.
template <class Method>
struct merge_rows_kernel {
  static constexpr int resident_items = 256;

  row_results<Method> results;
  row_split split;  // of this launch, with one part
  const partial_t<Method>* partials;
  u64 parts;
  stage* stages;  // for more than one stage
  bool is_first_stage;

  template <class Group>
  REPROSUM_FUNCTION void operator()(Group& group) const {
    const seat place = seat::of(group.item(), split.teams);
    split.for_each_job(group, 0, [&](const row_split::job& job) REPROSUM_LAMBDA {
      const auto is_open = [&](u64 row) REPROSUM_LAMBDA {
        return row < results.layout.rows.size &&
               (is_first_stage || stages[row].rule != term_rule::none);
      };
      const u64 own_row = job.first_row + static_cast<u64>(place.row);
      const bool has_parts = is_open(own_row);
      team_sum<Method>(group, split.teams, place, group.shared())
          .merge(group, partials + (has_parts ? own_row * parts : 0), has_parts ? parts : 0,
                 [&](const state<Method>& total) REPROSUM_LAMBDA {
                   const u64 row = job.first_row + static_cast<u64>(group.item());
                   if (!is_open(row)) return;
                   stage now = is_first_stage ? results.what.first_stage() : stages[row];
                   results.advance(row, now, total);
                   if (stages != nullptr) stages[row] = now;
                 });
    });
  }
};

}  // namespace reprosum::detail::kernels
