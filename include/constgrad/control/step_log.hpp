// What a loop stacks when the number of its steps is not known ahead: a list of chunks that double in length.
#pragma once
#include <bit>
#include <constgrad/control/scan_op.hpp>

namespace constgrad::detail {

/// The entries of its steps follow it, each step's in row-major order.
struct alignas(buffer_alignment) LogChunk {
  const LogChunk* next;
  Index steps;
};

/// X is the type of a step's value, as an operand. The chunks go back to the Workspace when the Program ends.
template <class X> class StepLog {
  template <class T, Layout L, Index... E>
  static auto dense(const View<T, L, E...>&) -> View<std::remove_const_t<T>, row_major(sizeof...(E)), E...>;

 public:
  CONSTGRAD_INLINE explicit StepLog(const X& like) : like_(like) {}

  /// Room for one more step.
  CONSTGRAD_INLINE decltype(auto) append(Workspace& workspace) {
    if constexpr (Scalar<X>) {
      return *room<X>(workspace, 1);
    } else {
      using Entry = decltype(dense(like_));
      return Entry::dense(room<typename X::Scalar>(workspace, like_.size()), like_.extents);
    }
  }

  CONSTGRAD_INLINE Index handle() const { return std::bit_cast<Index>(first_); }

 private:
  template <class T> CONSTGRAD_INLINE T* room(Workspace& workspace, Index entries) {
    if (last_ == nullptr || used_ == last_->steps) [[unlikely]]
      grow(workspace, entries * Index{sizeof(T)});
    return static_cast<T*>(static_cast<void*>(last_ + 1)) + entries * used_++;
  }

  [[gnu::noinline]] CONSTGRAD_DEVICE void grow(Workspace& workspace, Index step_bytes) {
    const Index steps = last_ == nullptr ? 1 + cost::first_log_bytes / (step_bytes + 1) : 2 * last_->steps;
    // nvcc 13 finds no placement new for an over-aligned type.
    auto* const chunk =
        static_cast<LogChunk*>(Scratch::take_for_caller(workspace, Index{sizeof(LogChunk)} + steps * step_bytes));
    *chunk = {nullptr, steps};
    (last_ == nullptr ? first_ : last_->next) = chunk;
    last_ = chunk;
    used_ = 0;
  }

  X like_;
  const LogChunk* first_ = nullptr;
  LogChunk* last_ = nullptr;
  Index used_ = 0;
};

/// Operands: the handle of a StepLog, and the shape of its stack.
struct ReadLog : OpaqueOp {
  static constexpr std::string_view name = "ReadLog";
  static constexpr Needs needs = Needs::anything;

  template <class Z> CONSTGRAD_DEVICE static void eval(const Z& z, Index handle) {
    Z part = z;
    Index done = 0;
    for (const auto* chunk = std::bit_cast<const LogChunk*>(handle); chunk != nullptr; chunk = chunk->next) {
      const auto* entry = static_cast<const typename Z::Scalar*>(static_cast<const void*>(chunk + 1));
      part.data = z.data + done * z.stride(0);
      part.extents[0] = chunk->next == nullptr ? z.extent(0) - done : chunk->steps;
      for_each_offset<Z::rank>([&](Index at) { part.data[at] = *entry++; }, part.extents, part.strides);
      done += chunk->steps;
    }
  }
};

}  // namespace constgrad::detail
