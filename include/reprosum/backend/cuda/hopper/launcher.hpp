// What the launches of Hopper's kernels share.
#pragma once

#include "../../../device/dispatch/gemm.hpp"
#include "../queue.hpp"

namespace reprosum::detail::cuda::hopper {

template <auto kernel, int threads, std::size_t shared_bytes>
class launcher {
 public:
  // Whether the device is a Hopper, and the kernel was compiled for one. Call this first.
  static bool is_usable() {
    facts& known = known_facts();
    if (const u64 context = runtime::current_context_id();
        !known.is_set || known.context != context) {
      known.is_set = false;
      known = {true, context, prepare(), {}};
    }
    return known.is_usable;
  }

  // The tuning names a cluster shape.
  static matrix::gemm_plan plan(queue& own, const matrix::gemm_problem& problem,
                                matrix::tile_shape shape, const gemm_tuning& tuning) {
    const cluster_shape cluster = tuning.cluster;
    const auto members = static_cast<u64>(cluster.rows * cluster.columns);
    const u64 groups = dispatch::limit_groups(members * resident(own, cluster), own.tuning());
    return {problem, shape, cluster, max(groups / members, u64{1}), tuning};
  }

  // A kernel that `starts_early` calls wait_for_earlier_kernels(). Not every driver's graphs can
  // hold such a launch.
  template <class Arguments>
  static void launch(queue& own, const matrix::gemm_plan& plan, Arguments& given,
                     bool starts_early = false) {
    cudaLaunchAttribute options[2]{};
    cudaLaunchConfig_t shape = shape_of(own, plan.groups(), plan.cluster_size(), options[0]);
    if (starts_early && !runtime::is_capturing(own.stream())) {
      cudaLaunchAttribute& early = options[shape.numAttrs++];
      early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
      early.val.programmaticStreamSerializationAllowed = 1;
    }
    void* arguments[] = {&given};
    check(cudaLaunchKernelExC(&shape, reinterpret_cast<const void*>(kernel), arguments),
          "launch a kernel");
  }

 private:
  // Asking costs as much as a small product, and a thread seldom changes its context.
  struct facts {
    bool is_set;
    u64 context;
    bool is_usable;
    int resident[9];  // clusters of each size, or 0 if that is not known yet
  };

  static facts& known_facts() {
    static thread_local facts known{};
    return known;
  }

  static bool prepare() {
    int major = 0;
    check(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, current_device()),
          "describe the device");
    if (major != 9) return false;
    cudaFuncAttributes found{};
    check(cudaFuncGetAttributes(&found, kernel), "describe a kernel");
    if (found.ptxVersion != 90) return false;
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes),
          "reserve shared memory");
    return true;
  }

  static cudaLaunchConfig_t shape_of(queue& own, u64 groups, int members,
                                     cudaLaunchAttribute& in_clusters) {
    in_clusters.id = cudaLaunchAttributeClusterDimension;
    in_clusters.val.clusterDim = {static_cast<unsigned>(members), 1, 1};
    return {dim3(static_cast<unsigned>(groups)),
            dim3(threads),
            shared_bytes,
            own.stream(),
            &in_clusters,
            members > 1 ? 1U : 0U};
  }

  // How many such clusters run at once.
  static u64 resident(queue& own, cluster_shape cluster) {
    const int members = cluster.rows * cluster.columns;
    int& known = known_facts().resident[members];
    if (known == 0 && members == 1) {
      check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&known, kernel, threads, shared_bytes),
            "describe a kernel");
      known *= own.limits().compute_units;
    } else if (known == 0) {
      cudaLaunchAttribute in_clusters{};
      const cudaLaunchConfig_t shape = shape_of(own, members, members, in_clusters);
      check(cudaOccupancyMaxActiveClusters(&known, kernel, &shape), "place a cluster");
    }
    if (known != 0) return static_cast<u64>(known);
    throw std::runtime_error("reprosum: the device has no room for the cluster shape (" +
                             std::to_string(cluster.rows) + ", " + std::to_string(cluster.columns) +
                             ")");
  }
};

// Clusters of two gain a little, and a member past the edge would lose more. Larger clusters leave
// multiprocessors idle.
inline bool has_pairs(queue& own, u64 lines, int tile_lines) {
  return divide_up(lines, static_cast<u64>(tile_lines)) % 2 == 0 &&
         own.limits().compute_units % 2 == 0;
}

// How many chunks the busiest group takes.
inline double longest_share(const matrix::gemm_problem& problem, matrix::tile_shape shape,
                            const gemm_tuning& tuning, u64 resident) {
  const u64 groups = tuning.grid != 0 ? static_cast<u64>(tuning.grid) : resident;
  const u64 tiles = problem.batches * divide_up(problem.rows, static_cast<u64>(shape.rows)) *
                    divide_up(problem.columns, static_cast<u64>(shape.columns));
  const u64 chunks = checked_product(tiles, problem.chunks(), "chunks");
  return static_cast<double>(tuning.schedule == schedule::data_parallel
                                 ? divide_up(tiles, groups) * problem.chunks()
                                 : divide_up(chunks, groups));
}

}  // namespace reprosum::detail::cuda::hopper
