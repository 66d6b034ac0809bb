// The public forms of api/collectives.hpp. An engine's header includes this in its namespace,
// where its ranks have the type `communicator` and detail::comm::engine_of(communicator) is
// defined.

/// Every rank's accumulator becomes the merge of them all.
template <class Method>
void allreduce(const communicator& ranks, accumulator<Method>& running) {
  detail::comm::allreduce(detail::comm::engine_of(ranks), sizeof running,
                          detail::range_view(&running, 1));
}

/// The same for each of many fields.
template <class Method>
void allreduce(const communicator& ranks, accumulator<Method>* fields, std::uint64_t count) {
  detail::comm::allreduce(detail::comm::engine_of(ranks), detail::comm::usual_room,
                          detail::range_view(fields, count));
}

template <class Range, detail::if_range<Range> = 0>
void allreduce(const communicator& ranks, Range&& fields) {
  detail::comm::allreduce(detail::comm::engine_of(ranks), detail::comm::usual_room, fields);
}

/// The sum of all ranks' terms, on every rank. `where` sums this rank's share.
template <class Out = void, class Executor, class T, class... Options,
          detail::if_executor<Executor> = 0, detail::if_options<Options...> = 0>
[[nodiscard]] auto sum(const communicator& ranks, const Executor& where, const T* x,
                       std::uint64_t n, Options... /*options*/) {
  return detail::comm::total<detail::operation::sum, Out, detail::method_t<void, Options...>>(
      detail::comm::engine_of(ranks), where, detail::range_view(x, n), detail::range_view(x, n));
}

template <class Out = void, class Executor, class Range, class... Options,
          detail::if_executor<Executor> = 0, detail::if_range<const Range> = 0,
          detail::if_options<Options...> = 0>
[[nodiscard]] auto sum(const communicator& ranks, const Executor& where, const Range& x,
                       Options... /*options*/) {
  return detail::comm::total<detail::operation::sum, Out, detail::method_t<void, Options...>>(
      detail::comm::engine_of(ranks), where, x, x);
}

#define REPROSUM_RANKS_DOT(name)                                                                  \
  template <class Out = void, class Executor, class T, class... Options,                          \
            detail::if_executor<Executor> = 0, detail::if_options<Options...> = 0>                \
  [[nodiscard]] auto name(const communicator& ranks, const Executor& where, const T* x,           \
                          const T* y, std::uint64_t n, Options... /*options*/) {                  \
    return detail::comm::total<detail::operation::name, Out, detail::method_t<void, Options...>>( \
        detail::comm::engine_of(ranks), where, detail::range_view(x, n),                          \
        detail::range_view(y, n));                                                                \
  }                                                                                               \
                                                                                                  \
  template <class Out = void, class Executor, class X, class Y, class... Options,                 \
            detail::if_executor<Executor> = 0, detail::if_range<const X> = 0,                     \
            detail::if_range<const Y> = 0, detail::if_options<Options...> = 0>                    \
  [[nodiscard]] auto name(const communicator& ranks, const Executor& where, const X& x,           \
                          const Y& y, Options... /*options*/) {                                   \
    return detail::comm::total<detail::operation::name, Out, detail::method_t<void, Options...>>( \
        detail::comm::engine_of(ranks), where, x, y);                                             \
  }

REPROSUM_RANKS_DOT(dot)
REPROSUM_RANKS_DOT(dotc)

#undef REPROSUM_RANKS_DOT
