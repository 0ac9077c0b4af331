#pragma once

#include <collc/types.h>

#include <functional>
#include <memory>

namespace collc {

/// What a reduction combines elements with: a ReduceOp, or an associative function of your own. Copies share
/// the function.
class Operator {
 public:
  /// Sets `later[i]` to `earlier[i]` combined with `later[i]`, where `earlier` comes from the lower ranks.
  /// The elements are aligned, and are all real ones. It runs inside some call of this process, on that
  /// call's thread, and may not use collc. If it throws, the run fails.
  using Function = std::function<void(const void* earlier, void* later, std::size_t count)>;

  Operator(ReduceOp built_in) : built_in_(built_in) {}
  /// One that commutes may be applied in any order of ranks, which allows faster algorithms.
  Operator(Function function, std::size_t element_bytes, bool commutes = false)
      : function_(std::make_shared<const Function>(std::move(function))),
        element_bytes_(element_bytes),
        commutes_(commutes) {}

  /// From `T combine(const T& earlier, const T& later)`.
  template <class T, class Combine>
  static Operator of(Combine combine, bool commutes = false) {
    const auto each = [combine = std::move(combine)](const void* earlier, void* later, std::size_t count) {
      for (std::size_t i = 0; i < count; ++i)
        static_cast<T*>(later)[i] =
            combine(static_cast<const T*>(earlier)[i], static_cast<const T*>(later)[i]);
    };
    return {each, sizeof(T), commutes};
  }

  /// Null if it is built in.
  const Function* function() const { return function_.get(); }
  ReduceOp built_in() const { return built_in_; }
  std::size_t element_bytes() const { return element_bytes_; }
  bool commutes() const { return commutes_; }

 private:
  ReduceOp built_in_ = ReduceOp::sum;
  std::shared_ptr<const Function> function_;
  std::size_t element_bytes_ = 0;
  bool commutes_ = true;
};

}  // namespace collc
