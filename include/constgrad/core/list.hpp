// Arrays for constant evaluation. std::vector takes several times as many of the compiler's steps.
//
// Clang allows a constant evaluation a million statements, and `list[i]` is two of them. So a function that runs for
// each node of a Program indexes `list.data`, and any other function indexes the list.
#pragma once
#include <constgrad/core/config.hpp>
#include <initializer_list>
#include <type_traits>
#include <utility>

namespace constgrad::detail {

/// In place of a position in a list, such as a node's id: there is no such entry.
inline constexpr int absent = -1;

/// GCC evaluates `new T[n]{}` entry by entry, but `new Slab<T>{}` in the time of four entries, since it stores only
/// those that are written. So there, all but the shortest Lists live in a Slab, and seldom have to grow.
#if defined(__clang__) || defined(__CUDACC__)
inline constexpr bool uses_slabs = false;
#else
inline constexpr bool uses_slabs = true;
#endif
inline constexpr int slab_size = 1 << 15;
inline constexpr int least_for_a_slab = uses_slabs ? 5 : slab_size;
template <class T> struct Slab {
  T entries[slab_size];
};

/// A growing array.
/// GCC 12 destroys the result of `a ? b : c` twice in a constant evaluation, so choose between Lists with `if`.
template <class T> struct List {
 private:
  /// Null if that many entries are better off without one.
  static constexpr Slab<T>* slab_for(int count) {
    if constexpr (uses_slabs && std::is_trivially_destructible_v<T>)
      if (count <= slab_size && CONSTGRAD_WHILE_COMPILING) return new Slab<T>{};
    return nullptr;
  }

  Slab<T>* slab_ = nullptr;  ///< the owner of `data`, if it has one

 public:
  constexpr List() = default;
  constexpr explicit List(int count)
      : slab_(count < least_for_a_slab ? nullptr : slab_for(count)),
        data(slab_ ? slab_->entries : (count == 0 ? nullptr : new T[static_cast<unsigned>(count)]{})),
        size(count),
        capacity(slab_ ? slab_size : count) {}
  constexpr List(int count, const T& value) : List(count) {
    for (int i = 0; i < count; ++i) data[i] = value;
  }
  constexpr List(std::initializer_list<T> values) : List(static_cast<int>(values.size())) {
    const T* const first = values.begin();
    for (int i = 0; i < size; ++i) data[i] = first[i];
  }
  constexpr List(const List& other) : List(other.size) {
    for (int i = 0; i < size; ++i) data[i] = other.data[i];
  }
  constexpr List(List&& other) noexcept
      : slab_(other.slab_), data(other.data), size(other.size), capacity(other.capacity) {
    other.slab_ = nullptr;
    other.data = nullptr;
    other.size = other.capacity = 0;
  }
  constexpr List& operator=(List other) noexcept {
    slab_ ? delete slab_ : delete[] data;
    slab_ = other.slab_;
    data = other.data;
    size = other.size;
    capacity = other.capacity;
    other.slab_ = nullptr;
    other.data = nullptr;
    return *this;
  }
  constexpr ~List() { slab_ ? delete slab_ : delete[] data; }

  constexpr void reserve(int count) {
    if (count <= capacity) return;
    Slab<T>* const slab = count < least_for_a_slab ? nullptr : slab_for(count);
    T* const larger = slab ? slab->entries : new T[static_cast<unsigned>(count)]{};
    for (int i = 0; i < size; ++i) larger[i] = static_cast<T&&>(data[i]);
    slab_ ? delete slab_ : delete[] data;
    slab_ = slab;
    data = larger;
    capacity = slab ? slab_size : count;
  }

  constexpr void push(T value) {
    if (size == capacity) reserve(4 * capacity + 4);
    data[size++] = static_cast<T&&>(value);
  }

  /// Like `push`, but returns the new entry's position.
  constexpr int insert(T value) {
    if (size == capacity) reserve(4 * capacity + 4);
    data[size] = static_cast<T&&>(value);
    return size++;
  }

  constexpr void append(const List& more) {
    for (int i = 0; i < more.size; ++i) push(more.data[i]);
  }

  constexpr void clear() { size = 0; }

  /// The entries from `first` up to, but not including, `last`.
  constexpr List slice(int first, int last) const {
    List part(last - first);
    for (int i = 0; i < part.size; ++i) part.data[i] = data[first + i];
    return part;
  }

  constexpr T& operator[](int i) { return data[i]; }
  constexpr const T& operator[](int i) const { return data[i]; }
  constexpr T* begin() { return data; }
  constexpr T* end() { return size == 0 ? data : data + size; }
  constexpr const T* begin() const { return data; }
  constexpr const T* end() const { return size == 0 ? data : data + size; }

  T* data = nullptr;
  int size = 0;
  int capacity = 0;
};

constexpr List<int> prepended(int first, const List<int>& rest) {
  List<int> all{first};
  all.append(rest);
  return all;
}

/// `first`, `first + 1`, and so on.
constexpr List<int> consecutive(int first, int count) {
  List<int> all(count);
  for (int i = 0; i < count; ++i) all.data[i] = first + i;
  return all;
}

/// A List that outlives its constant evaluation. It is empty if the List did not fit, but `size` is still the List's.
template <class T, int Capacity> struct FixedList {
  constexpr FixedList() = default;
  constexpr FixedList(const List<T>& list) : size(list.size) {
    if (size > Capacity) return;
    for (int i = 0; i < size; ++i) data[i] = list.data[i];
  }
  constexpr const T& operator[](int i) const { return data[i]; }

  T data[Capacity + 1]{};
  int size = 0;
};

/// What `Task::run<Sizes>()` returns, as a constant. That is a struct of FixedLists, with these capacities.
template <class Task, auto Sizes> inline constexpr auto result_of_task = Task::template run<Sizes>();

/// Capacities that the result fits in. So a task runs once if `Guess` is enough, and otherwise twice.
template <class Task, auto Guess> constexpr auto sizes_that_fit() {
  constexpr auto needed = result_of_task<Task, Guess>.sizes();
  for (unsigned i = 0; i < needed.size(); ++i)
    if (needed[i] > Guess[i]) return needed;
  return Guess;
}

/// The position of the first that is true, or `absent`.
constexpr int first_true(std::initializer_list<bool> flags) {
  for (const bool& flag : flags)
    if (flag) return static_cast<int>(&flag - flags.begin());
  return absent;
}

/// Same, as a type that depends on Each. It repeats a type over a pack, or keeps a template from instantiating it until
/// it is used. A plain alias would be resolved at once.
template <class Same, class Each>
using Repeat = typename std::conditional<std::is_same_v<Each, Each>, Same, void>::type;

template <class... T> struct Types {
  static constexpr int size = sizeof...(T);
};

template <int N> using Count = std::make_integer_sequence<int, N>;
template <int... I> using Ints = std::integer_sequence<int, I...>;

/// The entries of a constant FixedList. nvcc would mangle a reference to it.
template <const auto* Values, int... K> auto ints_of(Ints<K...>) -> Ints<Values->data[K]...>;
template <const auto* Values> using IntsOf = decltype(ints_of<Values>(Count<Values->size>{}));

/// Forces a value to be found once, while compiling. The table that holds it then need not exist at run time. And Clang
/// would evaluate the initialiser of a local constant again in each call of its function.
template <auto Value> inline constexpr auto constant_of = Value;

}  // namespace constgrad::detail
